import { connect } from "../../../_widgets/sdk.js";

const client = await connect();
const form = document.querySelector("form");
const [agent, message, button] = form.elements;
const complain = (error) => client.ui.toast(error.message, "error");

form.onsubmit = async (event) => {
  event.preventDefault();
  button.disabled = true;
  try {
    await client.agents.send(agent.value, message.value);
    message.value = "";
    await client.ui.toast("Sent.", "success");
  } catch (error) {
    // The eleventh message in a minute ends up here.
    await complain(error);
  }
  button.disabled = false;
};

client.agents.list().then((agents) => {
  agent.replaceChildren(...agents.map(({ id, name, state }) => new Option(`${name} (${state})`, id)));
  button.disabled = false;
}, complain);
