import { connect } from "../../../_widgets/sdk.js";

const MINUTES = 25;
const message = document.querySelector("p");
const connecting = connect();
let ticker;

async function finish() {
  clearInterval(ticker);
  message.textContent = "Time for a break.";
  const client = await connecting;
  await client.ui.toast("The round is over.");
}

document.querySelector("button").onclick = () => {
  const end = Date.now() + MINUTES * 60_000;
  clearInterval(ticker);
  ticker = setInterval(() => {
    const left = Math.max(0, end - Date.now());
    document.querySelector("output").value = new Date(left).toISOString().slice(14, 19);
    if (left === 0) finish();
  }, 250);
};
