import { connect } from "../../../_widgets/sdk.js";

const client = await connect();
// The manifest is the one place that names the API.
const api = client.info.permissions.find((permission) => permission.startsWith("net:")).slice("net:".length);
const [list, note, trouble] = ["ul", "#note", "#trouble"].map((selector) => document.querySelector(selector));

function row(ticket, { title, text }) {
  const item = document.querySelector("template").content.cloneNode(true);
  const button = item.querySelector("button");
  item.querySelector("h2").textContent = title;
  item.querySelector("p").textContent = text;
  button.onclick = async () => {
    button.disabled = true;
    try {
      await client.call("ticket.addComment", { ticket: ticket.id, text });
      button.textContent = "Added";
    } catch (error) {
      button.disabled = false;
      client.ui.toast(error.message, "error");
    }
  };
  return item;
}

let requests = 0;

async function suggest() {
  // Answers can arrive in any order, and only the latest request's is shown.
  const turn = ++requests;
  const { ticket } = client.context;
  list.replaceChildren();
  trouble.hidden = true;
  note.textContent = ticket ? "Looking for answers…" : "Open a ticket to see answers.";
  if (!ticket) return;
  try {
    // Caddy adds the API key, which this widget never sees, and a token that names the user.
    const response = await client.net.fetch(`${api}/answers`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ question: `${ticket.subject}\n${ticket.body}` }),
      identify: true,
    });
    if (turn !== requests) return;
    if (!response.ok) throw new Error(`The API answered ${response.status}: ${response.text()}`);
    const { user, answers } = response.json();
    list.replaceChildren(...answers.map((answer) => row(ticket, answer)));
    note.textContent = `For ticket ${ticket.id}. The publisher knows you only as ${user.slice(0, 8)}…`;
  } catch (error) {
    if (turn !== requests) return;
    note.textContent = "";
    trouble.querySelector("span").textContent = `No answers could be fetched: ${error.message}`;
    trouble.hidden = false;
  }
}

trouble.querySelector("button").onclick = suggest;
client.on("context", suggest);
suggest();
