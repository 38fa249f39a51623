// The one request on which a page hears what becomes of its sessions. Caddy answers it when there is news.

import { arrayOf, object, oneOf, optional, type Shaped, string } from "../rpc/shape.ts";
import type { Session } from "./session.ts";
import { SharedWatch, type WatchedSession } from "./watch-tabs.ts";

// Half of Caddy's limit, which leaves room for other tabs.
const MAX_SESSIONS = 200;
const ANSWER_TIMEOUT_MS = 6000;
// Caddy sends a space every 20 seconds.
const MAX_SILENCE_MS = 24_000;
const MIN_HOLD_MS = 1000;
const FIRST_RETRY_MS = 200;
const MAX_RETRY_MS = 5000;
// After some minutes, the server may be gone for good.
const LONG_OUTAGE_FAILURES = 60;
const LONG_OUTAGE_RETRY_MS = 30_000;

const status = object({
  state: oneOf("current", "outdated", "ended", "reopenable", "expired"),
  permissions: optional(arrayOf(string, Infinity)),
});
const answer = object({ result: object({ sessions: arrayOf(status, Infinity) }) });
export type SessionStatus = Shaped<typeof status>;

export interface Watcher {
  readonly url: URL;
  readonly token: string;
  /** Called with each answer, whether or not the state has changed. */
  onStatus(status: SessionStatus): void;
  /** Called with each failure to get an answer. */
  onOutage(cause: unknown): void;
}

const watches = new Set<Watch>();

/** Has Caddy confirm a session now, and tell of each change until `unwatch`. */
export function watch(session: Session, watcher: Watcher): void {
  // One request serves an installation, though each publisher has an origin.
  const installation = session.installation ?? watcher.url.href;
  const fits = (each: Watch): boolean => each.installation === installation && each.states.size < MAX_SESSIONS;
  const all = [...watches];
  const chosen =
    all.find(({ states }) => states.has(watcher)) ?? all.find(fits) ?? new Watch(installation, watcher.url);
  watches.add(chosen);
  chosen.states.set(watcher, undefined);
  chosen.confirm();
}

export function unwatch(watcher: Watcher): void {
  for (const each of watches) {
    if (!each.states.delete(watcher) || each.states.size > 0) continue;
    watches.delete(each);
    each.close();
  }
}

class Watch {
  readonly installation: string;
  readonly states = new Map<Watcher, SessionStatus["state"] | undefined>();
  readonly #lifetime = new AbortController();
  readonly #shared: SharedWatch | undefined;
  #held: AbortController | undefined;
  /** When to ask again: after a failure, or after silence. */
  #timer: number | undefined;
  #isQueued = false;
  /** The numbers of the latest confirmation, and of the latest that was answered. */
  #asked = 0;
  #answered = 0;
  #failures = 0;
  /** Counts all failures. A publisher's origin goes with its last widget, so the next try is at another's. */
  #urlTurn = 0;

