// Lists what the browser has refused or failed to run, and why the widget has stopped.

import { type Problem, watchProblems } from "../common/problems.ts";
import { log } from "./activity.ts";
import { frame } from "./page.ts";

const ADVICE = new Map([
  ["connect-src", "A widget has no network. Use client.net.fetch, with a net: permission."],
  ["form-action", "A form cannot be sent. Call preventDefault() in its submit listener."],
  ["frame-src", "A widget cannot frame another site, nor on its own origin any page."],
]);
const OWN_FILES_ONLY = "A widget loads only the files of its package. On an opaque origin, write relative addresses.";

/** `base` returns the address of the package, which is left out of what is shown. */
export function showFaults(base: () => string): void {
  const short = (words = ""): string => words.replaceAll(base(), "");
  const show = ({ kind, message, file, line, url, directive = "" }: Problem): void => {
    const at = file && line ? `${short(file) || "page"}:${line}` : "";
    const details = { at, address: short(url) };
    if (kind === "blocked") {
      const advice = ADVICE.get(directive) ?? OWN_FILES_ONLY;
      log({ kind: "refusal", title: directive, brief: short(url), message: advice, details });
    } else {
      log({ kind: "error", title: at || kind, message: short(message), details });
    }
  };
  frame.addEventListener("error", (event: Event) => show((event as CustomEvent<Problem>).detail));
  frame.addEventListener("stopped", () =>
    log({ kind: "error", title: "stopped", message: short(frame.error?.message) }),
  );
  // A trusted widget and the host script run in this page.
  watchProblems(window, show);
}
