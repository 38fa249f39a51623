// Makes visible the characters with which text could hide, reorder or paint over other text.

const UNSEEN = String.raw`[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC]`;
// No script stacks more than a few marks on one letter.
const STACKED_MARK = String.raw`\p{M}(?<=\p{M}{5})`;

const scripts = (names: string): string => `[${names.replace(/\w+ ?/g, (name) => `\\p{scx=${name.trim()}}`)}]`;
const LETTER = String.raw`[\p{L}\p{M}]`;
const RIGHT_TO_LEFT = String.raw`[\p{L}&&${scripts("Arab Hebr Syrc Thaa Nkoo Adlm")}]`;
const JOINING = `[${LETTER}&&${scripts("Arab Syrc Nkoo Adlm Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Tibt Mymr Khmr")}]`;
const UNSPACED = `[${LETTER}&&${scripts("Thai Laoo Khmr Mymr Tibt")}]`;

// Ordinary spelling has these. Each passes only alone, and only beside what it acts on.
const SPELLING = [
  String.raw`(?=[#*0-9]\uFE0F|[\p{Emoji}--\p{ASCII}])\p{RGI_Emoji}`,
  String.raw`\p{Extended_Pictographic}[\uFE0E\uFE0F]`,
  String.raw`(?<!\p{Z})\p{Zs}(?!\p{Z})`, // a no-break space, for one
  String.raw`[\u200C\u200D](?<=${JOINING}.)`,
  String.raw`[\p{Variation_Selector}](?<=[\p{Ideographic}[\p{L}&&\p{sc=Mong}]].)`,
];

// In code, these could make two names look the same.
const LAYOUT = [
  String.raw`\u00AD(?<=\p{L}.)(?=\p{L})`,
  String.raw`\u200B(?<=${UNSPACED}.)`,
  String.raw`[\u200E\u200F\u061C](?<=${RIGHT_TO_LEFT}[^\p{C}]{0,20}.)`,
];

const runsOutside = (ordinary: string[]): RegExp =>
  new RegExp(String.raw`(?![ -"$-\)+-\/:-~])(?:${ordinary.join("|")}|(${UNSEEN}|${STACKED_MARK})\1*)`, "gv");
const IN_PROSE = runsOutside([...SPELLING, ...LAYOUT]);
const IN_CODE = runsOutside(SPELLING);

function label(run: string, character: string): string {
  const codePoint = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const count = run.length / character.length;
  return count > 1 ? `U+${codePoint}×${count}` : `U+${codePoint}`;
}

/** Returns `text` with a marker in place of each such character. The markers cannot be imitated by text. */
export function reveal(text: string, kind: "prose" | "name" | "source" = "prose"): (Node | string)[] {
  const parts: (Node | string)[] = [];
  let shown = 0;
  for (const { 0: run, 1: character, index } of text.matchAll(kind === "prose" ? IN_PROSE : IN_CODE)) {
    if (character === undefined || (kind === "source" && character === "\t")) continue;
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
  text.replace(IN_PROSE, (run: string, character?: string) => (character ? `[${label(run, character)}]` : run));
