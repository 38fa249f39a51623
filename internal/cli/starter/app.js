// A sandboxed widget has no network, cookies or localStorage. It asks its host,
// through this SDK, for what widget.json lists under "permissions".
// The path is relative to /<id>/<hash>/<key>/, so it works under any prefix.
import { connect } from "../../../_widgets/sdk.js";

const button = document.querySelector("button");
const output = document.querySelector("output");

function showError(error) {
  document.querySelector(".error").textContent = error.message;
}

async function start() {
  const client = await connect();
  let count = (await client.storage.get("count")) ?? 0;
  output.value = count;
  button.disabled = false;
  button.addEventListener("click", () => {
    output.value = ++count;
    client.storage.set("count", count).catch(showError);
  });
}

start().catch(showError);
