// The page's end of the port: hello first, then the methods, and events the other way.

import { Channel, type Handler, handler } from "../rpc/channel.ts";
import { anything } from "../rpc/shape.ts";
import type { Events, Info } from "../sdk/api.d.ts";
import { dialect, failure, PROTOCOL } from "../sdk/wire.ts";
import { type Method, type Methods, readParams } from "./method.ts";

const MAX_EARLY_COMMANDS = 20;
const MAX_UNUSED_PORTS = 8;

export class Connection {
  readonly #methods: Methods;
  readonly #greet: () => Info;
  readonly #unused: Channel[] = [];
  readonly #earlyCommands: object[] = [];
  #greeted: Channel | undefined;

  constructor(methods: Methods, greet: () => Info) {
    this.#methods = methods;
    this.#greet = greet;
  }

  get isGreeted(): boolean {
    return this.#greeted !== undefined;
  }

  /** Returns the widget's end of a new port. When one says hello, all others are closed. */
  offerPort(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    const afterHello =
      (run: Method): Method =>
      (params, signal) => {
        if (this.#greeted !== channel) throw failure("not_ready", "Call hello before any other method.");
        return run(params, signal);
      };
    const requests = Object.fromEntries(
      Object.entries(this.#methods).map(([name, run]) => [name, serve(afterHello(run))]),
    );
    requests.hello = serve(({ protocol }) => this.#hello(channel, protocol));
    const channel: Channel = new Channel(port1, dialect, { requests });
    if (this.#unused.push(channel) > MAX_UNUSED_PORTS) this.#unused.shift()?.close();
    return port2;
  }

  /** Before hello only a command is kept, since the answer to hello tells all the rest. */
  notify<E extends keyof Events>(event: E, params: Events[E]): void {
    if (this.#greeted) this.#greeted.notify(event, params);
    else if (event === "command" && this.#earlyCommands.length < MAX_EARLY_COMMANDS) this.#earlyCommands.push(params);
  }

  /** A port does not tell that its other end is gone, so this asks. Even a refusal is an answer. */
  async ping(): Promise<void> {
    await this.#greeted?.request("ping", {}, []).catch(() => {});
  }

  close(): void {
    for (const channel of [...this.#unused, this.#greeted]) channel?.close();
  }

  #hello(channel: Channel, protocol: unknown): Info {
    if ((protocol ?? PROTOCOL) !== PROTOCOL) {
      throw failure("invalid_params", `This host speaks protocol ${PROTOCOL} only; send {protocol: ${PROTOCOL}}.`);
    }
    for (const other of [...this.#unused.splice(0), this.#greeted]) if (other !== channel) other?.close();
    this.#greeted = channel;
    // In a later task, so that they follow the answer.
    for (const command of this.#earlyCommands.splice(0)) setTimeout(() => channel.notify("command", command));
    return this.#greet();
  }
}

function serve(run: Method): Handler {
  return handler(anything, async (params, signal) => (await run(readParams(params), signal)) ?? {});
}
