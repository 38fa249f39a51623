import { connect } from "../../../_widgets/sdk.js";

// A key for each note, so that two open panes never overwrite each other's.
const PREFIX = "note/";

const client = await connect();
const form = document.querySelector("form");
const input = form.querySelector("input");
const trouble = document.querySelector("#trouble");
const complain = (error) => client.ui.toast(error.message, "error");

function row([key, text]) {
  const item = document.querySelector("template").content.cloneNode(true);
  item.querySelector("span").textContent = text;
  item.querySelector("button").onclick = ({ detail: clicks }) => {
    // The second click of a double click would hit the note that has moved up.
    if (clicks < 2) client.storage.delete(key).catch(complain);
  };
  return item;
}

async function load() {
  try {
    const notes = await client.storage.entries(PREFIX);
    document.querySelector("ul").replaceChildren(...notes.reverse().map(row));
    document.querySelector("#empty").hidden = notes.length > 0;
    trouble.hidden = true;
    client.ui.setTitle(notes.length > 0 ? `Notes (${notes.length})` : "Notes");
  } catch (error) {
    trouble.querySelector("span").textContent = `Your notes could not be read: ${error.message}`;
    trouble.hidden = false;
  }
}

form.onsubmit = async (event) => {
  event.preventDefault();
  // Emptied before the save, so that a second click finds nothing to add, and what is typed meanwhile stays.
  const text = input.value;
  input.value = "";
  input.focus();
  try {
    await client.storage.set(`${PREFIX}${new Date().toISOString()}/${Math.random()}`, text);
  } catch (error) {
    input.value = `${text} ${input.value}`.trim();
    complain(error);
  }
};
form.querySelector("button").disabled = false;
trouble.querySelector("button").onclick = load;

// A widget hears its own writes too, so a save or a deletion need not redraw.
client.on("storage", load);
load();
