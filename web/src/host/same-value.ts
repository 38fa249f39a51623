// Decides whether a prop has changed.

import { toBytes } from "../common/base64.ts";
import { typeTag } from "../protocol/encode.ts";

/** Compares two snapshots from `encode`. When in doubt they differ, which only costs a message. */
export function sameValue(a: unknown, b: unknown, pairs = new Map<object, object>()): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b || typeTag(a) !== typeTag(b)) return false;
  // Pairing objects one to one ends cycles, and notices when a shared object stops being shared.
  if (pairs.has(a) || pairs.has(b)) return pairs.get(a) === b;
  pairs.set(a, b).set(b, a);

  if (a instanceof ArrayBuffer || ArrayBuffer.isView(a)) return sameBytes(toBytes(a), toBytes(b as typeof a));
  const ours = partsOf(a);
  const theirs = partsOf(b);
  if (!ours || ours.length !== theirs?.length) return false;
  return ours.every((part, index) => sameValue(part, theirs[index], pairs));
}

function partsOf(value: object): unknown[] | undefined {
  if (Array.isArray(value)) return [value.length, ...Object.entries(value).flat()];
  if (typeTag(value) === "Object") return Object.entries(value).flat();
  if (value instanceof Map) return [...value].flat();
  if (value instanceof Set) return [...value];
  if (value instanceof Date) return [value.getTime()];
  if (value instanceof RegExp) return [value.source, value.flags];
  return undefined;
}

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, index) => byte === b[index]);
}
