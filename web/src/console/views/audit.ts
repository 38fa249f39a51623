import { exportAddress, hasStatus } from "../api.ts";
import { type Content, el, isolated } from "../dom.ts";
import { explain } from "../format.ts";
import { callout, emptyState, pageHead } from "../parts.ts";
import { ACTIONS, trail } from "../trail.ts";
import { auditAddress, type View, type Visit } from "../view.ts";

const MINUTE_MS = 60_000;

interface Field {
  name: string;
  label: string;
  element: HTMLInputElement | HTMLSelectElement;
  /** Returns what the address is to have. */
  read(): string;
}

function textField(name: string, label: string, example: string, filter: URLSearchParams): Field {
  const element = el("input", {
    id: name,
    type: "text",
    placeholder: example,
    spellcheck: "false",
    autocapitalize: "none",
  });
  element.value = filter.get(name) ?? "";
  return { name, label, element, read: () => element.value.trim() };
}

function actionField(filter: URLSearchParams): Field {
  const options = Object.entries(ACTIONS).map(([value, [name]]) => el("option", { value }, name));
  const element = el("select", { id: "action" }, new Option("Any", ""), options);
  element.value = filter.get("action")?.toLowerCase() ?? "";
  return { name: "action", label: "Action", element, read: () => element.value };
}

/** The field is in local time, and the address in UTC, so that a link means the same to everyone. */
function timeField(name: "since" | "until", label: string, filter: URLSearchParams): Field {
  const given = filter.get(name) ?? "";
  const time = new Date(name === "until" && !given.includes(":") ? `${given}T23:59Z` : given.replace(" ", "+"));
  const element = el("input", { id: name, type: "datetime-local", max: "9999-12-31T23:59" });
  const local = time.getTime() - time.getTimezoneOffset() * MINUTE_MS;
  if (!Number.isNaN(local)) element.value = new Date(local).toISOString().slice(0, "0000-00-00T00:00".length);
  const shown = element.value;

  function read(): string {
    if (!element.value) return "";
    if (element.value === shown) return given;
    return new Date(Date.parse(element.value) + (name === "until" ? MINUTE_MS - 1 : 0)).toISOString();
  }
  return { name, label, element, read };
}

function searchForm(filter: URLSearchParams, visit: Visit): HTMLElement {
  const fields = [
    textField("id", "Widget", "acme.notes", filter),
    textField("who", "Who", "A whole name", filter),
    actionField(filter),
    timeField("since", "From", filter),
    timeField("until", "To", filter),
  ];
  const form = el(
    "form",
    { class: "filters", role: "search", "aria-label": "Audit trail" },
    fields.map(({ name, label, element }) => el("div", { class: "field" }, el("label", { for: name }, label), element)),
    el(
      "div",
      { class: "buttons" },
      el("button", { class: "button" }, "Search"),
      filter.size > 0 && el("a", { class: "button quiet", href: auditAddress(new URLSearchParams()) }, "Clear"),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const chosen = fields.map(({ name, read }) => [name, read()]).filter(([, value]) => value);
    visit.go(auditAddress(new URLSearchParams(chosen)));
  });
  return form;
}

async function results(filter: URLSearchParams, visit: Visit): Promise<Content> {
  try {
    const entries = await trail(filter, visit.place);
    const label = filter.size > 0 ? "Export what matches as JSON Lines" : "Export all as JSON Lines";
    if (entries)
      return [el("p", { class: "export" }, el("a", { href: exportAddress(filter), download: true }, label)), entries];
  } catch (error) {
    if (!hasStatus(error, 400)) throw error;
    return callout("danger", el("p", { role: "alert" }, isolated(explain(error))));
  }
  return filter.size > 0
    ? emptyState("minus", "No entry matches", "An id or a name must be whole. Try fewer filters.")
    : emptyState("minus", "Nothing has happened yet", "Every upload and decision is kept here.");
}

export async function auditView(visit: Visit): Promise<View> {
  const filter = visit.query;
  filter.delete("format");
  const head = pageHead("Audit trail", "Who did what to which version, newest first.");
  const body = await results(filter, visit);
  return { title: "Audit", content: el("div", { class: "column" }, head, searchForm(filter, visit), body) };
}
