// The methods that Caddy answers. No other name is ever passed on to it.

import { object, string } from "../rpc/shape.ts";
import { demand, demandOrigin, parseWebUrl } from "./grants.ts";
import { type Method, type Methods, method } from "./method.ts";
import type { Manifest } from "./session.ts";
import { type Caller, callServer } from "./transport.ts";

/** Runs at most `width` jobs at once, and starts the rest in order. */
class Lane {
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(width: number) {
    this.#free = width;
  }

  async run<T>(job: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await job();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}

// Without TLS a browser has six connections to a server. Slow calls must leave some for the approval checks.
const plainHttpLane = new Lane(4);

export function serverMethods(widget: Manifest, lease: Caller, stored: (key: string) => void): Methods {
  // Widgets save without waiting, and an older value must not overtake a newer one.
  const storageLane = new Lane(1);
  const slowLane = lease.url.protocol === "http:" ? plainHttpLane : new Lane(Infinity);

  const forward =
    (name: string, permission: string, lane: Lane): Method =>
    (params, signal) => {
      demand(widget, permission);
      return lane.run(() => callServer(lease, name, params, signal));
    };
  const write =
    (name: string): Method =>
    async (params, signal) => {
      const result = await forward(name, "storage", storageLane)(params, signal);
      stored(String(params.key));
      return result;
    };

  return {
    "storage.get": forward("storage.get", "storage", storageLane),
    "storage.list": forward("storage.list", "storage", storageLane),
    "storage.set": write("storage.set"),
    "storage.delete": write("storage.delete"),
    "agents.list": forward("agents.list", "agents:read", slowLane),
    "agents.send": forward("agents.send", "agents:send", slowLane),
    "net.fetch": method("{url, method?, headers?, body?}", object({ url: string }), (params, signal) => {
      const url = parseWebUrl(params.url);
      demandOrigin(widget, url);
      if ("identify" in params && params.identify) demand(widget, "identity");
      // As parsed here, so that both checks are of one address.
      return slowLane.run(() => callServer(lease, "net.fetch", { ...params, url: url.href }, signal));
    }),
  };
}
