// Errors, and how they cross between host and remote.

import { describe } from "../common/problems.ts";
import type { Dialect, Fault } from "../rpc/channel.ts";
import { string } from "../rpc/shape.ts";
import { CANCELLED, type WireError, wireError } from "./messages.ts";

export type ErrorCode =
  | "timeout"
  | "load"
  | "protocol"
  | "security"
  | "runtime"
  | "resource"
  | "blocked"
  | "data"
  | "closed"
  | "cancelled"
  | "stale-function"
  | "overlay"
  | "unsupported";

export class RemoteComponentError extends Error {
  override name = "RemoteComponentError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

export function toWireError(thrown: unknown): WireError {
  if (!(thrown instanceof Error)) return { name: "Error", message: describe(thrown) };
  const { name, message, stack, code, data } = thrown as Error & { code?: unknown; data?: unknown };
  const wire: WireError = { name: describe(name), message: describe(message) };
  // The stack of our own errors would only tell the peer where our code is.
  if (string(stack) && !(thrown instanceof RemoteComponentError)) wire.stack = stack;
  if (string(code)) wire.code = code;
  try {
    if (data !== undefined) wire.data = structuredClone(data);
  } catch {
    // The error is still worth sending without its data.
  }
  return wire;
}

export function fromWireError({ name, message, stack, code, data }: WireError): Error {
  return Object.assign(new Error(message), { name, code, data }, stack !== undefined && { stack });
}

const FAULT_CODES: Record<Fault, ErrorCode> = {
  "unknown-method": "unsupported",
  "invalid-params": "protocol",
  "duplicate-id": "protocol",
  busy: "protocol",
  closed: "closed",
  cancelled: "cancelled",
};

export const dialect: Dialect = {
  maxInFlight: 1000,
  cancelMethod: CANCELLED,
  fault: (kind, message) => new RemoteComponentError(FAULT_CODES[kind], message),
  encodeError(thrown) {
    // A stack names the callee's scripts, and for an inline one the page's whole address.
    const { stack: _, ...data } = toWireError(thrown);
    return { code: -32000, message: data.message, data };
  },
  decodeError: ({ data }) => (wireError(data) ? fromWireError(data) : undefined),
};
