// A session in use: whether Caddy confirms it, and its renewal.

import { failure } from "../sdk/wire.ts";
import { callUrl, fetchSession, type Session, type SessionSource } from "./session.ts";
import { WidgetStop } from "./stop.ts";
import { type Caller, callServer } from "./transport.ts";
import { type SessionStatus, unwatch, type Watcher, watch } from "./watch.ts";

const CHECK_TIMEOUT_MS = 5000;
const MIN_RENEWAL_MS = 1000;
// A session lasts an hour. This is short enough that a slow clock does not matter.
const MAX_RENEWAL_MS = 20 * 60_000;
const RENEWAL_RETRY_MS = 15_000;

const UNREACHABLE = "The widget server cannot be reached.";
const STOP_MESSAGES = {
  ended: "The widget was changed or turned off.",
  // The widget still runs. It was replaced or turned off and on, or the user's data was erased.
  reopenable: "The widget's session was ended, so it needs a new one.",
};

export interface LeaseListener {
  /** With no reason, the widget may go on. */
  pause(reason: string | undefined): void;
  outdated(): void;
  stop(why: WidgetStop): void;
}

interface Wait {
  promise: Promise<void>;
  settle(error?: Error): void;
}

export class Lease implements Caller, Watcher {
  readonly url: URL;
  readonly #source: SessionSource;
  readonly #lifetime: AbortSignal;
  readonly #listener: LeaseListener;
  #session: Session;
  #status: SessionStatus | undefined;
  #permissions: readonly string[] = [];
  /** Set while the session is in doubt. */
  #wait: Wait | undefined;
  #end: Error | undefined;
  #renewal: number | undefined;
  #hasToldOutdated = false;

  constructor(source: SessionSource, session: Session, lifetime: AbortSignal, listener: LeaseListener) {
    this.#source = source;
    this.#session = session;
    this.#lifetime = lifetime;
    this.#listener = listener;
    this.url = callUrl(session);
    lifetime.addEventListener("abort", () => this.#releaseIfDone());
    this.recheck();
    this.#renewAfter(renewalDelay(session));
  }

  get session(): Session {
    return this.#session;
  }

  get token(): string {
    return this.#session.token;
  }

  /** What Caddy has confirmed, which need not be what the host's copy of the session says. */
  get permissions(): readonly string[] {
    return this.#permissions;
  }

  get isOutdated(): boolean {
    return this.#status?.state === "outdated";
  }

  async confirmed(): Promise<void> {
    if (this.#end) throw this.#end;
    await this.#wait?.promise;
  }

  async check(permission?: string): Promise<void> {
    const signal = AbortSignal.any([AbortSignal.timeout(CHECK_TIMEOUT_MS), this.#lifetime]);
    await callServer(this, "session.check", { permission }, signal);
  }

  /** Holds calls back until Caddy has answered. A refused token may only have expired, so it is not yet an end. */
  recheck(): void {
    if (this.#end || this.#wait) return;
    this.#wait = newWait();
    watch(this.#session, this);
  }

  onStatus(status: SessionStatus): void {
    const before = this.#status;
    this.#status = status;
    if (status.state === "ended" || status.state === "reopenable") {
      this.#stop(new WidgetStop("unapproved", STOP_MESSAGES[status.state]));
    } else if (status.state !== "expired") {
      this.#permissions = status.permissions ?? [];
      this.#wait?.settle();
      this.#wait = undefined;
      this.#releaseIfDone();
      if (this.#lifetime.aborted) return;
      this.#listener.pause(undefined);
      if (this.isOutdated && !this.#hasToldOutdated) {
        this.#hasToldOutdated = true;
        this.#listener.outdated();
      }
    } else if (!before || typeof this.#source !== "function" || this.#lifetime.aborted) {
      this.#stop(new WidgetStop("session", "The widget's session has expired."));
    } else {
      // This happens after the computer has slept. The same version still runs, so the page is kept.
      this.#pause("The widget's session is being renewed.");
      // A host may hand out the expired session again.
      this.#renewAfter(before.state === "expired" ? RENEWAL_RETRY_MS : 0);
    }
  }

  onOutage(cause: unknown): void {
    if (this.#status) this.#pause(UNREACHABLE);
    else
      this.#stop(
        new WidgetStop("unreachable", `${UNREACHABLE} This page's connect-src must allow ${this.url.origin}.`, cause),
      );
  }

  #pause(reason: string): void {
    this.#wait ??= newWait();
    if (!this.#lifetime.aborted) this.#listener.pause(reason);
  }

  #stop(why: WidgetStop): void {
    this.#end = failure("unavailable", why.message);
    this.#wait?.settle(this.#end);
    this.#wait = undefined;
    unwatch(this);
    this.#listener.stop(why);
  }

  /** Saves may outlive their frame, and wait for an outage to end. */
  #releaseIfDone(): void {
    if (!this.#lifetime.aborted) return;
    clearTimeout(this.#renewal);
    if (!this.#wait) unwatch(this);
  }

  #renewAfter(milliseconds: number): void {
    clearTimeout(this.#renewal);
    if (typeof this.#source !== "function" || this.#lifetime.aborted) return;
    this.#renewal = setTimeout(() => {
      this.#renew().catch((error: unknown) => {
        if (!this.#lifetime.aborted) console.warn("<widget-frame> could not renew its session, and will retry.", error);
        this.#renewAfter(RENEWAL_RETRY_MS);
      });
    }, milliseconds);
  }

  async #renew(): Promise<void> {
    if (this.isOutdated) return;
    const renewed = await fetchSession(this.#source);
    const { user, widget, hash, path } = this.#session;
    if (renewed.user !== user || renewed.widget.id !== widget.id) {
      return this.#stop(new WidgetStop("unapproved", "The session is now for another user or widget."));
    }
    // After an update, the watch says whether this version may finish. Later the update may be taken back.
    if (renewed.hash !== hash || renewed.path !== path) {
      watch(this.#session, this);
      return this.#renewAfter(RENEWAL_RETRY_MS);
    }
    // Only the old token can tell that the widget was turned off and on again meanwhile.
    if (this.#status?.state !== "expired") await this.check();
    if (this.#end || this.#lifetime.aborted) return;
    this.#session = renewed;
    this.#renewAfter(renewalDelay(renewed));
    watch(renewed, this);
  }
}

function newWait(): Wait {
  let settle: Wait["settle"] = () => {};
  const promise = new Promise<void>((resolve, reject) => {
    settle = (error) => (error ? reject(error) : resolve());
  });
  promise.catch(() => {}); // nobody need be waiting
  return { promise, settle };
}

function renewalDelay({ expires }: Session): number {
  const halfLife = (Date.parse(expires) - Date.now()) / 2;
  // A session that seems to have expired already means that this clock is fast.
  return halfLife > 0 ? Math.min(Math.max(halfLife, MIN_RENEWAL_MS), MAX_RENEWAL_MS) : MAX_RENEWAL_MS;
}
