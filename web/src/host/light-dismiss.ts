// Notices what the user does, in the host, to be rid of an overlay.

import { activeElement } from "../common/active-element.ts";
import type { DismissReason } from "../protocol/messages.ts";
import { ancestorsOf } from "./dom.ts";
import type { Panel } from "./panel.ts";
import type { Stage } from "./stage.ts";

const FOCUS_POLL_MS = 150;

type Dismiss = (reason: DismissReason, focusMoved?: boolean) => void;

/** Oldest first. Escape closes only the last. */
const panels = new Set<Panel>();

export function watchForDismissal(panel: Panel, owner: Stage, dismiss: Dismiss, signal: AbortSignal): void {
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Escape" || event.defaultPrevented || event.isComposing || [...panels].at(-1) !== panel) return;
    // A dialog of the host's own, underneath, stays open.
    event.preventDefault();
    dismiss("escape");
  };
  panels.add(panel);
  signal.addEventListener("abort", () => panels.delete(panel));
  addEventListener("keydown", onKeyDown, { signal });
  if (panel.kind === "dialog") watchDialog(panel, dismiss, signal);
  else watchPopover(panel, owner, dismiss, signal);
}

function watchDialog({ element, closeButton }: Panel, dismiss: Dismiss, signal: AbortSignal): void {
  // The dialog's children cover all of it, so only its backdrop makes it the target.
  // The second click of a double click that opened the dialog lands there too.
  const onClick = (event: MouseEvent): unknown =>
    event.composedPath()[0] === element && event.detail < 2 && dismiss("outside");
  element.addEventListener("click", onClick, { signal });
  element.addEventListener("close", () => dismiss("escape"), { signal });
  closeButton.addEventListener("click", () => dismiss("host"), { signal });
}

function watchPopover({ element }: Panel, owner: Stage, dismiss: Dismiss, signal: AbortSignal): void {
  // Waiting lets the click move the focus first, if it is going to.
  const onPointerDown = (event: Event): void => {
    if (!event.composedPath().includes(element)) setTimeout(() => dismiss("outside"));
  };
  addEventListener("pointerdown", onPointerDown, { capture: true, signal });

  // A click that goes from one frame to another fires no event in the host.
  let last = activeElement();
  const poll = setInterval(() => {
    const active = activeElement();
    const moved = active && active !== last && active !== document.body;
    last = active;
    if (moved && !ancestorsOf(active).includes(owner.element)) dismiss("outside", true);
  }, FOCUS_POLL_MS);
  signal.addEventListener("abort", () => clearInterval(poll));
}
