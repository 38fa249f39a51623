const MAX_LENGTH = 4000;

export const cut = (text: string, length = MAX_LENGTH): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

/** Returns the start of a value as JSON. A port carries cycles and vast values, so this never walks the whole. */
export function preview(value: unknown): string {
  let text = "";
  for (const piece of pieces(value, 0)) {
    text += piece;
    if (text.length > MAX_LENGTH) break;
  }
  return cut(text);
}

const MAX_DEPTH = 32;

function* pieces(value: unknown, depth: number): Generator<string> {
  if (typeof value === "string") {
    yield JSON.stringify(cut(value));
  } else if (typeof value !== "object" || value === null) {
    yield String(value);
  } else if (Array.isArray(value) && depth < MAX_DEPTH) {
    yield "[";
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ", ";
      yield* pieces(item, depth + 1);
    }
    yield "]";
  } else if (Object.getPrototypeOf(value) === Object.prototype && depth < MAX_DEPTH) {
    const fields = Object.entries(value).filter(([, item]) => item !== undefined);
    yield "{";
    for (const [index, [key, item]] of fields.entries()) {
      yield `${index > 0 ? ", " : ""}${JSON.stringify(cut(key))}: `;
      yield* pieces(item, depth + 1);
    }
    yield "}";
  } else {
    yield Object.prototype.toString.call(value);
  }
}
