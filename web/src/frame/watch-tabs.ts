// Lets one tab hold the watch for all tabs of the host. It passes on no answers: when there is news, each tab asks for itself.
// Web Locks would choose the tab, but a page on plain HTTP has none. So the tab that has asked last holds it.

import { arrayOf, finite, object, oneOf, optional, type Shaped, string } from "../rpc/shape.ts";

const MAX_GUESTS = 200;

const known = object({ token: string, state: optional(string) });
export type WatchedSession = Shaped<typeof known>;

const holding = object({ kind: oneOf("holding"), rank: finite, sessions: arrayOf(known, Infinity) });
const joining = object({ kind: oneOf("joining"), sessions: arrayOf(known, Infinity) });

export interface Tab {
  known(): WatchedSession[];
  /** Starts the held request, for this tab's sessions and those of others. */
  hold(guests: WatchedSession[]): void;
  /** Another tab holds it for this one, and has just heard from the server. */
  follow(): void;
  confirm(): void;
}

const keyOf = ({ token, state }: WatchedSession): string => `${state} ${token}`;

export class SharedWatch {
  readonly #tab: Tab;
  readonly #channel: BroadcastChannel;
  /** Set while this tab holds the watch. The highest rank wins. */
  #rank: number | undefined;
  #highestRank = 0;
  /** The sessions of other tabs that this one watches for them. */
  #guests: WatchedSession[] = [];

  constructor(installation: string, lifetime: AbortSignal, tab: Tab) {
    this.#tab = tab;
    this.#channel = new BroadcastChannel(`widget-watch ${installation}`);
    this.#channel.onmessage = ({ data }) => this.#receive(data);
    addEventListener("pagehide", () => this.release(), { signal: lifetime });
    lifetime.addEventListener("abort", () => {
      this.release();
      this.#channel.close();
    });
  }

  takeOver(): void {
    this.#rank = Math.floor(Math.max(Date.now(), this.#highestRank + 1)) + Math.random();
    this.#guests = [];
    this.#tab.hold([]);
  }

  /** Tells the other tabs whose sessions are watched here. */
  announce(): void {
    if (this.#rank === undefined) return;
    this.#channel.postMessage({ kind: "holding", rank: this.#rank, sessions: [...this.#tab.known(), ...this.#guests] });
  }

  /** Has each other tab ask for itself. */
  release(): void {
    if (this.#rank !== undefined) this.#channel.postMessage("released");
    this.#rank = undefined;
  }

  #receive(message: unknown): void {
    if (message === "released") this.#tab.confirm();
    else if (holding(message)) this.#yieldTo(message.rank, message.sessions);
    else if (joining(message) && this.#rank !== undefined) {
      const added = missingFrom([...this.#tab.known(), ...this.#guests], message.sessions);
      // A tab for which there is no room goes on with a request of its own.
      if (added.length === 0 || this.#guests.length + added.length > MAX_GUESTS) return;
      this.#guests.push(...added);
      this.#tab.hold(this.#guests);
    }
  }

  #yieldTo(rank: number, watched: WatchedSession[]): void {
    this.#highestRank = Math.max(this.#highestRank, rank);
    if (rank < (this.#rank ?? 0)) return;
    const own = this.#tab.known();
    if (missingFrom(watched, own).length > 0) {
      this.#channel.postMessage({ kind: "joining", sessions: own });
    } else {
      this.#rank = undefined;
      this.#tab.follow();
    }
  }
}

function missingFrom(list: WatchedSession[], candidates: WatchedSession[]): WatchedSession[] {
  const present = new Set(list.map(keyOf));
  return candidates.filter((each) => !present.has(keyOf(each)));
}
