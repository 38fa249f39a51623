// The element's properties, and how they are brought up to date.

import type { RemoteComponentElement } from "caddy-widgets";
import { DEFAULTABLE } from "../common/defaults.js";

// The content is last, so that it is never assigned after a setting was refused.
export const SETTINGS = [
  ...DEFAULTABLE,
  "instanceId",
  "publisherKey",
  "frameTitle",
  "dangerouslyAllowSameOrigin",
  "props",
  "src",
  "html",
] as const;

export type Settings = Partial<Pick<RemoteComponentElement, (typeof SETTINGS)[number]>>;

/** Assigns only what has changed, since each assignment makes the element compare its whole document. */
export function assignSettings(element: RemoteComponentElement, before: Settings, now: Settings): void {
  for (const name of SETTINGS) {
    // A list or an scf that is written in place is a new object on each render.
    const comparable = (value: unknown): unknown =>
      name === "props" || name === "html" ? value : JSON.stringify(value);
    if (comparable(before[name]) !== comparable(now[name])) Reflect.set(element, name, now[name]);
  }
}
