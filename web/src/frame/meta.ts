// A pane's own small state, which the host may keep with its layout.

import type { Meta } from "../sdk/api.d.ts";
import { checkLimit, jsonBytes } from "./method.ts";

const MAX_META_BYTES = 64 * 1024;

export function checkMetaSize(meta: Meta): void {
  checkLimit(jsonBytes(meta), MAX_META_BYTES, "bytes of meta");
}

/** Returns a new object. A null in the patch deletes its key. */
export function patchMeta(meta: Meta, patch: Meta): Meta {
  const patched = Object.fromEntries(Object.entries({ ...meta, ...patch }).filter(([, value]) => value !== null));
  checkMetaSize(patched);
  return patched;
}
