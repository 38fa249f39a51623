// Servers on free loopback ports: the real Caddy, and the other parties that a page meets.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram, makeFolder, startProcess, until } from "./processes.mjs";

export const caddyProgram = () => findProgram("CADDY", [fileURLToPath(new URL("../../../bin/caddy", import.meta.url))]);

/** Starts `server` without letting it, or its connections, keep the test running. */
export async function listen(server) {
  server.on("connection", (socket) => socket.unref().on("error", () => {}));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return server.address().port;
}

export async function serve(respond) {
  const server = http.createServer(respond);
  const port = await listen(server);
  return { server, port, origin: `http://127.0.0.1:${port}` };
}

export function sendHtml(response, html, headers = {}) {
  response.writeHead(200, { "content-type": "text/html; charset=utf-8", ...headers }).end(html);
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

const accepts = (port) =>
  new Promise((resolve) => {
    const socket = net.connect(port, "127.0.0.1", () => resolve(Boolean(socket.end())));
    socket.on("error", () => resolve(false));
  });

/** Starts Caddy on loopback, with a home of its own. */
export function runCaddy(globalOptions, siteBlocks) {
  const home = makeFolder({ Caddyfile: [`{\ndefault_bind 127.0.0.1\n${globalOptions}\n}`, ...siteBlocks].join("\n") });
  const env = { XDG_DATA_HOME: home, XDG_CONFIG_HOME: home };
  return { home, ...startProcess(caddyProgram(), ["run", "--config", path.join(home, "Caddyfile")], env) };
}

/**
 * Runs one site for each entry of `sites`, which gives directives by name, or a function from the origins to them.
 * Returns the origins by name.
 */
export async function startCaddy(sites) {
  const names = Object.keys(sites);
  const [adminPort, ...ports] = await freePorts(names.length + 1);
  const origins = Object.fromEntries(names.map((name, index) => [name, `http://127.0.0.1:${ports[index]}`]));
  const directives = (site) => (typeof site === "function" ? site(origins) : site);
  const child = runCaddy(
    `admin 127.0.0.1:${adminPort}\nauto_https off`,
    names.map((name, index) => `http://:${ports[index]} {\n${directives(sites[name])}\n}`),
  );
  for (const port of ports) await until("Caddy to listen", () => child.assertRunning() ?? accepts(port));

  return {
    origins,
    widgetPath: (id) =>
      until(`${id} to run`, async () => {
        const response = await new Promise((resolve, reject) =>
          http.get(`http://127.0.0.1:${adminPort}/widgets/default`, { agent: false }, resolve).on("error", reject),
        );
        const { widgets } = JSON.parse(Buffer.concat(await response.toArray()));
        return widgets.find((widget) => widget.id === id)?.running?.path;
      }),
    stop: child.stop,
  };
}
