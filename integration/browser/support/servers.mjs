// Servers on free loopback ports: the real Caddy, and the other parties that a page meets.
import { execFileSync } from "node:child_process";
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

/**
 * Runs one site for each entry of `sites`, which gives directives by name, or a function from the origins to them.
 * Returns the origins by name.
 */
export async function startCaddy(sites) {
  const names = Object.keys(sites);
  const [adminPort, ...ports] = await freePorts(names.length + 1);
  const origins = Object.fromEntries(names.map((name, index) => [name, `http://127.0.0.1:${ports[index]}`]));
  const directives = (site) => (typeof site === "function" ? site(origins) : site);
  const home = makeFolder({
    Caddyfile: [
      `{\nadmin 127.0.0.1:${adminPort}\ndefault_bind 127.0.0.1\nauto_https off\n}`,
      ...names.map((name, index) => `http://:${ports[index]} {\n${directives(sites[name])}\n}`),
    ].join("\n"),
  });
  const child = startProcess(caddyProgram(), ["run", "--config", path.join(home, "Caddyfile")], {
    XDG_DATA_HOME: home,
    XDG_CONFIG_HOME: home,
  });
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

/**
 * Packages the files given for each widget id, and returns a `widget_approval` block that approves them all.
 * "widget.json", if given, is an object of fields for the manifest.
 */
export function approvedWidgets(filesById) {
  const files = Object.entries(filesById).flatMap(([id, own]) => {
    const contributes = { panes: [{ name: "main", label: "Main" }] };
    const defaults = { manifestVersion: 1, id, name: id, version: "1.0.0", contributes };
    const manifest = JSON.stringify({ ...defaults, ...own["widget.json"] });
    return Object.entries({ ...own, "widget.json": manifest }).map(([name, content]) => [`${id}/${name}`, content]);
  });
  const root = makeFolder(Object.fromEntries(files));
  const approvals = Object.keys(filesById).map((id) =>
    execFileSync(caddyProgram(), ["widgets", "hash", path.join(root, id)], { encoding: "utf8" }),
  );
  return `widget_approval {\nroot ${root}\n${approvals.join("")}}`;
}
