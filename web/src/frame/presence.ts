// Whether a person can see a widget, and whether it has the keyboard.

import type { Visibility } from "../sdk/api.d.ts";

// No event tells a page that focus has moved between two frames, or that an ancestor was hidden.
const POLL_MS = 200;

export interface Presence {
  visibility: Visibility;
  focused: boolean;
}

export function presenceOf(element: HTMLElement): Presence {
  const shown = element.checkVisibility({ visibilityProperty: true });
  const { activeElement } = element.getRootNode() as Document | ShadowRoot;
  return {
    visibility: document.hidden ? "windowHidden" : shown ? "active" : "dormant",
    focused: document.hasFocus() && element.contains(activeElement),
  };
}

/** Calls `check` whenever the presence may have changed. */
export function watchPresence(check: () => void, signal: AbortSignal): void {
  const timer = setInterval(check, POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", check, { signal });
}
