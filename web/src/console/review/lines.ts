import { button } from "../button.ts";
import { el, forScreenReaders } from "../dom.ts";
import { reveal } from "../reveal.ts";
import type { Row } from "./unified.ts";

// How much is drawn at once. A node costs about as much as this many characters.
const BATCH_COST = 100_000;
const NODE_COST = 25;

function cell(className: string, ...content: (HTMLElement | string | false | undefined)[]): HTMLElement {
  return el("td", { class: className }, content);
}

function write(parent: HTMLElement, text: string): void {
  const endsInReturn = text.endsWith("\r");
  parent.append(...reveal(endsInReturn ? text.slice(0, -1) : text, "source"));
  if (endsInReturn) parent.append(el("span", { class: "return", title: "Carriage return" }, "CR"));
}

function draw({ kind, text, before, after, oldLine, newLine, continued }: Row): HTMLElement {
  if (kind === "hunk" || kind === "note") return el("tr", { class: kind }, el("td", { colspan: "4" }, text));
  const source = cell("source");
  if (after === undefined) write(source, text);
  else {
    source.classList.add("piece");
    write(source, before ?? "");
    if (text) write(source.appendChild(el(kind === "added" ? "ins" : "del")), text);
    write(source, after);
  }
  return el(
    "tr",
    { class: continued ? `${kind} continued` : kind },
    cell("number", oldLine?.toString()),
    cell("number", newLine?.toString()),
    cell("sign", kind !== "context" && !continued && forScreenReaders(kind)),
    source,
  );
}

/** The lines of one file's diff, a batch at a time. */
export function lines(path: string, rows: Iterator<Row, void>): HTMLElement {
  const more = el(
    "p",
    { class: "file-note" },
    "This file goes on.",
    button("Show more lines", drawBatch, { tone: "quiet" }),
  );
  const element = el("div", {}, more);
  let next = rows.next();

  function drawBatch(): void {
    const body = el("tbody");
    for (let cost = 0; !next.done && cost < BATCH_COST; next = rows.next()) {
      const row = body.appendChild(draw(next.value));
      cost += next.value.text.length + NODE_COST * row.getElementsByTagName("*").length;
    }
    const columns = ["number", "number", "sign", "source"].map((name) => el("col", { class: name }));
    const table = el(
      "table",
      { class: "lines", "aria-label": `Lines of ${path}`, tabindex: "-1" },
      el("colgroup", {}, columns),
      body,
    );
    more.before(table);
    if (!next.done) return;
    if (more.matches(":focus-within")) table.focus({ preventScroll: true });
    more.remove();
  }

  drawBatch();
  return element;
}
