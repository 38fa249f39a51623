// Starts a stopped widget again once what stopped it has passed.

import { callUrl, fetchSession, type Session, type SessionSource } from "./session.ts";
import type { StopReason } from "./stop.ts";
import { unwatch, type Watcher, watch } from "./watch.ts";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;

const TEMPORARY_REASONS: StopReason[] = ["session", "unapproved", "unreachable"];

export class AutoRestart {
  /** Counted since the widget was last ready. A host that hands out a dead session must not be asked in a tight loop. */
  #attempts = 0;
  #waiting: AbortController | undefined;

  /** `last` is the session that the widget had, if it got one. */
  schedule(
    reason: StopReason,
    source: SessionSource,
    last: Session | undefined,
    start: (session: Session) => void,
  ): void {
    this.cancel();
    if (!TEMPORARY_REASONS.includes(reason)) return;
    this.#waiting = new AbortController();
    const { signal } = this.#waiting;
    const canReopen = typeof source === "function";

    let timer: number | undefined;
    const tryLater = (): void => {
      if (timer !== undefined) return;
      // The jitter keeps all the pages of a widget from asking at the same moment.
      const delay = Math.min(FIRST_DELAY_MS * 1.5 ** this.#attempts, MAX_DELAY_MS) * (0.5 + Math.random() / 2);
      timer = setTimeout(async () => {
        const thisTimer = timer;
        this.#attempts++;
        const session = document.hidden && !last ? undefined : await fetchSession(source).catch(() => undefined);
        if (timer !== thisTimer) return;
        timer = undefined;
        if (session) start(session);
        else tryLater();
      }, delay);
    };
    const cancelTimer = (): void => {
      clearTimeout(timer);
      timer = undefined;
    };
    signal.addEventListener("abort", cancelTimer);

    // With no session there is nothing to watch, and only the host can tell.
    if (!last) {
      if (canReopen) tryLater();
      return;
    }
    const watcher: Watcher = {
      url: callUrl(last),
      token: last.token,
      onStatus: ({ state }) => (state === "current" || (canReopen && state !== "ended") ? tryLater() : cancelTimer()),
      onOutage: cancelTimer,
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
