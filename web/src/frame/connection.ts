// The page's end of the port: hello first, then the methods, and events the other way.

import { Channel, type Handler, handler } from "../rpc/channel.ts";
import { anything } from "../rpc/shape.ts";
import type { Info } from "../sdk/api.d.ts";
import { dialect, failure, PROTOCOL, SDK_NAME } from "../sdk/wire.ts";
import { Limiter } from "./limiter.ts";
import { checkLimit, MB, type Method, type Methods, type Peer, readParams } from "./method.ts";

const MAX_EARLY_COMMANDS = 20;
const MAX_UNUSED_PORTS = 8;
const LAST_SAVES_MS = 1000;
// Of each method. Further calls wait.
const MAX_RUNNING = 64;
const MAX_BYTES_IN_FLIGHT = 256 * MB;

export class Connection {
  readonly #methods: Methods;
  readonly #findHostMethod: (name: string) => Method | undefined;
  readonly #hostLimiter = new Limiter(MAX_RUNNING);
  readonly #greet: () => Info;
  readonly #unused: Channel[] = [];
  readonly #earlyCommands: object[] = [];
  readonly #closed = new AbortController();
  #greeted: Channel | undefined;
  #hasSdk = false;
  #bytesInFlight = 0;

  constructor(methods: Methods, findHostMethod: (name: string) => Method | undefined, greet: () => Info) {
    this.#findHostMethod = findHostMethod;
    this.#methods = methods;
    this.#greet = greet;
  }

  get isGreeted(): boolean {
    return this.#greeted !== undefined;
  }

  /** Returns the widget's end of a new port. When one says hello, all others are closed. */
  offerPort(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    const builtIn = new Map(
      Object.entries(this.#methods).map(([name, run]) => [name, this.#serve(name, run, () => channel)]),
    );
    builtIn.set(
      "hello",
      handler(anything, (params) => this.#hello(channel, readParams(params).plain)),
    );
    const requests = (name: string): Handler | undefined => {
      if (builtIn.has(name)) return builtIn.get(name);
      const run = this.#findHostMethod(name);
      return run && this.#serve(name, run, () => channel, this.#hostLimiter);
    };
    const channel: Channel = new Channel(port1, dialect, { requests });
    if (this.#unused.push(channel) > MAX_UNUSED_PORTS) this.#unused.shift()?.close();
    return port2;
  }

  /** Before hello only a command is kept, since the answer to hello tells all the rest. */
  notify(event: string, params: object): void {
    if (this.#closed.signal.aborted) return;
    if (this.#greeted) this.#greeted.notify(event, params);
    else if (event === "command" && this.#earlyCommands.length < MAX_EARLY_COMMANDS) this.#earlyCommands.push(params);
  }

  /** A port does not tell that its other end is gone, so this asks. Even a refusal is an answer. */
  async ping(): Promise<void> {
    await this.#greeted?.request("ping", {}, []).catch(() => {});
  }

  /** Ends the calls under way. Saves are taken a moment longer, since the widget may have posted some already. */
  close(): void {
    this.#closed.abort();
    for (const channel of this.#unused) channel.close();
    this.#greeted?.abortServing();
    setTimeout(() => this.#greeted?.close(), LAST_SAVES_MS);
  }

  #serve(name: string, run: Method, channel: () => Channel, sharedLimiter?: Limiter): Handler {
    // Storage has a queue of its own, which must see every call to keep their order.
    const limiter = sharedLimiter ?? new Limiter(name.startsWith("storage.") ? Infinity : MAX_RUNNING);
    const isSave = name === "storage.set" || name === "storage.delete";
    return handler(anything, async (params, signal) => {
      if (this.#greeted !== channel()) throw failure("not_ready", "Call hello before any other method.");
      const { plain, bytes } = readParams(params);
      checkLimit(this.#bytesInFlight + bytes, MAX_BYTES_IN_FLIGHT, "bytes in unanswered calls");
      this.#bytesInFlight += bytes;
      try {
        const result = await limiter.run(() => {
          if (this.#closed.signal.aborted && !isSave) throw stopped();
          if (signal.aborted) throw failure("cancelled", "The call was aborted.");
          return run(plain, signal, this.#peerOn(channel()));
        });
        return result === undefined ? {} : result;
      } finally {
        this.#bytesInFlight -= bytes;
      }
    });
  }

  #peerOn(channel: Channel): Peer {
    const ask: Peer["ask"] = async (method, params) =>
      readParams(await channel.request(method, params, [this.#closed.signal])).plain;
    // A port keeps its order, so the answer follows those calls. Other clients need not answer.
    return { ask, caughtUp: async () => void (this.#hasSdk && (await ask("ping", {}).catch(() => {}))) };
  }

  #hello(channel: Channel, { protocol, sdk }: Record<string, unknown>): Info {
    if (this.#closed.signal.aborted) throw stopped();
    if ((protocol ?? PROTOCOL) !== PROTOCOL) {
      throw failure("invalid_params", `This host speaks protocol ${PROTOCOL} only; send {protocol: ${PROTOCOL}}.`);
    }
    for (const other of [...this.#unused.splice(0), this.#greeted]) if (other !== channel) other?.close();
    this.#greeted = channel;
    this.#hasSdk = sdk === SDK_NAME;
    // In a later task, so that they follow the answer.
    for (const command of this.#earlyCommands.splice(0)) setTimeout(() => channel.notify("command", command));
    return this.#greet();
  }
}

function stopped(): Error {
  return failure("unavailable", "The widget has been stopped.");
}
