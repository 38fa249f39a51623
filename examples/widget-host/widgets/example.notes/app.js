import { connect } from "../../../_widgets/sdk.js";

// A key for each note, so that two open panes never overwrite each other's.
const PREFIX = "note/";

const client = await connect();
const form = document.querySelector("form");
const input = form.querySelector("input");
const complain = (error) => client.ui.toast(error.message, "error");
const texts = new Map();

function row(key) {
  const item = document.querySelector("template").content.cloneNode(true);
  item.querySelector("span").textContent = texts.get(key);
  item.querySelector("button").onclick = () => client.storage.delete(key).catch(complain);
  return item;
}

async function load(keys) {
  for (const key of keys) {
    const text = await client.storage.get(key);
    if (text === null) texts.delete(key);
    else texts.set(key, text);
  }
  document.querySelector("ul").replaceChildren(...[...texts.keys()].sort().reverse().map(row));
  document.querySelector("#empty").hidden = texts.size > 0;
  await client.ui.setTitle(texts.size > 0 ? `Notes (${texts.size})` : "Notes");
}

form.onsubmit = (event) => {
  event.preventDefault();
  client.storage.set(PREFIX + new Date().toISOString(), input.value).then(() => form.reset(), complain);
};
form.querySelector("button").disabled = false;

// A widget hears its own writes too, so this is the only place that redraws.
client.on("storage", ({ keys }) => load(keys).catch(complain));
client.storage.list(PREFIX).then(load).catch(complain);
