// Makes visible the characters with which text could hide, reorder or paint over other text.

const UNSEEN = String.raw`[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC]`;
// No script stacks more than a few marks on one letter.
const STACKED_MARK = String.raw`\p{M}(?<=\p{M}{5})`;
const RUN = new RegExp(String.raw`(?! )(${UNSEEN}|${STACKED_MARK})\1*`, "gu");

function label(run: string, character: string): string {
  const codePoint = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const count = run.length / character.length;
  return count > 1 ? `U+${codePoint}×${count}` : `U+${codePoint}`;
}

/** Returns `text` with a marker in place of each such character. The markers cannot be imitated by text. */
export function reveal(text: string, { keepTabs = false } = {}): (Node | string)[] {
  const parts: (Node | string)[] = [];
  let shown = 0;
  for (const { 0: run, 1: character = "", index } of text.matchAll(RUN)) {
    if (keepTabs && character === "\t") continue;
    const marker = document.createElement("span");
    marker.className = "unseen";
    marker.title = "An invisible or control character";
    marker.textContent = label(run, character);
    parts.push(text.slice(shown, index), marker);
    shown = index + run.length;
  }
  parts.push(text.slice(shown));
  return parts;
}

/** The same, for places that take no elements. */
export const spellOut = (text: string): string =>
  text.replace(RUN, (run: string, character: string) => `[${label(run, character)}]`);
