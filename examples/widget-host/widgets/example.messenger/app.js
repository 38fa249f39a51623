import { connect } from "../../../_widgets/sdk.js";

const client = await connect();
const form = document.querySelector("form");
const [agent, message, button] = form.elements;
const trouble = document.querySelector("#trouble");

form.onsubmit = async (event) => {
  event.preventDefault();
  // Emptied before the call, so that a second click finds nothing to send, and what is typed meanwhile stays.
  const text = message.value;
  message.value = "";
  button.disabled = true;
  try {
    await client.agents.send(agent.value, text);
    client.ui.toast("Sent.", "success");
  } catch (error) {
    // The eleventh message in a minute ends up here.
    message.value = `${text}\n${message.value}`.trim();
    client.ui.toast(error.message, "error");
  }
  button.disabled = false;
};

async function load() {
  try {
    const agents = await client.agents.list();
    agent.replaceChildren(...agents.map(({ id, name, state }) => new Option(`${name} (${state})`, id)));
    button.disabled = false;
    trouble.hidden = true;
  } catch (error) {
    trouble.querySelector("span").textContent = `Your agents could not be listed: ${error.message}`;
    trouble.hidden = false;
  }
}

trouble.querySelector("button").onclick = load;
load();
