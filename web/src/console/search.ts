import { el } from "./dom.ts";
import type { Place } from "./place.ts";

interface Search {
  element: HTMLInputElement;
  matches(...fields: (string | undefined)[]): boolean;
}

/** A field whose every word must occur somewhere in an item. */
export function search(label: string, onChange: () => void, place: Place): Search {
  const element = el("input", { type: "search", "aria-label": label, placeholder: label, spellcheck: "false" });
  const wordsOf = (text: string): string[] => text.toLowerCase().split(/\s+/);
  element.value = place.search ?? "";
  let words = wordsOf(element.value);
  element.addEventListener("input", () => {
    place.search = element.value;
    words = wordsOf(element.value);
    onChange();
  });
  return {
    element,
    matches(...fields) {
      const text = fields.join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    },
  };
}