  constructor(installation: string, url: URL) {
    this.installation = installation;
    const { signal } = this.#lifetime;
    for (const event of ["online", "offline"]) addEventListener(event, () => this.confirm(), { signal });
    document.addEventListener("visibilitychange", () => this.#failures > 0 && this.confirm(), { signal });
    addEventListener("pageshow", ({ persisted }) => persisted && this.confirm(), { signal });
    // Without TLS, all of a browser's tabs have six connections to a server between them.
    if (url.protocol === "http:") {
      const hold = (guests: WatchedSession[]): void => void this.#hold(guests);
      const follow = (): void => {
        this.#held?.abort();
        this.#confirmAfter(this.#failures > 0 ? 0 : MAX_SILENCE_MS);
      };
      this.#shared = new SharedWatch(installation, signal, {
        known: () => this.#known(),
        hold,
        follow,
        confirm: () => this.confirm(),
      });
    }
  }

  /** Asks in a way that Caddy answers at once. All that ask in one tick share the request. */
  confirm(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    queueMicrotask(async () => {
      this.#isQueued = false;
      if (this.#lifetime.signal.aborted) return;
      const turn = ++this.#asked;
      const watchers = [...this.states.keys()];
      const asked = watchers.map(({ token }) => ({ token }));
      try {
        await this.#ask(watchers, asked, AbortSignal.timeout(ANSWER_TIMEOUT_MS));
        this.#failures = 0;
        this.#answered = Math.max(this.#answered, turn);
        if (turn === this.#asked) this.#holdAnew();
      } catch (error) {
        if (turn > this.#answered) this.#failed(error);
      }
    });
  }

  close(): void {
    this.#lifetime.abort();
    this.#held?.abort();
    clearTimeout(this.#timer);
  }

  #confirmAfter(milliseconds: number): void {
    clearTimeout(this.#timer);
    if (!this.#lifetime.signal.aborted) this.#timer = setTimeout(() => this.confirm(), milliseconds);
  }

  #failed(cause: unknown): void {
    this.#held?.abort();
    this.#shared?.release();
    this.#urlTurn++;
    // One lost request is no outage. The jitter spreads the pages of a server that comes back.
    const isOutage = this.#failures++ > 0 || (cause as Error | undefined)?.name === "TimeoutError";
    const usual = Math.min(FIRST_RETRY_MS * this.#failures, MAX_RETRY_MS);
    this.#confirmAfter(
      (this.#failures > LONG_OUTAGE_FAILURES ? LONG_OUTAGE_RETRY_MS : usual) * (0.5 + Math.random() / 2),
    );
    if (isOutage) for (const watcher of [...this.states.keys()]) watcher.onOutage(cause);
  }

  /** Caddy would answer at once about a token that has expired or is yet to be confirmed, so those are left out. */
  #live(): Watcher[] {
    return [...this.states].filter(([, state]) => state && state !== "expired").map(([watcher]) => watcher);
  }

  #known(): WatchedSession[] {
    return this.#live().map((watcher) => ({ token: watcher.token, state: this.states.get(watcher) }));
  }

  #holdAnew(): void {
    if (this.#lifetime.signal.aborted) return;
    if (this.#live().length === 0) {
      this.#held?.abort();
      clearTimeout(this.#timer);
    } else if (this.#shared) this.#shared.takeOver();
    else void this.#hold([]);
  }

  async #hold(guests: WatchedSession[]): Promise<void> {
    this.#held?.abort();
    const held = new AbortController();
    this.#held = held;
    const started = performance.now();
    // A proxy that buffers holds the spaces back. The confirmation that follows the silence then succeeds.
    const alive = (): void => {
      this.#confirmAfter(MAX_SILENCE_MS);
      this.#shared?.announce();
    };
    alive();
    const isNews = await this.#ask(this.#live(), [...this.#known(), ...guests], held.signal, alive).catch(
      () => undefined,
    );
    if (held.signal.aborted) return;
    this.#shared?.release();
    // A server that is stopping, nodes that disagree, or a proxy that cuts every held request must not cause a tight loop.
    const early = MIN_HOLD_MS - (performance.now() - started);
    if (isNews && early <= 0) this.#holdAnew();
    else this.#confirmAfter(early);
  }

  /** Tells the watchers, whose sessions come first in `sessions`. Returns whether it was news to any. */
  async #ask(
    watchers: Watcher[],
    sessions: WatchedSession[],
    signal: AbortSignal,
    onBytes?: () => void,
  ): Promise<boolean> {
    const urls = [...new Set([...this.states.keys()].map(({ url }) => url.href))];
    const response = await fetch(urls[this.#urlTurn % urls.length] as string, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "session.watch", params: { sessions } }),
      credentials: "omit",
      redirect: "error",
      signal,
    });
    let text = "";
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
      text += piece.value;
      if (!text.trim()) onBytes?.();
    }
    const parsed: unknown = response.ok ? JSON.parse(text) : undefined;
    if (!answer(parsed)) throw new Error(`The widget server answered ${response.status}: ${text.trim().slice(0, 300)}`);

    let isNews = false;
    for (const [index, watcher] of watchers.entries()) {
      const heard = parsed.result.sessions[index];
      // It may have left, or renewed its token, while the answer was on its way.
      if (!heard || !this.states.has(watcher) || watcher.token !== sessions[index]?.token) continue;
      isNews ||= this.states.get(watcher) !== heard.state;
      this.states.set(watcher, heard.state);
      watcher.onStatus(heard);
    }
    return isNews;
  }
}
