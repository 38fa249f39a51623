// Starts a stopped widget again once what stopped it has passed.

import { callUrl, fetchSession, type Session, type SessionSource } from "./session.ts";
import type { StopReason } from "./stop.ts";
import { unwatch, type Watcher, watch } from "./watch.ts";

const FIRST_DELAY_MS = 500;
const MOST_DELAY_MS = 30_000;

const PASSING: StopReason[] = ["session", "unapproved", "unreachable"];

export class Comeback {
  /** Since the widget was last ready. A host that hands out a dead session must not be asked in a tight loop. */
  #attempts = 0;
  #waiting: AbortController | undefined;

  /** `last` is the session that the widget had, if it got one. */
  expect(
    reason: StopReason,
    source: SessionSource,
    last: Session | undefined,
    start: (session: Session) => void,
  ): void {
    this.cancel();
    if (!PASSING.includes(reason)) return;
    this.#waiting = new AbortController();
    const { signal } = this.#waiting;
    const canReopen = typeof source === "function";

    let timer: number | undefined;
    const tryLater = (): void => {
      // The jitter spreads the pages of a widget that comes back for all at once.
      const delay = Math.min(FIRST_DELAY_MS * 1.5 ** this.#attempts, MOST_DELAY_MS) * (0.5 + Math.random() / 2);
      timer ??= setTimeout(async () => {
        this.#attempts++;
        const session = document.hidden && !last ? undefined : await fetchSession(source).catch(() => undefined);
        if (signal.aborted || timer === undefined) return;
        timer = undefined;
        if (session) start(session);
        else tryLater();
      }, delay);
    };
    const giveUp = (): void => {
      clearTimeout(timer);
      timer = undefined;
    };
    signal.addEventListener("abort", giveUp);

    // With no session there is nothing to watch, and only the host can tell.
    if (!last) {
      if (canReopen) tryLater();
      return;
    }
    const watcher: Watcher = {
      url: callUrl(last),
      token: last.token,
      hear: ({ state }) => (state === "current" || (canReopen && state !== "ended") ? tryLater() : giveUp()),
      hearOutage: giveUp,
    };
    watch(last, watcher);
    signal.addEventListener("abort", () => unwatch(watcher));
  }

  cancel(): void {
    this.#waiting?.abort();
  }

  succeeded(): void {
    this.#attempts = 0;
  }
}
