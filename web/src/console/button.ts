import { isUncertain } from "./api.ts";
import { type Content, el, isolated } from "./dom.ts";
import { explain } from "./format.ts";
import { announceFailure, announceOutage } from "./notices.ts";

interface Options {
  tone?: "primary" | "danger" | "quiet";
  /** For screen readers, where the text alone does not say what the button acts on. */
  label?: string;
}

/** A button that runs one action at a time, and reports its failure. */
export function button(content: Content, action: () => unknown, { tone, label }: Options = {}): HTMLButtonElement {
  const element = el("button", { type: "button", class: `button ${tone ?? ""}`, "aria-label": label }, content);
  // A held key, or the second click of a double click, was meant for the button that this one replaced.
  element.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  element.addEventListener("click", async ({ detail: clicks }) => {
    if (element.hasAttribute("aria-disabled") || (clicks > 1 && tone !== "quiet")) return;
    element.setAttribute("aria-disabled", "true"); // `disabled` would drop the focus
    try {
      await action();
    } catch (error) {
      (isUncertain(error) ? announceOutage : announceFailure)(isolated(explain(error)));
    } finally {
      element.removeAttribute("aria-disabled");
    }
  });
  return element;
}
