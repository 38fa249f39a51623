// The help desk itself, and the API that it offers to widgets.

import { make, request } from "./page.js";

const frames = [...document.querySelectorAll("widget-frame")];
const form = document.querySelector("#ticket form");
const trouble = document.querySelector("#ticket-trouble");
const drafts = new Map();

let tickets = [];
let open;

function draw() {
  const links = tickets.map(({ id, subject }) => {
    const link = make("a", subject, { href: `#${id}`, ariaCurrent: id === open.id ? "page" : null });
    link.prepend(make("small", `Ticket ${id}`));
    return link;
  });
  document.querySelector("nav").replaceChildren(...links);
  document.querySelector("#subject").textContent = open.subject;
  document.querySelector("#body").textContent = open.body;
  drawComments();
}

function drawComments() {
  const items = open.comments.map(({ text, widget }) => {
    const item = make("li", text);
    item.prepend(make("small", widget ? `You, through ${widget}` : "You"));
    return item;
  });
  document.querySelector("#comments").replaceChildren(...items);
}

function openFromAddress() {
  const hadFocus = document.querySelector("nav").contains(document.activeElement);
  drafts.set(open, form.text.value);
  open = tickets.find(({ id }) => `#${id}` === location.hash) ?? tickets[0];
  form.text.value = drafts.get(open) ?? "";
  draw();
  if (hadFocus) document.querySelector("nav [aria-current]").focus();
  const { id, subject, body } = open;
  for (const frame of frames) frame.context = { ticket: { id, subject, body } };
}

async function addComment(ticket, text, widget) {
  const body = JSON.stringify({ text, widget });
  ticket.comments.push(await request(`tickets/${ticket.id}/comments`, { method: "POST", body }));
  drawComments();
}

function complain(error) {
  Object.assign(trouble, { textContent: error.message, hidden: false });
}

form.onsubmit = async (event) => {
  event.preventDefault();
  // Emptied before the save, so that a second click finds nothing to add, and what is typed meanwhile stays.
  const [ticket, text] = [open, form.text.value];
  form.text.value = "";
  trouble.hidden = true;
  try {
    await addComment(ticket, text);
  } catch (error) {
    if (ticket === open) form.text.value = `${text}\n${form.text.value}`.trim();
    else drafts.set(ticket, `${text}\n${drafts.get(ticket)}`.trim());
    complain(error);
  }
};

// Every frame gets the same API. Which widget may use what is the approver's decision.
for (const frame of frames) {
  frame.contextPermissions = { ticket: "tickets:read" };
  frame.methods = {
    "ticket.addComment": {
      permission: "tickets:write",
      async run({ ticket, text }, { widget, fail }) {
        if (typeof text !== "string") throw fail("invalid_params", "Send {ticket, text}.");
        // The permission is for the open ticket, and the person may have moved on since the widget's click.
        if (!open || ticket !== open.id) throw fail("not_found", "That ticket is not the open one.");
        await addComment(open, text, widget.id).catch(() => {
          throw fail("unavailable", "The help desk did not take the comment.");
        });
      },
    },
  };
}

request("tickets").then((found) => {
  tickets = found;
  openFromAddress();
  form.hidden = false;
  addEventListener("hashchange", openFromAddress);
}, complain);
