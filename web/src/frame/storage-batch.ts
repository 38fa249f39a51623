// Which of a frame's storage calls may travel together. Caddy makes a batch's writes, and then its reads.

import { jsonBytes } from "./method.ts";

export const MAX_BATCH_CALLS = 1000;
// Below the 1 MiB that proxies often allow a body. A larger call goes alone.
export const MAX_BATCH_BYTES = 512 * 1024;
// A browser sends 64 KiB for a page that is gone: https://fetch.spec.whatwg.org/#http-network-or-cache-fetch
const MAX_KEEPALIVE_BYTES = 64 * 1024 - 256;
const NUMBER_BYTES = '"number":9007199254740991,,'.length;

export interface Request {
  method: string;
  params: { key?: unknown; prefix?: unknown; value?: unknown; ifVersion?: unknown; withVersion?: boolean };
}

/** A request as it waits and is sent. */
export class Entry {
  readonly request: Request;
  readonly bytes: number;
  /** A write gets these when it is first sent, and keeps them, so that Caddy makes it once. */
  number: number | undefined;
  sentAt: number | undefined;

  constructor(request: Request) {
    this.request = request;
    this.bytes = jsonBytes(request) + NUMBER_BYTES;
  }

  get isWrite(): boolean {
    return this.request.method === "storage.set" || this.request.method === "storage.delete";
  }
}

/** Returns the first entries, up to a limit, or to a write that one of the reads before it must not see. */
export function firstBatch(entries: Entry[]): Entry[] {
  const keys = new Set<unknown>();
  const prefixes = new Set<unknown>();
  const wasRead = (key: unknown): boolean =>
    keys.has(key) ||
    (typeof key === "string" && [...prefixes].some((prefix) => typeof prefix === "string" && key.startsWith(prefix)));

  const batch = firstThatFit(entries, MAX_BATCH_BYTES);
  for (const [index, { isWrite, request }] of batch.entries()) {
    const { key, prefix } = request.params;
    if (isWrite && wasRead(key)) return batch.slice(0, index);
    if (request.method === "storage.get") keys.add(key);
    else if (!isWrite) prefixes.add(prefix ?? "");
  }
  return batch.length > 0 ? batch : entries.slice(0, 1);
}

/** Returns as many writes as a page that is being left can send. If need be, it drops those that are overwritten. */
export function lastBatch(writes: Entry[]): Entry[] {
  const all = firstThatFit(writes, MAX_KEEPALIVE_BYTES);
  if (all.length === writes.length) return all;
  const isPlain = ({ request }: Entry): boolean => request.params.ifVersion === undefined;
  const latest = new Map(writes.filter(isPlain).map((write) => [write.request.params.key, write]));
  const needed = writes.filter((write) => !isPlain(write) || latest.get(write.request.params.key) === write);
  const fewer = firstThatFit(needed, MAX_KEEPALIVE_BYTES);
  return fewer.length === needed.length ? fewer : all;
}

function firstThatFit(entries: Entry[], room: number): Entry[] {
  const first = entries.slice(0, MAX_BATCH_CALLS);
  let bytes = 0;
  const end = first.findIndex((entry) => {
    bytes += entry.bytes;
    return bytes > room;
  });
  return end < 0 ? first : first.slice(0, end);
}
