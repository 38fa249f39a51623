import type { Rect } from "../protocol/overlay-messages.ts";

/** A plain object, as the wire wants. */
export function rectOf(place: Element | Rect): Rect {
  const { x, y, width, height } = place instanceof Element ? place.getBoundingClientRect() : place;
  return { x, y, width, height };
}
