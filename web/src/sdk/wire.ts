// What both ends of the widget protocol agree on.

import type { Dialect, Fault } from "../rpc/channel.ts";
import { finite, string } from "../rpc/shape.ts";
import type { Events } from "./api.d.ts";

export const PROTOCOL = 1;
/** What our SDK calls itself in hello. */
export const SDK_NAME = "caddy-widgets/1";
/** The type of the window message that carries the port. */
export const CONNECT = "agentmux:connect";
/** The type of the window message by which the SDK asks for the port, which otherwise comes when the page has loaded. */
export const WANTS_PORT = "caddy-widgets:wants-port";
/** The type of the window message by which the SDK tells of a fault in the page, with or without a port. */
export const PROBLEM = "caddy-widgets:problem";
/** The type of the window message by which the host gives the keyboard back after an outage. */
export const REFOCUS = "caddy-widgets:refocus";

/** The built-in events. Any other notification is one of the host application's. */
export const EVENTS: (keyof Events)[] = [
  "visibility",
  "focus",
  "theme",
  "meta",
  "context",
  "action",
  "command",
  "storage",
  "dispose",
];

// More than the number of keys that a user may have, so that a widget can read or write them all at once.
const MAX_IN_FLIGHT = 25_000;

export const CODES = {
  parse_error: -32700,
  invalid_request: -32600,
  method_not_found: -32601,
  invalid_params: -32602,
  internal_error: -32603,
  permission_denied: 1001,
  limit_exceeded: 1002,
  not_found: 1003,
  network_error: 1004,
  unavailable: 1005,
  cancelled: 1006,
  not_ready: 1007,
  conflict: 1008,
  internal: 1099,
};
type ErrorName = keyof typeof CODES;

export class AgentMuxError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly data: unknown = undefined,
  ) {
    super(message);
    this.name = Object.entries(CODES).find(([, known]) => known === code)?.[0] ?? "internal";
  }
}

export function failure(name: ErrorName, message: string, data?: unknown): AgentMuxError {
  return new AgentMuxError(CODES[name], message, data);
}

const FAULT_NAMES: Record<Fault, ErrorName> = {
  "unknown-method": "method_not_found",
  "invalid-params": "invalid_params",
  "duplicate-id": "invalid_request",
  busy: "limit_exceeded",
  closed: "unavailable",
  cancelled: "cancelled",
};

const isRequestId = (id: unknown): id is number | string => string(id) || finite(id);

export const dialect: Dialect = {
  maxInFlight: MAX_IN_FLIGHT,
  isRequestId,
  refusalOf(message) {
    const isRequest = isRequestId(message.id) && !("result" in message || "error" in message);
    if (!isRequest || (message.jsonrpc === "2.0" && string(message.method))) return undefined;
    return { code: CODES.invalid_request, message: 'A request needs jsonrpc: "2.0" and a method.' };
  },
  cancelMethod: "$/cancel",
  fault: (kind, message) => failure(FAULT_NAMES[kind], message, kind === "busy" ? { limit: MAX_IN_FLIGHT } : undefined),
  encodeError(thrown) {
    if (thrown instanceof AgentMuxError) {
      const { code, message, data } = thrown;
      return { code, message, ...(data !== undefined && { data }) };
    }
    // Its message may hold something of the host's, so only the console gets it.
    console.error(thrown);
    return { code: CODES.internal, message: "The host page failed; its console says why." };
  },
  decodeError: ({ code, message, data }) => new AgentMuxError(code, message, data),
};
