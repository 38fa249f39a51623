// A session in use: the watch on the widget's approval, and renewal.

import { callUrl, fetchSession, type Session, type SessionSource } from "./session.ts";
import { WidgetStop } from "./stop.ts";
import { callServer } from "./transport.ts";

const CHECK_EVERY_MS = 1000;
const CHECK_TIMEOUT_MS = 5000;
// One lost request should not cost a person what they were typing.
const MAX_FAILED_CHECKS = 3;
const LEAST_RENEWAL_MS = 1000;
// Well inside the hour, so that a slow clock does not matter.
const MOST_RENEWAL_MS = 20 * 60_000;
const RENEWAL_RETRY_MS = 15_000;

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
    const signal = AbortSignal.any([AbortSignal.timeout(CHECK_TIMEOUT_MS), this.#lifetime]);
    await callServer(this, "session.check", { permission }, signal);
  }

  get token(): string {
    return this.#session.token;
  }

  ended(): void {
    this.#stop(this.#ended());
  }

  doubt(): void {
    // The next check decides.
  }

  async confirmed(): Promise<void> {
    this.#lifetime.throwIfAborted();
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
