import { button } from "./button.ts";
import { el, isolated } from "./dom.ts";
import { explain } from "./format.ts";
import { callout, heading } from "./parts.ts";
import type { View } from "./view.ts";

export function failedView(error: unknown, retry: () => Promise<void>): View {
  const reason = callout("danger", el("p", {}, isolated(explain(error))));
  const content = el(
    "div",
    { class: "failed" },
    heading("This could not be loaded"),
    reason,
    button("Try again", retry),
  );
  return { title: "Not loaded", content };
}
