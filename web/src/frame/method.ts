// What every method of the widget API is made of.

import { toBytes } from "../common/base64.ts";
import { isObject, nullable, optional, type Shape } from "../rpc/shape.ts";
import { failure } from "../sdk/wire.ts";

export const MB = 1 << 20;
// Room for the largest result of files.pick in base64, and a fifth more.
const MAX_MESSAGE_BYTES = 40 * MB;
// Counted for each value, so that a huge sparse array is over the limit too.
const VALUE_BYTES = 2;

/** The widget that has made a call. */
export interface Peer {
  /** Rejects once the widget has been stopped. */
  ask(method: string, params: object): Promise<Record<string, unknown>>;
  /** Resolves once the calls that the widget made in the same tick have arrived, if it can tell. */
  caughtUp(): Promise<void>;
}

export type Method = (params: Record<string, unknown>, signal: AbortSignal, peer: Peer) => unknown;
export type Methods = Record<string, Method>;

/** `usage` tells the widget's author what `accepts` wants. */
export function method<P>(
  usage: string,
  accepts: Shape<P>,
  run: (params: P, signal: AbortSignal, peer: Peer) => unknown,
): Method {
  return (params, signal, peer) => {
    if (!accepts(params)) throw failure("invalid_params", `The params are malformed; send ${usage}.`);
    return run(params, signal, peer);
  };
}

/** Widgets write null as often as they leave a field out. */
export const nullish = <T>(shape: Shape<T>): Shape<T | null | undefined> => optional(nullable(shape));
export const boolean = (value: unknown): value is boolean => typeof value === "boolean";

export function checkLimit(amount: number, limit: number, what: string): void {
  if (amount > limit) throw failure("limit_exceeded", `The limit is ${limit} ${what}; use fewer.`, { limit });
}

export function jsonBytes(value: unknown): number {
  return toBytes(JSON.stringify(value)).length;
}

/** Returns params as plain JSON, with their size. A port carries more than that: cycles, and one object a million times over. */
export function readParams(params: unknown): { plain: Record<string, unknown>; bytes: number } {
  const what = "bytes in a message";
  let size = 0;
  const count = (key: string, value: unknown): unknown => {
    if (typeof value === "bigint" || value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
      throw new TypeError("not JSON");
    }
    if (Array.isArray(value)) checkLimit(value.length * VALUE_BYTES, MAX_MESSAGE_BYTES, what);
    size += VALUE_BYTES + (typeof value === "string" ? value.length : 0) + (Number(key) >= 0 ? 0 : key.length);
    checkLimit(size, MAX_MESSAGE_BYTES, what);
    return value;
  };
  let json = "null";
  try {
    json = JSON.stringify(params ?? {}, count);
  } catch (error) {
    if (error instanceof Error && error.name === "limit_exceeded") throw error;
  }
  const bytes = toBytes(json).length;
  checkLimit(bytes, MAX_MESSAGE_BYTES, what);
  const plain: unknown = JSON.parse(json);
  if (isObject(plain)) return { plain, bytes };
  if (Array.isArray(plain) && plain.length === 0) return { plain: {}, bytes };
  throw failure("invalid_params", "The params are not a JSON object; send one, with any bytes in base64.");
}
