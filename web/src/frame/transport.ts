// Calls to Caddy, over HTTP.

import { integer, isObject, object, string } from "../rpc/shape.ts";
import { AgentMuxError, CODES, failure } from "../sdk/wire.ts";

/** What a call needs of its session. */
export interface Caller {
  readonly url: URL;
  /** The current one. */
  readonly token: string;
  /** Asks Caddy about the session again, since the token was refused or the server could not be reached. */
  recheck(): void;
  /** Waits during an outage, and rejects once the session has ended. */
  confirmed(): Promise<void>;
}

const refusal = object({ code: integer, message: string });

/** The same call may succeed later. It may also have taken effect already. */
export class TransientError extends AgentMuxError {
  constructor(message: string) {
    super(CODES.unavailable, message);
  }
}

/** Sends one call, once. With `keepalive` it outlives the page. */
export async function callServer(
  caller: Caller,
  method: string,
  params: object,
  signal: AbortSignal,
  keepalive = false,
): Promise<unknown> {
  const response = await fetch(caller.url, {
    method: "POST",
    headers: { Authorization: `Bearer ${caller.token}`, "Content-Type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    credentials: "omit",
    redirect: "error",
    signal,
    keepalive,
  }).catch(() => {
    if (!signal.aborted) caller.recheck();
    throw new TransientError("The widget server cannot be reached; try again later.");
  });
  const { status } = response;
  if (status === 401) {
    caller.recheck();
    // The session may only need renewing.
    throw new TransientError("The widget's session has ended. Reload it to go on.");
  }
  const answer: unknown = await response.json().catch(() => undefined);
  if (isObject(answer)) {
    const refused = refusalIn(answer);
    if (refused) throw refused.code === CODES.unavailable ? new TransientError(refused.message) : refused;
    if (response.ok && answer.result !== undefined) return answer.result;
  }
  // This is a proxy's answer, or one that broke off.
  const message = `The widget server answered ${status} with no result; try again later.`;
  const isFinal = status >= 400 && status < 500 && status !== 408 && status !== 429;
  throw isFinal ? failure("unavailable", message) : new TransientError(message);
}

export function refusalIn({ error }: Record<string, unknown>): AgentMuxError | undefined {
  return refusal(error) ? new AgentMuxError(error.code, error.message, Reflect.get(error, "data")) : undefined;
}
