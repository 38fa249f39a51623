// JSON-RPC 2.0 over a MessagePort, with a peer that is not trusted. Every request gets an answer.

import { anything, integer, isObject, object, type Shape, type Shaped, string } from "./shape.ts";

const errorObject = object({ code: integer, message: string, data: anything });
export type ErrorObject = Shaped<typeof errorObject>;

/** The failures that the channel itself detects. */
export type Fault = "unknown-method" | "invalid-params" | "duplicate-id" | "busy" | "closed" | "cancelled";

/** What differs between the protocols that run on a channel. */
export interface Dialect {
  /** How many of the peer's requests are served at once. */
  maxInFlight: number;
  /** Default: an integer. */
  isRequestId?: Shape<number | string>;
  /** The answer to a malformed request. Default: it is dropped. */
  refusalOf?(message: Record<string, unknown>): ErrorObject | undefined;
  /** The notification, with `{requestId}`, by which either side gives up on its request. */
  cancelMethod: string;
  fault(kind: Fault, message: string): Error;
  /** The result must survive structured cloning. */
  encodeError(thrown: unknown): ErrorObject;
  /** Returns undefined for an error that the protocol does not accept. */
  decodeError(error: ErrorObject): Error | undefined;
}

export interface Handler {
  accepts: Shape<unknown>;
  run(params: unknown, signal: AbortSignal): unknown;
}

/** Handlers by name, or a function that finds one. */
type Table = Record<string, Handler> | ((method: string) => Handler | undefined);

export interface Handlers {
  requests?: Table;
  notifications?: Table;
}

/** A method named "constructor" finds nothing. */
function find(method: string, table: Table = {}): Handler | undefined {
  return typeof table === "function" ? table(method) : Object.hasOwn(table, method) ? table[method] : undefined;
}

/** Pairs a method with the shape of its params, so that it never sees any other. */
export function handler<P>(accepts: Shape<P>, run: (params: P, signal: AbortSignal) => unknown): Handler {
  return { accepts, run };
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

const INVALID_REQUEST = -32600;
const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;

export class Channel {
  readonly #port: MessagePort;
  readonly #dialect: Dialect;
  readonly #handlers: Handlers;
  readonly #pending = new Map<number, Pending>();
  readonly #serving = new Map<number | string, AbortController>();
  readonly #lifetime = new AbortController();
  #lastId = 0;

  constructor(port: MessagePort, dialect: Dialect, handlers: Handlers) {
    this.#port = port;
    this.#dialect = dialect;
    this.#handlers = handlers;
    port.onmessage = ({ data }) => {
      if (!this.#receive(data)) warnDropped();
    };
    port.onmessageerror = warnDropped;
  }

  notify(method: string, params: object): void {
    this.#send({ method, params });
  }

  /** Aborting any of `signals` rejects the request and tells the peer. */
  async request(method: string, params: object, signals: AbortSignal[] = []): Promise<unknown> {
    const cancelled = (): Error => this.#dialect.fault("cancelled", "The call was aborted.");
    if (this.#lifetime.signal.aborted) throw this.#closedError();
    if (signals.some((signal) => signal.aborted)) throw cancelled();

    const id = ++this.#lastId;
    const cancel = (): void => {
      this.notify(this.#dialect.cancelMethod, { requestId: id });
      this.#pending.get(id)?.reject(cancelled());
    };
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject });
        for (const signal of signals) signal.addEventListener("abort", cancel);
        this.#send({ id, method, params });
      });
    } finally {
      this.#pending.delete(id);
      for (const signal of signals) signal.removeEventListener("abort", cancel);
    }
  }

  /** Rejects our requests and aborts the peer's. */
  close(): void {
    this.#lifetime.abort();
    this.#port.onmessage = this.#port.onmessageerror = null;
    this.#port.close();
    for (const pending of this.#pending.values()) pending.reject(this.#closedError());
    this.abortServing();
  }

  /** Aborts the peer's requests that are being served. */
  abortServing(): void {
    for (const serving of this.#serving.values()) serving.abort();
  }

  #closedError(): Error {
    return this.#dialect.fault("closed", "The connection is closed.");
  }

  #send(message: object): void {
    if (!this.#lifetime.signal.aborted) this.#port.postMessage({ jsonrpc: "2.0", ...message });
  }

  /** Returns false for a malformed message. */
  #receive(message: unknown): boolean {
    if (!isObject(message)) return false;
    const { id, method, params } = message;
    const { isRequestId = integer, refusalOf } = this.#dialect;
    const refusal = refusalOf?.(message);
    if (refusal) {
      this.#send({ id, error: refusal });
      return true;
    }
    if (message.jsonrpc !== "2.0") return false;
    if (!string(method)) return integer(id) && this.#settle(id, message);
    if (isRequestId(id)) {
      void this.#serve(id, method, params);
      return true;
    }
    if (id !== undefined) return false;
    const notification =
      method === this.#dialect.cancelMethod
        ? handler(object({ requestId: integer }), ({ requestId }) => this.#serving.get(requestId)?.abort())
        : find(method, this.#handlers.notifications);
    if (notification && !notification.accepts(params)) return false;
    notification?.run(params, this.#lifetime.signal);
    return true;
  }

  #settle(id: number, response: Record<string, unknown>): boolean {
    const succeeded = Object.hasOwn(response, "result");
    if (succeeded === Object.hasOwn(response, "error")) return false;
    if (succeeded) {
      this.#pending.get(id)?.resolve(response.result);
      return true;
    }
    const error = errorObject(response.error) && this.#dialect.decodeError(response.error);
    if (error) this.#pending.get(id)?.reject(error);
    return Boolean(error);
  }

  async #serve(id: number | string, method: string, params: unknown): Promise<void> {
    const dialect = this.#dialect;
    const refuse = (kind: Fault, message: string, code?: number): void => {
      const error = dialect.encodeError(dialect.fault(kind, message));
      this.#send({ id, error: { ...error, code: code ?? error.code } });
    };
    const served = find(method, this.#handlers.requests);

    if (this.#serving.has(id)) {
      return refuse("duplicate-id", `Request ${id} is in flight; use a new id.`, INVALID_REQUEST);
    }
    if (!served) return refuse("unknown-method", `${method.slice(0, 100)} is not supported.`, METHOD_NOT_FOUND);
    if (!served.accepts(params)) return refuse("invalid-params", `${method} has malformed params.`, INVALID_PARAMS);
    if (this.#serving.size >= dialect.maxInFlight) {
      return refuse("busy", `${dialect.maxInFlight} calls are in flight; wait for one to finish.`);
    }

    const serving = new AbortController();
    this.#serving.set(id, serving);
    try {
      this.#send({ id, result: (await served.run(params, serving.signal)) ?? null });
    } catch (thrown) {
      this.#send({ id, error: dialect.encodeError(thrown) });
    } finally {
      this.#serving.delete(id);
    }
  }
}

function warnDropped(): void {
  console.warn("Dropped a malformed JSON-RPC message.");
}
