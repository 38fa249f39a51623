import { el } from "./dom.ts";

interface Search {
  element: HTMLInputElement;
  matches(...fields: (string | undefined)[]): boolean;
}

/** A field whose every word must occur somewhere in an item. */
export function search(label: string, onChange: () => void): Search {
  const element = el("input", { type: "search", "aria-label": label, placeholder: label, spellcheck: "false" });
  let words: string[] = [];
  element.addEventListener("input", () => {
    words = element.value.toLowerCase().split(/\s+/);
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
