// A proxy between a browser and Caddy, which a test can break in the ways that networks break.
import http from "node:http";
import { serve } from "./servers.mjs";

/**
 * Set `mode` to "buffering" (each answer is held until it is whole), or call `cut()`, `stall()` and `mend()`.
 * `fails` chooses requests that get a 502. `open` has the requests that are under way.
 */
export async function startRelay(target) {
  const relay = { mode: "open", fails: undefined, open: new Set(), requests: 0 };
  const { server, origin } = await serve((request, response) => {
    relay.requests++;
    if (relay.mode === "cut") return request.destroy();
    if (relay.fails?.(request)) {
      return response.writeHead(502, { "access-control-allow-origin": "*" }).end();
    }
    const { method, headers } = request;
    const upstream = http.request(new URL(request.url, target), { method, headers, agent: false }, async (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      if (relay.mode === "buffering") return response.end(Buffer.concat(await answer.toArray().catch(() => [])));
      answer.on("data", (chunk) => relay.mode === "stalled" || response.write(chunk));
      answer.on("end", () => relay.mode === "stalled" || response.end()).on("error", () => response.destroy());
    });
    relay.open.add(request);
    response.on("close", () => relay.open.delete(request) && upstream.destroy());
    request.pipe(upstream.on("error", () => response.destroy()));
  });
  const change = (mode) => () => {
    relay.mode = mode;
    if (mode !== "stalled") server.closeAllConnections();
  };
  return Object.assign(relay, { origin, cut: change("cut"), stall: change("stalled"), mend: change("open") });
}
