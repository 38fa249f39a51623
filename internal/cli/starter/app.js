// A sandboxed widget has no network, cookies or localStorage. It asks its host,
// through this SDK, for what widget.json lists under "permissions".
// The path is relative to /<id>/<hash>/<key>/, so it works under any prefix.
import { connect } from "../../../_widgets/sdk.js";

const button = document.querySelector("button");
const output = document.querySelector("output");
const problem = document.querySelector(".error");

function showCount(count) {
  output.value = count ?? 0;
  problem.textContent = "";
}

function showError(error) {
  problem.textContent = error.message;
}

async function start() {
  const client = await connect();
  const load = () => client.storage.get("count").then(showCount, showError);
  // This comes after each write, in this tab or another.
  client.on("storage", load);
  load();

  // Unlike a get and a set, an update loses no count when two tabs make one at once.
  button.addEventListener("click", () => {
    client.storage.update("count", (count) => (count ?? 0) + 1).then(showCount, showError);
  });
  button.disabled = false;
}

start().catch(showError);
