// A session in use: calls to Caddy, the watch on the widget's approval, and renewal.

import { integer, isObject, object, string } from "../rpc/shape.ts";
import { AgentMuxError, failure } from "../sdk/wire.ts";
import { callUrl, fetchSession, type Session, type SessionSource } from "./session.ts";
import { WidgetStop } from "./stop.ts";

const CHECK_EVERY_MS = 1000;
const CHECK_TIMEOUT_MS = 5000;
// One lost request should not cost a person what they were typing.
const MAX_FAILED_CHECKS = 3;
const LEAST_RENEWAL_MS = 1000;
// Well inside the hour, so that a slow clock does not matter.
const MOST_RENEWAL_MS = 20 * 60_000;
const RENEWAL_RETRY_MS = 15_000;

const refusal = object({ code: integer, message: string });

export class Lease {
  readonly #source: SessionSource;
  readonly #lifetime: AbortSignal;
  readonly #stop: (why: WidgetStop) => void;
  readonly url: URL;
  #session: Session;
  #renewAt: number;

  constructor(source: SessionSource, session: Session, lifetime: AbortSignal, stop: (why: WidgetStop) => void) {
    this.#source = source;
    this.#session = session;
    this.#lifetime = lifetime;
    this.#stop = stop;
    this.url = callUrl(session);
    this.#renewAt = renewalTime(session);
  }

  /** Resolves once Caddy has confirmed the approval, and goes on asking until the lifetime ends. */
  async watch(): Promise<void> {
    await this.check().catch((error: unknown) => {
      throw unreachable(error);
    });
    void this.#keepChecking();
  }

  async check(permission?: string): Promise<void> {
    await this.call("session.check", { permission }, AbortSignal.timeout(CHECK_TIMEOUT_MS));
  }

  async call(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    const response = await fetch(this.url, {
      method: "POST",
      headers: { Authorization: `Bearer ${this.#session.token}`, "Content-Type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.any([signal, this.#lifetime]),
    }).catch(() => {
      throw failure("unavailable", "The widget server cannot be reached; try again later.");
    });
    if (response.status === 401) {
      const ended = this.#ended();
      this.#stop(ended);
      throw failure("unavailable", ended.message);
    }
    const answer: unknown = await response.json().catch(() => undefined);
    if (isObject(answer)) {
      const { error, result } = answer;
      if (refusal(error)) throw new AgentMuxError(error.code, error.message, Reflect.get(error, "data"));
      if (response.ok && result !== undefined) return result;
    }
    throw failure("unavailable", `The widget server answered ${response.status} with no result; try again later.`);
  }

  async #keepChecking(): Promise<void> {
    const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, CHECK_EVERY_MS));
    let failures = 0;
    // The pause runs beside the check, so that a slow answer does not stretch the period.
    for (let next = pause(); ; ) {
      await next;
      if (this.#lifetime.aborted) return;
      next = pause();
      try {
        await this.check();
        failures = 0;
        if (Date.now() >= this.#renewAt) void this.#renew();
      } catch (error) {
        if (++failures >= MAX_FAILED_CHECKS) this.#stop(unreachable(error));
      }
    }
  }

  async #renew(): Promise<void> {
    if (typeof this.#source !== "function") return;
    this.#renewAt = Date.now() + RENEWAL_RETRY_MS;
    try {
      const renewed = await fetchSession(this.#source);
      // The path names the hash.
      if (renewed.path !== this.#session.path || renewed.user !== this.#session.user) {
        this.#stop(new WidgetStop("unapproved", "The widget's version or user has changed. Reload it to go on."));
        return;
      }
      // Only the old token can tell that the widget was turned off and on again meanwhile.
      await this.check();
      this.#session = renewed;
      this.#renewAt = renewalTime(renewed);
    } catch (error) {
      if (!this.#lifetime.aborted) console.warn("<widget-frame> could not renew its session, and will retry.", error);
    }
  }

  #ended(): WidgetStop {
    return Date.now() >= Date.parse(this.#session.expires)
      ? new WidgetStop("session", "The widget's session has expired. Reload it to go on.")
      : new WidgetStop("unapproved", "The widget was changed or turned off. Reload it once it is approved again.");
  }
}

function renewalTime({ expires }: Session): number {
  const halfLife = (Date.parse(expires) - Date.now()) / 2;
  // A session that seems to have expired already means that this clock is fast.
  return (
    Date.now() + (halfLife > 0 ? Math.min(Math.max(halfLife, LEAST_RENEWAL_MS), MOST_RENEWAL_MS) : MOST_RENEWAL_MS)
  );
}

function unreachable(cause: unknown): WidgetStop {
  return new WidgetStop(
    "unreachable",
    "The server cannot confirm that the widget is approved. Reload it later.",
    cause,
  );
}
