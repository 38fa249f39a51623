// The list of calls, refusals and errors since the widget last started.

import { type Content, el, fill } from "../console/dom.ts";
import { byId } from "./page.ts";
import { cut } from "./preview.ts";

const LABELS = { call: "call", event: "event", refusal: "refused", error: "error" };
type Kind = keyof typeof LABELS;

// For each kind, so that a busy widget's calls do not push out its one error.
const MAX_ROWS = 200;
const MAX_LINE_LENGTH = 200;
const MAX_MESSAGE_LENGTH = 600;

export interface Entry {
  kind: Kind;
  title: string;
  /** Follows the title, as far as the line has room. */
  brief?: string;
  message?: string | undefined;
  took?: string;
  details?: Record<string, string>;
}

interface Row {
  entry: Entry;
  element?: HTMLElement;
}

const noCounts = (): Record<Kind, number> => ({ call: 0, event: 0, refusal: 0, error: 0 });

const list = byId("activity");
let rows: Row[] = [];
let counts = noCounts();
const changed = new Set<Row>();
let isQueued = false;
let isFollowing = true;

list.addEventListener("scroll", () => {
  isFollowing = list.scrollHeight - list.scrollTop - list.clientHeight < 8;
});
new ResizeObserver(followEnd).observe(list);

/** Returns a function that replaces the entry, as when a call is answered. */
export function log(entry: Entry): (entry: Entry) => void {
  const row: Row = { entry };
  // An answer that comes after a restart must not change the new counts.
  const own = counts;
  rows.push(row);
  own[entry.kind]++;
  drawSoon(row);
  return (next) => {
    own[row.entry.kind]--;
    own[next.kind]++;
    row.entry = next;
    drawSoon(row);
  };
}

export function clearActivity(): void {
  rows = [];
  counts = noCounts();
  isFollowing = true;
  list.replaceChildren();
  draw();
}

/** Rows are drawn in batches, since a widget can call far faster than they can be drawn. */
function drawSoon(row: Row): void {
  changed.add(row);
  if (!isQueued) setTimeout(draw, 30);
  isQueued = true;
}

function draw(): void {
  dropOldRows();
  for (const row of rows) {
    row.element ??= list.appendChild(el("li", {}, el("details", {}, el("summary"), el("dl"))));
    if (changed.has(row)) drawRow(row.element, row.entry);
  }
  changed.clear();
  isQueued = false;
  for (const kind of ["call", "refusal", "error"] as const) fill(byId(`${kind}-count`), String(counts[kind] || ""));
  followEnd();
}

function followEnd(): void {
  if (isFollowing) list.scrollTop = list.scrollHeight;
}

function dropOldRows(): void {
  const seen = noCounts();
  const isKept = ({ entry, element }: Row): boolean => {
    if (++seen[entry.kind] > MAX_ROWS) element?.remove();
    return seen[entry.kind] <= MAX_ROWS;
  };
  rows = rows.reverse().filter(isKept).reverse();
}

/** Keeps the row's own elements, which may be open or have the focus. */
function drawRow(element: HTMLElement, { kind, title, brief = "", message, took, details = {} }: Entry): void {
  element.className = kind;
  fill(
    element.querySelector("summary") as Element,
    el("small", {}, LABELS[kind]),
    el("code", { class: "line" }, el("b", {}, cut(title, MAX_LINE_LENGTH)), " ", cut(brief, MAX_LINE_LENGTH)),
    el("small", {}, took),
    message && el("p", {}, lines(cut(message, MAX_MESSAGE_LENGTH))),
  );
  fill(
    element.querySelector("dl") as Element,
    Object.entries(details).map(
      ([name, value]) => value && [el("dt", {}, name), el("dd", {}, el("code", {}, lines(cut(value))))],
    ),
  );
}

const lines = (text: string): Content => text.split("\n").map((line, index) => [index > 0 && el("br"), line]);
