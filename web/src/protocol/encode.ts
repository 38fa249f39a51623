// Turns a value into its wire form: a snapshot, with functions and signals taken out.

import { RemoteComponentError } from "./errors.ts";
import { type Encoded, path as isPath, MAX_FUNCTIONS, MAX_PATH_LENGTH, MAX_SIGNALS, type Path } from "./messages.ts";

export type AnyFunction = (...args: unknown[]) => unknown;

export interface Encoding {
  wire: Encoded;
  /** By the JSON of each path, `base` included. A call is looked up here, and never walks the sender's objects. */
  functions: Map<string, AnyFunction>;
  /** In the order of `wire.s`. */
  signals: AbortSignal[];
}

/** Props may hold functions, arguments may hold signals, and a result holds neither. */
type Role = "props" | "arguments" | "result";

const MAX_DEPTH = 256;

/** These can be cloned within a page, but a message that holds one never arrives on another site. */
const BOUND_TO_PROCESS = ["SharedArrayBuffer", "WebAssembly.Module"];

export const typeTag = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

/** Throws a `data` error that names the path, from `base`, of the first thing that cannot cross. */
export function encode(root: unknown, role: Role, base: Path = []): Encoding {
  const encoding: Encoding = { wire: {}, functions: new Map(), signals: [] };
  const { wire } = encoding;
  const copies = new Map<unknown, unknown>();
  const path = [...base];
  let collectionDepth = 0;

  function refuse(what: string, remedy = "pass plain data instead"): never {
    const message = `${[role, ...path].join(".")} is ${what}, which cannot be sent; ${remedy}.`;
    throw new RemoteComponentError("data", message, { path: [...path] });
  }

  function takeOut(list: "f" | "s", limit: number, what: string): null {
    if (collectionDepth > 0) refuse(`${what} in a Map or Set`, "put it in an object or array");
    if (!isPath(path)) {
      refuse(`${what} under a prototype key or over ${MAX_PATH_LENGTH} levels deep`, "rename or move it");
    }
    wire[list] ??= [];
    if (wire[list].push(path.slice(base.length)) > limit) refuse(`${what} past the limit of ${limit}`, "pass fewer");
    return null;
  }

  function copyAt(step: string | number, value: unknown): unknown {
    if (path.push(step) > MAX_DEPTH) refuse(`over ${MAX_DEPTH} levels deep`, "flatten it");
    const copied = copy(value);
    path.pop();
    return copied;
  }

  function copy(value: unknown): unknown {
    if (typeof value === "function") {
      if (role !== "props") refuse("a function");
      encoding.functions.set(JSON.stringify(path), value as AnyFunction);
      return takeOut("f", MAX_FUNCTIONS, "a function");
    }
    if (typeof value === "symbol") refuse("a symbol");
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof AbortSignal && role === "arguments") {
      encoding.signals.push(value);
      return takeOut("s", MAX_SIGNALS, "an AbortSignal");
    }
    if (copies.has(value)) return copies.get(value);
    if (value instanceof Map || value instanceof Set) return copyCollection(value);
    return Array.isArray(value) || typeTag(value) === "Object" ? copyProperties(value) : copyBuiltIn(value);
  }

  function copyProperties(value: object): object {
    const isArray = Array.isArray(value);
    const target = isArray ? new Array(value.length) : {};
    copies.set(value, target);
    for (const [key, item] of Object.entries(value)) {
      const copied = copyAt(isArray && /^(0|[1-9]\d*)$/.test(key) ? Number(key) : key, item);
      // Assigning to "__proto__" would set the prototype instead.
      Object.defineProperty(target, key, { value: copied, enumerable: true, writable: true, configurable: true });
    }
    return target;
  }

  function copyCollection(value: Map<unknown, unknown> | Set<unknown>): object {
    const target = value instanceof Map ? new Map() : new Set();
    copies.set(value, target);
    collectionDepth++;
    for (const [index, [key, item]] of [...value.entries()].entries()) {
      if (target instanceof Map) target.set(copyAt(index, key), copyAt(index, item));
      else target.add(copyAt(index, item));
    }
    collectionDepth--;
    return target;
  }

  function copyBuiltIn(value: object): object {
    const tag = typeTag(value);
    if (BOUND_TO_PROCESS.includes(tag)) refuse(`a ${tag}`);
    try {
      // A Blob cannot change, and keeping it lets an unchanged prop be recognized.
      const copied = value instanceof Blob ? value : structuredClone(value);
      copies.set(value, copied);
      return copied;
    } catch {
      return refuse(value instanceof Node ? "a DOM node" : `of type ${tag}`);
    }
  }

  try {
    wire.v = copy(root);
  } catch (error) {
    if (error instanceof RemoteComponentError) throw error;
    refuse("an object with a getter that throws");
  }
  return encoding;
}
