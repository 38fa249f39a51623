// Reads a unified diff lazily, since one can be megabytes.

export interface Row {
  kind: "hunk" | "added" | "removed" | "context" | "note";
  text: string;
  oldLine?: number;
  newLine?: number;
  /** Unchanged text on either side, where only a part of the line is the change. */
  before?: string;
  after?: string;
  /** The row carries on the line of the row before. */
  continued?: boolean;
}

const MAX_ROW_LENGTH = 2000;
const HEADER_LINES = 2;

function* bodyLines(diff: string): Generator<string> {
  for (let start = 0, index = 0; start < diff.length; index++) {
    const newline = diff.indexOf("\n", start);
    const end = newline < 0 ? diff.length : newline;
    if (index >= HEADER_LINES) yield diff.slice(start, end);
    start = end + 1;
  }
}

/** Cuts a minified line into rows, never inside a surrogate pair. */
export function* split(row: Row): Generator<Row> {
  let start = 0;
  do {
    let end = start + MAX_ROW_LENGTH;
    if ((row.text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    const text = row.text.slice(start, end);
    const after = end < row.text.length ? row.after && "" : row.after;
    yield start === 0 ? { ...row, text, after } : { kind: row.kind, text, after, continued: true };
    start = end;
  } while (start < row.text.length);
}

export function* rowsOf(diff: string): Generator<Row, void> {
  let oldLine = 0;
  let newLine = 0;
  for (const line of bodyLines(diff)) {
    const text = line.slice(1);
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      oldLine = Number(hunk[1]);
      newLine = Number(hunk[2]);
      if (newLine > 1) yield { kind: "hunk", text: `From line ${newLine}` };
    } else if (line.startsWith("+")) yield* split({ kind: "added", text, newLine: newLine++ });
    else if (line.startsWith("-")) yield* split({ kind: "removed", text, oldLine: oldLine++ });
    else if (line.startsWith("\\")) yield { kind: "note", text: text.trim() };
    else yield* split({ kind: "context", text, oldLine: oldLine++, newLine: newLine++ });
  }
}

export function tally(diff: string): { added: number; removed: number } {
  const total = { added: 0, removed: 0 };
  for (const line of bodyLines(diff)) {
    if (line.startsWith("+")) total.added++;
    else if (line.startsWith("-")) total.removed++;
  }
  return total;
}
