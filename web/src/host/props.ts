// The props as the remote knows them, and the functions that it may call.

import type { FunctionRef } from "../protocol/calls.ts";
import { type AnyFunction, encode } from "../protocol/encode.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import type { Encoded, PropsChange } from "../protocol/messages.ts";
import { sameValue } from "./same-value.ts";

export type Props = Readonly<Record<string, unknown>>;

export class SharedProps {
  #encoded = new Map<string, Encoded>();
  #functions = new Map<string, AnyFunction>();
  #refusals = new Set<string>();

  get all(): Record<string, Encoded> {
    return Object.fromEntries(this.#encoded);
  }

  find({ scope, path }: FunctionRef): AnyFunction | undefined {
    return scope === "props" ? this.#functions.get(JSON.stringify(path)) : undefined;
  }

  /**
   * A prop that cannot be encoded counts as absent, with all the functions in it. Its error is returned only
   * when it is new, or a host that renders again after each error would never stop.
   */
  replace(props: Props): { change: PropsChange | undefined; errors: RemoteComponentError[] } {
    const previous = this.#encoded;
    const errors: RemoteComponentError[] = [];
    this.#encoded = new Map();
    this.#functions = new Map();
    for (const [key, value] of Object.entries(props)) {
      try {
        this.#add(key, value);
      } catch (error) {
        if (!(error instanceof RemoteComponentError)) throw error;
        errors.push(error);
      }
    }
    const set = [...this.#encoded].filter(([key, wire]) => !sameValue(previous.get(key), wire));
    const del = [...previous.keys()].filter((key) => !this.#encoded.has(key));
    const change = set.length + del.length > 0 ? { set: Object.fromEntries(set), del } : undefined;
    const newErrors = errors.filter(({ message }) => !this.#refusals.has(message));
    this.#refusals = new Set(errors.map(({ message }) => message));
    return { change, errors: newErrors };
  }

  #add(key: string, value: unknown): void {
    const { wire, functions } = encode(value, "props", [key]);
    this.#encoded.set(key, wire);
    for (const [path, target] of functions) this.#functions.set(path, target);
  }
}
