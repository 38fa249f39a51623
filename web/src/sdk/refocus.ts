// A frame that is made inert forgets which of its fields had the keyboard.

import { REFOCUS } from "./wire.ts";

export function rememberFocus(): void {
  let last: EventTarget | undefined;
  addEventListener(
    "focusin",
    (event) => {
      [last] = event.composedPath();
    },
    true,
  );
  addEventListener("message", ({ source, data }) => {
    if (source === parent.parent && data?.type === REFOCUS)
      (last as HTMLElement | undefined)?.focus({ preventScroll: true });
  });
}
