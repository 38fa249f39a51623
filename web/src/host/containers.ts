// The query containers around a remote.

import type { Container } from "../protocol/messages.ts";
import { ancestorsOf } from "./dom.ts";

/** The protocol carries the nearest two. */
export function containersAround(element: Element): Element[] {
  return ancestorsOf(element)
    .filter((ancestor) => getComputedStyle(ancestor).containerType.includes("size"))
    .slice(0, 2);
}

export function describeContainer(element: Element): Container {
  const style = getComputedStyle(element);
  const pixels = (property: string): number => Number.parseFloat(style.getPropertyValue(property)) || 0;
  const contentBox = (length: string, sides: string[]): number => {
    const edges = sides.flatMap((side) => [`padding-${side}`, `border-${side}-width`]).map(pixels);
    return Math.max(0, pixels(length) - (style.boxSizing === "border-box" ? edges.reduce((a, b) => a + b) : 0));
  };
  const type = style.containerType.includes("inline-size") ? "inline-size" : "size";
  return {
    type,
    name: style.containerName === "none" ? "" : style.containerName.slice(0, 256),
    width: contentBox("width", ["left", "right"]),
    height: type === "size" ? contentBox("height", ["top", "bottom"]) : null,
  };
}
