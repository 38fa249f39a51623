// What the widget has stored for the user, read through the broker as the widget reads it.

import { reasonOf } from "../common/reason.ts";
import { el, fill, literal } from "../console/dom.ts";
import type { Session } from "../frame/session.ts";
import { MAX_BATCH_CALLS } from "../frame/storage-batch.ts";
import { byId } from "./page.ts";
import { cut, preview } from "./preview.ts";

const MAX_KEYS_SHOWN = 200;
const MAX_VALUE_LENGTH = 200;
const MIN_MS_BETWEEN_READS = 200;

export class StorageView {
  readonly #list = byId("storage");
  readonly #restart: () => void;
  #session: Session | undefined;
  #keys: string[] = [];
  #isReading = false;
  #isStale = false;

  /** A widget keeps what it has read, so it is restarted when something is deleted. */
  constructor(restart: () => void) {
    this.#restart = restart;
    byId("clear-storage").onclick = () => this.#delete(this.#keys);
  }

  show(session: Session): void {
    this.#session = session;
    void this.refresh();
  }

  async refresh(): Promise<void> {
    this.#isStale = true;
    if (this.#isReading) return;
    this.#isReading = true;
    while (this.#isStale) {
      this.#isStale = false;
      await this.#draw().catch(this.#fail);
      await new Promise((resolve) => setTimeout(resolve, MIN_MS_BETWEEN_READS));
    }
    this.#isReading = false;
  }

  async #draw(): Promise<void> {
    const entries = await this.#entries();
    const rows = entries.slice(0, MAX_KEYS_SHOWN).map(([key, value]) => {
      const text = preview(value);
      const remove = el("button", { type: "button", class: "button quiet", "aria-label": `Delete ${key}` }, "Delete");
      remove.onclick = () => this.#delete([key]);
      return el(
        "li",
        {},
        literal(key),
        el("code", { class: "line", title: text }, cut(text, MAX_VALUE_LENGTH)),
        remove,
      );
    });
    this.#keys = entries.map(([key]) => key);
    const more = entries.length - rows.length;
    const hadFocus = this.#list.contains(document.activeElement);
    fill(this.#list, rows, more > 0 && el("li", { class: "hint" }, `and ${more} more`));
    if (hadFocus) byId("storage-label").focus();
  }

  async #entries(): Promise<[string, unknown][]> {
    if (!this.#session?.widget.permissions.includes("storage")) return [];
    return (await this.#call<{ entries: [string, unknown][] }>("storage.entries", {})).entries;
  }

  async #delete(keys: string[]): Promise<void> {
    try {
      for (let start = 0; start < keys.length; start += MAX_BATCH_CALLS) {
        await this.#deleteBatch(keys.slice(start, start + MAX_BATCH_CALLS));
      }
      this.#restart();
    } catch (error) {
      this.#fail(error);
    }
  }

  async #deleteBatch(keys: string[]): Promise<void> {
    const writes = keys.map((key, index) => ({ number: index + 1, method: "storage.delete", params: { key } }));
    await this.#call("storage.batch", { writer: crypto.randomUUID(), writes });
  }

  readonly #fail = (error: unknown): void =>
    fill(this.#list, el("li", { class: "danger" }, `Storage has failed: ${reasonOf(error)}`));

  async #call<Result>(method: string, params: object): Promise<Result> {
    const response = await fetch(this.#session?.call_url ?? "", {
      method: "POST",
      headers: { Authorization: `Bearer ${this.#session?.token}`, "Content-Type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    const { result, error } = await response.json();
    if (error) throw new Error(error.message ?? error);
    return result;
  }
}
