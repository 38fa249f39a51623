// Caddy over TLS under made-up names, for the npm clients, which allow no port.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { makeFolder, startProcess, until } from "./processes.mjs";
import { caddyProgram, freePorts } from "./servers.mjs";

const hasCertificate = (port, servername) =>
  new Promise((resolve) => {
    const options = { host: "127.0.0.1", port, servername, rejectUnauthorized: false };
    const socket = tls.connect(options, () => resolve(Boolean(socket.end())));
    socket.on("error", () => resolve(false));
  });

/** Makes Chromium find every `*.test` name on a loopback port. */
const flagsFor = (port) => [
  `--host-resolver-rules=MAP *.test 127.0.0.1:${port}, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1`,
  "--ignore-certificate-errors",
];

/** Runs one https site for each entry of `sites`, which gives directives by host names. */
export async function startTlsCaddy(sites, protocols = "h1 h2") {
  const [port, httpPort] = await freePorts(2);
  const options = `admin off\ndefault_bind 127.0.0.1\nhttps_port ${port}\nhttp_port ${httpPort}
    local_certs\nskip_install_trust\nauto_https disable_redirects\nservers {\nprotocols ${protocols}\n}
    log {\noutput file {$LOG}\n}`;
  const blocks = Object.entries(sites).map(([names, directives]) => `${names} {\n${directives}\n}`);
  const home = makeFolder({ Caddyfile: [`{\n${options}\n}`, ...blocks].join("\n") });
  const env = { XDG_DATA_HOME: home, XDG_CONFIG_HOME: home, LOG: path.join(home, "log") };
  const child = startProcess(caddyProgram(), ["run", "--config", path.join(home, "Caddyfile")], env);
  for (const name of Object.keys(sites).flatMap((names) => names.split(", "))) {
    const probe = () => child.assertRunning() ?? hasCertificate(port, name.replace("*", "any"));
    await until(`a certificate for ${name}`, probe);
  }
  return { flags: flagsFor(port), stop: child.stop, log: () => fs.readFileSync(env.LOG, "utf8") };
}

/** Returns `source` as one classic script, with the packages that it imports. */
export async function bundle(source) {
  const { outputFiles } = await build({
    stdin: { contents: source, resolveDir: path.dirname(fileURLToPath(import.meta.url)) },
    define: { "process.env.NODE_ENV": '"production"' },
    bundle: true,
    minify: true,
    write: false,
  });
  return outputFiles[0].text;
}

/** Returns the directives of a site with a blank page that runs `script`. */
export function hostSite(script) {
  const page = '<!doctype html><meta charset="utf-8"><body><script src="/host.js"></script>';
  return `root * ${makeFolder({ "index.html": page, "host.js": script })}\nfile_server`;
}

const widgets = (...args) => JSON.parse(execFileSync(caddyProgram(), ["widgets", ...args, "--json"]));

/** Makes a key. `sign` returns an envelope's text. */
export function newSigner() {
  const key = path.join(makeFolder(), "key");
  const { publicKey } = widgets("keygen", key);
  return {
    salt: (instance) => `signed:${publicKey}:${instance}`,
    sign(content, name = "page.html") {
      const { file } = widgets("sign-document", path.join(makeFolder({ [name]: content }), name), "--key", key);
      return fs.readFileSync(file, "utf8");
    },
  };
}

/** Runs in a host page: the stock Safe Content Frame client. */
export const SHIM_HOST = `
  import { SafeContentFrame } from "safe-content-frame";
  // Resolves to the frame's origin and what its document posts as {report}, or to the shim's error.
  window.render = async ({ content, type, write, silent, product = "my-app", domain = "sandbox.test", ...options }) => {
    const client = new SafeContentFrame(product, { unsafeShimDomain: domain, ...options });
    const box = document.body.appendChild(document.createElement("div"));
    const reported = new Promise((resolve) =>
      addEventListener("message", ({ source, data }) => {
        if (source === box.firstChild?.contentWindow && data?.report !== undefined) resolve(data.report);
      }),
    );
    try {
      const frame = await (type
        ? client.renderRaw(content, type, box)
        : client.renderHtml(content, box, { unsafeDocumentWrite: write }));
      await frame.fullyLoadedPromiseWithTimeout(20_000);
      return { origin: frame.origin, report: silent ? null : await reported };
    } catch ({ code, message }) {
      return { code, message };
    }
  };`;

/** Runs in a host page: the proxy's protocol by hand, for what the stock client never sends. */
export const PROXY_HOST = `
  // Like a careless host, it answers every proxy-ready. Messages from the proxy gather in \`received\`.
  window.openProxy = ({ label = "0".repeat(32), domain = "sandbox.test", inAddress, allow = "", ...params }) => {
    const csp = inAddress ?? params.csp;
    const src = "https://" + label + "." + domain + "/mcp-apps" + (csp ? "?csp=" + encodeURIComponent(JSON.stringify(csp)) : "");
    const frame = Object.assign(document.createElement("iframe"), { src, allow });
    const received = [];
    const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
    const show = (params) => send({ method: "ui/notifications/sandbox-resource-ready", params });
    let wake = () => {};
    addEventListener("message", ({ source, data }) => {
      if (source !== frame.contentWindow) return;
      if (data.method === "ui/notifications/sandbox-proxy-ready") show(params);
      received.push(data);
      wake();
    });
    document.body.append(frame);
    const isOutcome = (data) => data.report !== undefined || data.params?.level === "error";
    let taken = 0;
    // Resolves to the next report of the view, or error of the proxy.
    async function outcome() {
      while (received.filter(isOutcome).length <= taken) await new Promise((resolve) => (wake = resolve));
      const data = received.filter(isOutcome)[taken++];
      return data.report ?? { error: data.params.data };
    }
    return (window.proxy = { received, send, show, outcome });
  };`;
