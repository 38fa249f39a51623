// A frame's storage calls, which take effect in the order that they were made, and outlive the frame.

import { failure } from "../sdk/wire.ts";
import { Entry, firstBatch, lastBatch, MAX_BATCH_BYTES, MAX_BATCH_CALLS, type Request } from "./storage-batch.ts";
import { type Outcome, StorageSender } from "./storage-sender.ts";
import type { Caller } from "./transport.ts";

const MAX_CONFLICTS = 100;

interface Update {
  key: string;
  /** Runs the widget's function. */
  change(value: unknown): Promise<unknown>;
  conflicts: number;
}

class Call {
  /** An update has one only while its new value is on the way. */
  entry: Entry | undefined;
  readonly update: Update | undefined;
  isSettled = false;
  settle!: (outcome: Outcome) => void;
  readonly answer = new Promise((resolve, reject) => {
    this.settle = (outcome) => {
      this.isSettled = true;
      (outcome instanceof Error ? reject : resolve)(outcome);
    };
  });

  constructor(what: Entry | Update) {
    if (what instanceof Entry) this.entry = what;
    else this.update = what;
  }
}

export class StorageQueue {
  /** The queues that have unanswered calls. */
  static readonly #busy = new Set<StorageQueue>();

  readonly #space: string;
  readonly #lifetime: AbortSignal;
  readonly #sender: StorageSender;
  readonly #stored: (keys: string[]) => void;
  #calls: Call[] = [];

  /** `space` names the widget and the user. `stored` hears which keys each batch has written. */
  constructor(space: string, caller: Caller, lifetime: AbortSignal, stored: (keys: string[]) => void) {
    this.#space = space;
    this.#lifetime = lifetime;
    this.#sender = new StorageSender(caller);
    this.#stored = stored;
  }

  /** If this starts a batch, the batch waits for `gathered`. */
  call(request: Request, gathered: () => Promise<void>): Promise<unknown> {
    return this.#add(new Call(new Entry(request)), gathered);
  }

  update(key: string, change: Update["change"], gathered: () => Promise<void>): Promise<unknown> {
    return this.#add(new Call({ key, change, conflicts: 0 }), gathered);
  }

  #add(call: Call, gathered: () => Promise<void>): Promise<unknown> {
    this.#calls.push(call);
    if (!StorageQueue.#busy.has(this)) void this.#drain(gathered);
    return call.answer;
  }

  async #drain(gathered: () => Promise<void>): Promise<void> {
    // A widget that is reloaded must read what it saved just before.
    const earlier = [...StorageQueue.#busy].filter((other) => other.#lifetime.aborted && other.#space === this.#space);
    StorageQueue.#busy.add(this);
    addEventListener("pagehide", this.#sendOnLeaving);
    await Promise.allSettled([gathered(), ...earlier.map((other) => other.#calls.at(-1)?.answer)]);

    while (this.#dropSettled()) {
      const first = this.#calls.slice(0, MAX_BATCH_CALLS);
      const end = first.findIndex((call) => !call.update !== !first[0]?.update);
      const alike = end < 0 ? first : first.slice(0, end);
      await (alike[0]?.update ? this.#sendUpdates(alike) : this.#sendFirst(alike));
    }
    removeEventListener("pagehide", this.#sendOnLeaving);
    StorageQueue.#busy.delete(this);
  }

  /** Returns whether any calls are left. */
  #dropSettled(): boolean {
    this.#calls = this.#calls.filter(({ isSettled }) => !isSettled);
    return this.#calls.length > 0;
  }

  async #sendFirst(calls: Call[]): Promise<void> {
    const outcomes = await this.#send(firstBatch(entriesOf(calls)));
    for (const call of calls) {
      const outcome = call.entry && outcomes.get(call.entry);
      if (outcome) call.settle(outcome);
    }
  }

  /** Reads, has the widget make the new values, and writes them if nobody else has meanwhile. */
  async #sendUpdates(calls: Call[]): Promise<void> {
    const keys = new Set(calls.map(({ update }) => update?.key));
    const reads = [...keys].map((key) => new Entry({ method: "storage.get", params: { key, withVersion: true } }));
    const found = await this.#send(firstBatch(reads));
    await prepareUpdates(calls, new Map([...found].map(([{ request }, outcome]) => [request.params.key, outcome])));

    const prepared = calls.filter(({ entry, isSettled }) => entry && !isSettled);
    if (prepared.length === 0) return;
    const outcomes = await this.#send(entriesOf(prepared));
    for (const call of prepared) {
      const { entry, update } = call;
      const outcome = entry && outcomes.get(entry);
      call.entry = undefined;
      if (!(outcome instanceof Error)) call.settle({ value: entry?.request.params.value });
      else if (outcome.name !== "conflict") call.settle(outcome);
      else if (call === prepared[0] && update && ++update.conflicts === MAX_CONFLICTS) {
        const message = `Others changed this key ${MAX_CONFLICTS} times during one update; write it less often.`;
        call.settle(failure("limit_exceeded", message, { limit: MAX_CONFLICTS }));
      }
    }
  }

  /** If the whole batch fails, that is the outcome of each entry. */
  async #send(batch: Entry[]): Promise<Map<Entry, Outcome>> {
    const outcomes = await this.#sender
      .send(batch)
      .catch((error: Error) => new Map<Entry, Outcome>(batch.map((entry) => [entry, error])));
    const written = batch.filter((entry) => entry.isWrite && !(outcomes.get(entry) instanceof Error));
    if (written.length > 0) this.#stored([...new Set(written.map(({ request }) => String(request.params.key)))]);
    return outcomes;
  }

  /** This sends those under way again, since the browser cancels their request. */
  readonly #sendOnLeaving = (): void => {
    this.#dropSettled();
    const writes = entriesOf(this.#calls).filter(({ isWrite }) => isWrite);
    this.#sender.number(writes);
    const batch = lastBatch(writes);
    if (batch.length > 0) this.#sender.sendOnLeaving(batch);

    // The page may come back from the browser's cache. What these writes have overtaken cannot keep its order then.
    const isPlainWrite = ({ entry, update }: Call): boolean => !update && entry?.isWrite === true;
    for (const call of this.#calls.slice(0, this.#calls.map(isPlainWrite).lastIndexOf(true) + 1)) {
      if (!isPlainWrite(call)) call.settle(failure("unavailable", "The page was left before this call was answered."));
    }
  };
}

/** Gives the first updates their entries. Each builds on those before it. */
async function prepareUpdates(calls: Call[], current: Map<unknown, Outcome>): Promise<void> {
  let bytes = 0;
  for (const call of calls) {
    const { update } = call;
    const read = current.get(update?.key);
    if (!update || !read || call.isSettled) return;
    try {
      if (read instanceof Error) throw read;
      const value = await update.change(read.value);
      const entry = new Entry({ method: "storage.set", params: { key: update.key, value, ifVersion: read.version } });
      if (bytes > 0 && bytes + entry.bytes > MAX_BATCH_BYTES) return;
      bytes += entry.bytes;
      call.entry = entry;
      current.set(update.key, { ...read, value });
    } catch (error) {
      // It may have failed on a value that will not be stored, so it gets another turn after those.
      if (bytes > 0) return;
      call.settle(error as Error);
    }
  }
}

function entriesOf(calls: Call[]): Entry[] {
  return calls.flatMap(({ entry }) => entry ?? []);
}
