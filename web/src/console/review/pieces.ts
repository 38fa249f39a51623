// A renamed or minified file's change, as small edits.
import { button } from "../button.ts";
import { type Content, el } from "../dom.ts";
import { count } from "../format.ts";
import type { Edit, FileChange } from "../types.ts";
import { lines } from "./lines.ts";
import { type Row, split } from "./unified.ts";

function* side(edit: Edit, kind: "removed" | "added"): Generator<Row> {
  const texts = edit[kind].split("\n");
  for (const [index, text] of texts.entries()) {
    const line = kind === "added" ? { newLine: edit.new_line + index } : { oldLine: edit.old_line + index };
    const after = index === texts.length - 1 ? edit.after : "";
    yield* split({ kind, text, before: index === 0 ? edit.before : "", after, ...line });
  }
}

function* rowsOf(edits: Edit[]): Generator<Row, void> {
  for (const edit of edits) {
    yield { kind: "hunk", text: `In line ${edit.new_line}` };
    yield* side(edit, "removed");
    yield* side(edit, "added");
  }
}

/** Says what there is, and draws it on request. */
function folded(summary: string, label: string, draw: () => HTMLElement): HTMLElement {
  const show = (): void => {
    const content = el("div", { tabindex: "-1" }, draw());
    element.append(content);
    content.focus({ preventScroll: true });
    control.remove();
  };
  const control = button(label, show, { tone: "quiet" });
  const element = el("div", {}, el("p", { class: "file-note" }, summary, control));
  return element;
}

export function pieces(path: string, { variables = {}, edits }: NonNullable<FileChange["pieces"]>): Content {
  const names = Object.entries(variables).map(([old, name]) => `${old}→${name}`);
  const swaps = edits.filter((edit) => edit.only_variables);
  const others = edits.filter((edit) => !edit.only_variables);
  if (names.length + edits.length === 0) return el("p", { class: "file-note" }, "Its contents are the same.");
  return [
    names.length > 0 &&
      folded(
        `This file renames ${count(names.length, "variable")} throughout, and its edits use the new names. Minifiers do that, but it can change what code does.`,
        "Show the names",
        () => el("p", { class: "variables" }, names.join(" ")),
      ),
    others.length > 0 && lines(path, rowsOf(others)),
    swaps.length > 0 &&
      folded(
        `In ${count(swaps.length, "edit")}, short variables take the place of others. Minifiers do that, but it can change what code does.`,
        "Show the edits",
        () => lines(path, rowsOf(swaps)),
      ),
  ];
}
