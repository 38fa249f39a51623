// A pane's own small state, which the host may keep with its layout.

import type { Meta } from "../sdk/api.d.ts";
import { checkLimit, jsonBytes } from "./method.ts";
import type { Pane } from "./session.ts";

const MAX_META_BYTES = 64 * 1024;
const KEY_PREFIX = "widget:";

/** A manifest may start its keys with `widget:`, as AgentMux's do. The widget sees them without it. */
export function defaultMetaOf({ defaultMeta = {} }: Pane): Meta {
  const entries = Object.entries(defaultMeta);
  const plain = entries.filter(([key]) => !key.startsWith(KEY_PREFIX));
  const prefixed = entries.filter(([key]) => key.startsWith(KEY_PREFIX));
  return Object.fromEntries([...plain, ...prefixed.map(([key, value]) => [key.slice(KEY_PREFIX.length), value])]);
}

export function checkMetaSize(meta: Meta): void {
  checkLimit(jsonBytes(meta), MAX_META_BYTES, "bytes of meta");
}

/** Returns a new object. A null in the patch deletes its key. */
export function patchMeta(meta: Meta, patch: Meta): Meta {
  const patched = Object.fromEntries(Object.entries({ ...meta, ...patch }).filter(([, value]) => value !== null));
  checkMetaSize(patched);
  return patched;
}
