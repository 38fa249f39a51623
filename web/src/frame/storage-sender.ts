// Gets a batch of storage calls to Caddy, through any outage, so that each write is made once.

import { arrayOf, isObject, object } from "../rpc/shape.ts";
import { failure } from "../sdk/wire.ts";
import type { Entry } from "./storage-batch.ts";
import { type Caller, callServer, refusalIn, TransientError } from "./transport.ts";

// Five minutes of pauses. Time that is spent waiting for the session to be confirmed does not count.
const MAX_TRIES = 64;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;
// It doubles with each try, so that a large value gets through a slow link.
const FIRST_TIMEOUT_MS = 15_000;
const MAX_TIMEOUT_MS = 300_000;
const MAX_AGE_MS = 2 ** 32 - 1;

export type Outcome = Record<string, unknown> | Error;

const outcomes = arrayOf(isObject, Infinity);
const batchAnswer = object({ writes: outcomes, reads: outcomes });

export class StorageSender {
  readonly #caller: Caller;
  readonly #writer = crypto.getRandomValues(new BigUint64Array(2)).reduce((name, part) => name + part.toString(36), "");
  #lastNumber = 0;

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  /** Every write gets an outcome. If the answer would be large, only the first reads do. */
  async send(batch: Entry[]): Promise<Map<Entry, Outcome>> {
    const writes = batch.filter(({ isWrite }) => isWrite);
    const reads = batch.filter(({ isWrite }) => !isWrite);
    const answer = await this.#deliver(writes, reads);
    if (!batchAnswer(answer) || answer.writes.length !== writes.length || (reads.length > 0 && !answer.reads[0])) {
      throw failure("internal", "The widget server's answer is malformed; ask its operator to look.");
    }
    const given = [...answer.writes, ...answer.reads];
    const answered = [...writes, ...reads].slice(0, given.length);
    return new Map(answered.map((entry, index) => [entry, outcomeOf(given[index])]));
  }

  /** The request outlives the page, and its answer is not read. */
  sendOnLeaving(writes: Entry[]): void {
    const params = this.#params(writes, []);
    callServer(this.#caller, "storage.batch", params, AbortSignal.timeout(MAX_TIMEOUT_MS), true).catch(() => {});
  }

  /** Numbers writes in this order. Caddy skips one whose number is below any that it has seen. */
  number(writes: Entry[]): void {
    for (const write of writes) write.number ??= ++this.#lastNumber;
  }

  async #deliver(writes: Entry[], reads: Entry[]): Promise<unknown> {
    for (let tries = 1; ; tries++) {
      // The page also gives up sessions that Caddy still accepts, as when another user signs in. Those get a last try.
      const hasEnded = await this.#caller.confirmed().then(
        () => false,
        () => true,
      );
      const timeout = AbortSignal.timeout(Math.min(FIRST_TIMEOUT_MS * 2 ** (tries - 1), MAX_TIMEOUT_MS));
      try {
        return await callServer(this.#caller, "storage.batch", this.#params(writes, reads), timeout);
      } catch (error) {
        if (!(error instanceof TransientError) || hasEnded || tries === MAX_TRIES) throw error;
      }
      const pause = Math.min(FIRST_PAUSE_MS * 2 ** (tries - 1), MAX_PAUSE_MS);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  #params(writes: Entry[], reads: Entry[]): object {
    const now = Date.now();
    const firstSentAt = writes[0]?.sentAt;
    this.number(writes);
    for (const write of writes) write.sentAt ??= now;
    return {
      writer: this.#writer,
      ageMs: firstSentAt && Math.min(Math.max(now - firstSentAt, 1), MAX_AGE_MS),
      writes: writes.map(({ number, request }) => ({ number, ...request })),
      reads: reads.map(({ request }) => request),
    };
  }
}

function outcomeOf(answer: Record<string, unknown> = {}): Outcome {
  return refusalIn(answer) ?? (isObject(answer.result) ? answer.result : {});
}
