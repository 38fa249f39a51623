// The methods that Caddy answers, apart from storage. No other name is ever passed on to it.

import { object, string } from "../rpc/shape.ts";
import { demand, demandOrigin, parseWebUrl } from "./grants.ts";
import { Lane } from "./lane.ts";
import { type Method, type Methods, method } from "./method.ts";
import type { Manifest } from "./session.ts";
import { type Caller, callServer } from "./transport.ts";

// Without TLS a browser has six connections to a server. Slow calls must leave some for the approval checks.
const plainHttpLane = new Lane(4);

export function serverMethods(widget: Manifest, caller: Caller): Methods {
  const lane = caller.url.protocol === "http:" ? plainHttpLane : new Lane(Infinity);
  const forward =
    (name: string, permission: string): Method =>
    (params, signal) => {
      demand(widget, permission);
      return lane.run(() => callServer(caller, name, params, signal));
    };

  return {
    "agents.list": forward("agents.list", "agents:read"),
    "agents.send": forward("agents.send", "agents:send"),
    "net.fetch": method("{url, method?, headers?, body?}", object({ url: string }), (params, signal) => {
      const url = parseWebUrl(params.url);
      if ("identify" in params && params.identify) demand(widget, "identity");
      demandOrigin(widget, url);
      // As parsed here, so that both checks are of one address.
      return lane.run(() => callServer(caller, "net.fetch", { ...params, url: url.href }, signal));
    }),
  };
}
