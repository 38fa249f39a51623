// A sandboxed widget has no network. It asks its host, through this SDK,
// for what public/widget.json lists under "permissions".
import { connect } from "caddy-widgets/sdk";
import "caddy-widgets/sdk.css";
import "./style.css";

const button = document.querySelector("button") as HTMLButtonElement;
const output = document.querySelector("output") as HTMLOutputElement;
const problem = document.querySelector(".error") as HTMLElement;

function showError(error: Error): void {
  problem.textContent = error.message;
}

async function start(): Promise<void> {
  const client = await connect();
  let count = (await client.storage.get<number>("count")) ?? 0;
  output.value = String(count);
  button.disabled = false;
  button.addEventListener("click", () => {
    output.value = String(++count);
    client.storage.set("count", count).catch(showError);
  });
}

start().catch(showError);
