import { make, request } from "./page.js";
import "./tickets.js";

const frames = [...document.querySelectorAll("widget-frame")];
const palette = document.querySelector("#commands");

const openSession = ({ dataset }) => request(`sessions/${dataset.widget}`, { method: "POST" });

function drawCommands() {
  const buttons = frames.flatMap((frame) =>
    frame.commands.map(({ id, title }) => {
      const onclick = () => {
        palette.hidePopover();
        frame.runCommand(id);
      };
      const button = make("button", title, { onclick });
      button.append(make("small", frame.dataset.widget));
      return button;
    }),
  );
  palette.replaceChildren(...buttons);
}

function drawStatusItems() {
  const buttons = frames.flatMap((frame) =>
    frame.statusItems.map(({ text, tooltip, tone, hidden, command, alignment }) =>
      make("button", text, {
        title: tooltip,
        className: `${alignment} ${tone ?? ""}`,
        hidden,
        disabled: !command,
        onclick: () => frame.runCommand(command, "status"),
      }),
    ),
  );
  document.querySelector("#status").replaceChildren(...buttons);
}

let drawnInbox = "[]";

async function drawInbox() {
  const messages = await request("inbox");
  if (JSON.stringify(messages) === drawnInbox) return;
  drawnInbox = JSON.stringify(messages);
  const items = messages.reverse().map(({ from, trust, agent, text, sensitive }) => {
    const item = make("li", text);
    item.prepend(make("small", `${from} to ${agent}, ${trust}${sensitive ? ", looks sensitive" : ""}`));
    return item;
  });
  document.querySelector("#inbox").replaceChildren(...items);
}

async function watchInbox() {
  const failed = await drawInbox().catch(() => true);
  document.querySelector("#inbox-trouble").hidden = !failed;
  setTimeout(watchInbox, 1000);
}

for (const frame of frames) {
  // A function, so that the element can renew the session and reload the widget.
  frame.session = () => openSession(frame);
  frame.addEventListener("commands", drawCommands);
  frame.addEventListener("statusitems", drawStatusItems);
}
watchInbox();

try {
  // An application that knows its widget origin can name host.js in a <script> instead.
  const { call_url } = await Promise.any(frames.map(openSession));
  await import(new URL("host.js", call_url));
} catch (error) {
  const textContent = `No widget could be opened: ${(error.errors?.[0] ?? error).message}`;
  const retry = make("button", "Try again", { onclick: () => location.reload() });
  Object.assign(document.querySelector("#trouble"), { textContent, hidden: false }).append(" ", retry);
}
