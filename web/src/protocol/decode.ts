// Turns a value's wire form back into a value.

import { RemoteComponentError } from "./errors.ts";
import type { Encoded, Path } from "./messages.ts";

interface Revivers {
  /** Makes the stand-in for the function at a path. Without it, functions are refused. */
  proxy?: (path: Path) => unknown;
  /** Stands for every AbortSignal. Without it, signals are refused. */
  signal?: AbortSignal;
}

export function decode({ v, f = [], s = [] }: Encoded, { proxy, signal }: Revivers = {}): unknown {
  const refused = (!proxy && f[0]) || (!signal && s[0]);
  if (refused) {
    const message = "A function or AbortSignal cannot be sent here.";
    throw new RemoteComponentError("data", message, { path: refused });
  }
  const holder = { v };
  for (const path of f) put(holder, path, proxy?.(path));
  for (const path of s) put(holder, path, signal);
  return holder.v;
}

/** Follows only own properties of plain data, so that no path leads to a prototype or into a function. */
function put(holder: object, path: Path, value: unknown): void {
  let target: unknown = holder;
  let key: string | number = "v";
  for (const next of path) {
    target = (target as Record<string, unknown>)[key];
    key = next;
    if (!isPlain(target) || !Object.prototype.propertyIsEnumerable.call(target, key)) {
      throw new RemoteComponentError("protocol", `The path ${JSON.stringify(path)} is not in its value.`, { path });
    }
  }
  (target as Record<string, unknown>)[key] = value;
}

function isPlain(value: unknown): boolean {
  return Array.isArray(value) || (Boolean(value) && Object.getPrototypeOf(value) === Object.prototype);
}
