// Moves the focus on from a frame, for a runtime that asks the host to.

import { tabbable } from "tabbable";
import type { Direction } from "../protocol/remote-messages.ts";
import { ancestorsOf } from "./dom.ts";

export function focusNeighbour(frame: HTMLIFrameElement, direction: Direction): void {
  const modal = ancestorsOf(frame).find((ancestor) => ancestor.matches(":modal"));
  const stops = tabbable(modal ?? document.body, { getShadowRoot: true });
  const index = stops.indexOf(frame) + (direction === "next" ? 1 : -1);
  // No script can reach the browser's own controls, so past either end the focus is only let go.
  const neighbour = modal ? stops.at(index % stops.length) : stops[index];
  if (neighbour instanceof HTMLIFrameElement) neighbour.contentWindow?.focus();
  else (neighbour ?? window).focus();
}
