const MINUTES = 25;
const message = document.querySelector("p");
let ticker;

function finish() {
  clearInterval(ticker);
  message.textContent = "Time for a break.";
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
