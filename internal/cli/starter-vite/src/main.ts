// A sandboxed widget has no network. It asks its host, through this SDK,
// for what public/widget.json lists under "permissions".
import { connect } from "caddy-widgets/sdk";
import "caddy-widgets/sdk.css";
import "./style.css";

const button = document.querySelector("button") as HTMLButtonElement;
const output = document.querySelector("output") as HTMLOutputElement;
const problem = document.querySelector(".error") as HTMLElement;

function showCount(count: number | null): void {
  output.value = String(count ?? 0);
  problem.textContent = "";
}

function showError(error: Error): void {
  problem.textContent = error.message;
}

async function start(): Promise<void> {
  const client = await connect();
  const load = () => client.storage.get<number>("count").then(showCount, showError);
  // This comes after each write, in this tab or another.
  client.on("storage", load);
  load();

  // Unlike a get and a set, an update loses no count when two tabs make one at once.
  button.addEventListener("click", () => {
    client.storage.update<number>("count", (count) => (count ?? 0) + 1).then(showCount, showError);
  });
  button.disabled = false;
}

start().catch(showError);
