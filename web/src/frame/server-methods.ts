// The methods that Caddy answers, apart from storage. No other name is ever passed on to it.

import { object, string } from "../rpc/shape.ts";
import { parseWebUrl, requireOrigin, requirePermission } from "./grants.ts";
import { Limiter } from "./limiter.ts";
import { type Method, type Methods, method } from "./method.ts";
import type { Manifest } from "./session.ts";
import { type Caller, callServer } from "./transport.ts";

// Without TLS a browser has six connections to a server. Slow calls must leave some for the approval checks.
const plainHttpLimiter = new Limiter(4);

export function serverMethods(widget: Manifest, caller: Caller): Methods {
  const limiter = caller.url.protocol === "http:" ? plainHttpLimiter : new Limiter(Infinity);
  const forward =
    (name: string, permission: string): Method =>
    (params, signal) => {
      requirePermission(widget, permission);
      return limiter.run(() => callServer(caller, name, params, signal));
    };

  return {
    "agents.list": forward("agents.list", "agents:read"),
    "agents.send": forward("agents.send", "agents:send"),
    "net.fetch": method("{url, method?, headers?, body?}", object({ url: string }), (params, signal) => {
      const url = parseWebUrl(params.url);
      if ("identify" in params && params.identify) requirePermission(widget, "identity");
      requireOrigin(widget, url);
      // As parsed here, so that both checks are of one address.
      return limiter.run(() => callServer(caller, "net.fetch", { ...params, url: url.href }, signal));
    }),
  };
}
