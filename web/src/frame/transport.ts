// Calls to Caddy, over HTTP.

import { integer, isObject, object, string } from "../rpc/shape.ts";
import { AgentMuxError, failure } from "../sdk/wire.ts";

/** What a call needs of its session. */
export interface Caller {
  readonly url: URL;
  /** The current one. */
  readonly token: string;
  /** Hears that the server has refused the token. */
  ended(): void;
  /** Hears that the server could not be reached. */
  doubt(): void;
  /** Waits during an outage, and rejects once the session has ended. */
  confirmed(): Promise<void>;
}

const refusal = object({ code: integer, message: string });

/** Sends one call, once. */
export async function callServer(
  caller: Caller,
  method: string,
  params: object,
  signal: AbortSignal,
): Promise<unknown> {
  const response = await fetch(caller.url, {
    method: "POST",
    headers: { Authorization: `Bearer ${caller.token}`, "Content-Type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    credentials: "omit",
    redirect: "error",
    signal,
  }).catch(() => {
    if (!signal.aborted) caller.doubt();
    throw failure("unavailable", "The widget server cannot be reached; try again later.");
  });
  if (response.status === 401) {
    caller.ended();
    throw failure("unavailable", "The widget's session has ended. Reload it to go on.");
  }
  const answer: unknown = await response.json().catch(() => undefined);
  if (isObject(answer)) {
    const { error, result } = answer;
    if (refusal(error)) throw new AgentMuxError(error.code, error.message, Reflect.get(error, "data"));
    if (response.ok && result !== undefined) return result;
  }
  throw failure("unavailable", `The widget server answered ${response.status} with no result; try again later.`);
}
