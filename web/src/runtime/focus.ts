// Hands the keyboard's focus over between page and host.

import { activeElement } from "../common/active-element.ts";
import { FOCUS_CHANGED, FOCUS_ENTER, FOCUS_EXIT, type FocusParams } from "../protocol/messages.ts";
import type { Direction } from "../protocol/remote-messages.ts";
import type { Channel } from "../rpc/channel.ts";
import { rectOf } from "./rect.ts";

const FOCUSABLE =
  "a[href],area[href],button,input:not([type=hidden]),select,textarea,iframe,summary," +
  "audio[controls],video[controls],[contenteditable]:not([contenteditable=false]),[tabindex]";

/** Tab moves within these, and only the browser knows when it leaves. */
const HAS_INNER_STOPS = "audio,video,input:is([type^=date],[type=time],[type=month],[type=week])";

const AFTER_EVERY_TABINDEX = 2 ** 31;
const MAX_REMEMBERED = 16;
const MAX_FOCUS_ATTEMPTS = 40;
const FOCUS_RETRY_MS = 25;
const REGAIN_MS = MAX_FOCUS_ATTEMPTS * FOCUS_RETRY_MS;

const remembered: HTMLElement[] = [];
let holding = new AbortController();

/** Notes where the focus is, for when an overlay gives it back. */
export function rememberFocus(): void {
  const active = activeElement() as HTMLElement | null;
  if (active && active !== document.body && remembered.unshift(active) > MAX_REMEMBERED) remembered.pop();
}

function* focusableIn(element: Element): Generator<HTMLElement> {
  if (element.hasAttribute("inert")) return;
  if (element.matches(FOCUSABLE)) yield element as HTMLElement;
  const assigned = element instanceof HTMLSlotElement ? element.assignedElements() : [];
  for (const child of assigned.length > 0 ? assigned : (element.shadowRoot ?? element).children) {
    yield* focusableIn(child);
  }
}

function tabStops(): HTMLElement[] {
  const index = (element: Element): number => Number(element.getAttribute("tabindex")) || 0;
  const rank = (element: Element): number => index(element) || AFTER_EVERY_TABINDEX;
  const isVisible = (element: Element): boolean =>
    element.matches("area") || element.checkVisibility({ visibilityProperty: true });
  return [...focusableIn(document.documentElement)]
    .filter((element) => index(element) >= 0 && !element.matches(":disabled") && isVisible(element))
    .sort((a, b) => rank(a) - rank(b));
}

export function takeFocus(channel: Channel, { target, focusVisible }: FocusParams): void {
  const earlier = target === "restore" ? remembered.find((element) => element.isConnected) : undefined;
  const stop = earlier ?? tabStops().at(target === "last" ? -1 : 0);
  if (stop) holdFocus(stop, { focusVisible } as FocusOptions);
  else if (target !== "restore") channel.notify(FOCUS_EXIT, { direction: target === "last" ? "previous" : "next" });
}

/** The browser may tell this frame late that the host had the focus, and so blur the element. This focuses it again. */
function holdFocus(element: HTMLElement, options: FocusOptions): void {
  focusWhenPossible(element, options);
  holding.abort();
  const current = new AbortController();
  holding = current;
  const regain = (): unknown => document.hasFocus() && activeElement() === document.body && element.focus(options);
  addEventListener("focus", () => setTimeout(regain), { signal: current.signal });
  setTimeout(() => current.abort(), REGAIN_MS);
}

/** Retries, since the browser may also tell this frame late that it is no longer inert. */
function focusWhenPossible(element: HTMLElement, options: FocusOptions, attempt = 1): void {
  element.focus(options);
  const active = activeElement();
  if (active === element || attempt === MAX_FOCUS_ATTEMPTS) return;
  setTimeout(() => activeElement() === active && focusWhenPossible(element, options, attempt + 1), FOCUS_RETRY_MS);
}

export function reportFocus(channel: Channel): void {
  addEventListener("focus", () => channel.notify(FOCUS_ENTER, {}));
  addEventListener("focusin", () => channel.notify(FOCUS_CHANGED, { rect: rectOf(activeElement() ?? document.body) }));
}

/** For a host that moves the focus out of the frame itself. */
export function reportTabAtEdges(channel: Channel): void {
  addEventListener("keydown", (event) => {
    if (event.key !== "Tab" || event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
    const edge = tabStops().at(event.shiftKey ? 0 : -1);
    if (edge && (!isSameStop(edge, activeElement()) || edge.matches(HAS_INNER_STOPS))) return;
    event.preventDefault();
    const direction: Direction = event.shiftKey ? "previous" : "next";
    channel.notify(FOCUS_EXIT, { direction });
  });
}

/** A group of radio buttons is one stop. */
function isSameStop(a: Element, b: Element | null): boolean {
  const group = (element: Element | null): unknown => element?.matches("[type=radio]") && element.getAttribute("name");
  return a === b || (Boolean(group(a)) && group(a) === group(b));
}
