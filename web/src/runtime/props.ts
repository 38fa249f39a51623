// The props that the page sees.

import { call } from "../protocol/calls.ts";
import { decode } from "../protocol/decode.ts";
import type { AnyFunction } from "../protocol/encode.ts";
import type { Path, PropsChange } from "../protocol/messages.ts";
import type { Channel } from "../rpc/channel.ts";

export class PropsStore {
  current: Readonly<Record<string, unknown>> = Object.freeze({});
  readonly #values = new Map<string, unknown>();
  readonly #onChange: () => void;
  #published = false;
  #revealed = false;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** A prop that does not decode counts as absent. */
  apply({ set, del }: PropsChange, channel: Channel, onError: (error: unknown) => void): void {
    for (const key of del) this.#values.delete(key);
    for (const [key, wire] of Object.entries(set)) {
      const proxy =
        (path: Path): AnyFunction =>
        (...args) =>
          call(channel, { scope: "props", path: [key, ...path] }, args);
      try {
        this.#values.set(key, decode(wire, { proxy }));
      } catch (error) {
        this.#values.delete(key);
        onError(error);
      }
    }
    if (this.#revealed) this.reveal();
    else if (this.#published) this.publish();
  }

  /** Lets the page read the props, now and after each change, without telling it. */
  publish(): void {
    this.#published = true;
    this.current = Object.freeze(Object.fromEntries(this.#values));
  }

  /** Publishes the props and tells the page, now and after each change. */
  reveal(): void {
    this.#revealed = true;
    this.publish();
    this.#onChange();
  }
}
