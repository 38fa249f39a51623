// Caddy over TLS under made-up names, for the npm clients, which allow no port.
import fs from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { launchChromium } from "./browsers.mjs";
import { makeFolder, until } from "./processes.mjs";
import { freePorts, runCaddy } from "./servers.mjs";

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
  const log = path.join(makeFolder(), "log");
  const options = `admin off\nhttps_port ${port}\nhttp_port ${httpPort}
    local_certs\nskip_install_trust\nauto_https disable_redirects\nservers {\nprotocols ${protocols}\n}
    log {\noutput file ${log}\n}`;
  const blocks = Object.entries(sites).map(([names, directives]) => `${names} {\n${directives}\n}`);
  const child = runCaddy(options, blocks);
  for (const name of Object.keys(sites).flatMap((names) => names.split(", "))) {
    const probe = () => child.assertRunning() ?? hasCertificate(port, name.replace("*", "any"));
    await until(`a certificate for ${name}`, probe).catch(({ message }) => {
      child.stop();
      throw new Error(`${message}:\n${fs.readFileSync(log, "utf8")}`);
    });
  }
  const rootCertificate = path.join(child.home, "caddy/pki/authorities/local/root.crt");
  return { port, rootCertificate, flags: flagsFor(port), stop: child.stop, log: () => fs.readFileSync(log, "utf8") };
}

/** Returns `directives` behind a proxy that edits their headers, which no `header` rule of the site itself can. */
export const behindProxy = (rules, directives) => `@outside not header Proxied yes
  route {
    reverse_proxy @outside 127.0.0.1:{http.request.local.port} {
      header_up Proxied yes\nheader_up Host {hostport}\n${rules.map((rule) => `header_down ${rule}`).join("\n")}
      transport http {\ntls_insecure_skip_verify\ntls_server_name {host}\n}
    }
    ${directives}
  }`;

/** Launches Chromium on the names of `caddy`, and gathers what its pages write to their consoles. */
export async function browse(caddy) {
  const context = await launchChromium(caddy.flags);
  const lines = [];
  context.on("console", (line) => lines.push(line.text()));
  return {
    async open(url) {
      const page = await context.newPage();
      await page.goto(url);
      return page;
    },
    consoleSays: (pattern) => until(`${pattern} on the console`, () => lines.some((line) => pattern.test(line))),
    close: () => context.close(),
  };
}

/** Returns the directives of a site with a blank page that runs `script`. */
export function hostSite(script) {
  const page = '<!doctype html><meta charset="utf-8"><body><script src="/host.js"></script>';
  return `root * ${makeFolder({ "index.html": page, "host.js": script })}\nfile_server`;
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
    const isOutcome = (data) => data.report !== undefined || data.params?.level === "error" && data.params.logger === "sandbox-proxy";
    let taken = 0;
    // Resolves to the next report of the view, or error of the proxy.
    async function outcome() {
      while (received.filter(isOutcome).length <= taken) await new Promise((resolve) => (wake = resolve));
      const data = received.filter(isOutcome)[taken++];
      return data.report ?? { error: data.params.data };
    }
    return (window.proxy = { received, send, show, outcome });
  };`;
