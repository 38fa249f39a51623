// Counts the round trips until an app is ready, over HTTP/2 with TLS, and prints a Markdown table for each browser.
import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import fs from "node:fs";
import http2 from "node:http2";
import path from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS, reportingPage } from "../../integration/browser/support/browsers.mjs";
import { bundle } from "../../integration/browser/support/bundle.mjs";
import { shimSite } from "../../integration/browser/support/components.mjs";
import { approvedWidgets, widgetsCommand } from "../../integration/browser/support/packages.mjs";
import { makeFolder, until } from "../../integration/browser/support/processes.mjs";
import { startTlsCaddy } from "../../integration/browser/support/sandbox.mjs";
import { sendHtml, serve } from "../../integration/browser/support/servers.mjs";
import { startLockstep } from "./lockstep.mjs";
import { printRow, readCounts } from "./report.mjs";

const { silence, depth, deeper } = readCounts({ silence: 300, depth: 3, deeper: 7 });
const VISIT_TIMEOUT_MS = 120 * silence;
const REACT = await bundle('import { createRoot } from "react-dom/client"; window.createRoot = createRoot');

/** Returns the files of an app whose imports are `levels` deep. Its first script ends with `start`. */
function makeApp(levels, { start = "", listsImports = false } = {}) {
  const scripts = { "assets/react.js": REACT };
  for (let level = 1; level <= levels; level++) {
    scripts[`assets/${level}.js`] = level < levels ? `import "./${level + 1}.js";` : "export {};";
  }
  scripts["assets/1.js"] += `import "./react.js"; top.postMessage("ran", "*"); ${start}`;
  const hints = listsImports ? Object.keys(scripts).map((name) => `<link rel="modulepreload" href="${name}">`) : [];
  return {
    ...scripts,
    "assets/style.css": "h1 { font-weight: 500 }",
    "index.html": `<!doctype html><script type="module" src="assets/1.js"></script>${hints.join("")}
      <link rel="stylesheet" href="assets/style.css"><h1>Orders</h1>`,
  };
}

// A subject has the `sites` that serve an app, and `describe`, which returns what its host page needs. Both get the relay's port.

const KEEP_ASSETS = 'header /assets/* Cache-Control "max-age=31536000, immutable"';

const plainFrame = (name, listsImports) => ({
  name,
  sites: (levels) => ({
    "app.localhost": `root * ${makeFolder(makeApp(levels, { listsImports }))}
      header / Cache-Control no-cache
      ${KEEP_ASSETS}
      encode
      file_server`,
  }),
  describe: (port) => ({ tag: "iframe", settings: { src: `https://app.localhost:${port}/` } }),
});

const component = (name, { isolation = "none", header = "" } = {}) => ({
  name,
  sites: (levels, port) => ({
    "app.localhost": `${header}\nremote_components {\nroot ${makeFolder(makeApp(levels))}\n}`,
    "*.sandbox.localhost": shimSite(`resources https://app.localhost:${port}`),
  }),
  describe: (port) => ({
    script: `https://app.localhost:${port}/rc-host.js`,
    tag: "remote-component",
    settings: {
      src: `https://app.localhost:${port}/`,
      isolation,
      scf: { base: `https://sandbox.localhost:${port}` },
      timeout: VISIT_TIMEOUT_MS,
    },
  }),
});

const hostKey = widgetsCommand("token", "host", "--host-key");

const widget = (name, site, before = "", inside = "") => ({
  name,
  sites(levels, port) {
    const app = makeApp(levels, { start: 'import { connect } from "/_widgets/sdk.js"; connect();' });
    const gate = approvedWidgets({ "bench.app": app }).replace(/}$/, `origin https://${site}:${port}\n${inside}\n}`);
    return { [site]: `${before}\n${gate}`, "console.localhost": `widget_console {\n${hostKey.line}\n}` };
  },
  async describe(_port, caddy) {
    const session = await openSession(caddy);
    return { script: new URL("host.js", session.call_url), tag: "widget-frame", settings: { session } };
  },
});

const SUBJECTS = [
  plainFrame("A plain `<iframe>`", false),
  plainFrame("The same, if its page lists every import", true),
  component("`<remote-component>` by URL"),
  component("The same, if browsers may keep its files", { header: KEEP_ASSETS }),
  component("`<remote-component>` through the shim", { isolation: "scf" }),
  widget("`<widget-frame>`, opaque", "app.localhost"),
  widget(
    "`<widget-frame>` on its own origin",
    "*.app.localhost",
    "scf_origin {\ndomain app.localhost\n}",
    "own_origins",
  ),
];

/** Does what a host's back end does, and so goes around the relay. */
async function openSession({ port, rootCertificate }) {
  const client = http2.connect(`https://127.0.0.1:${port}`, {
    servername: "console.localhost",
    ca: fs.readFileSync(rootCertificate),
  });
  const request = client.request({
    ":method": "POST",
    ":authority": "console.localhost",
    ":path": "/api/widgets/bench.app/sessions",
    authorization: `Bearer ${hostKey.token}`,
  });
  const session = await json(request.end('{"user": "one"}'));
  client.close();
  assert.ok(session.token, session.error);
  return session;
}

/** Chromium caches nothing from a server whose certificate it was merely told to overlook, so this names the issuer. */
function trustFlag({ rootCertificate }) {
  const issuer = fs.readFileSync(path.join(path.dirname(rootCertificate), "intermediate.crt"));
  const key = new X509Certificate(issuer).publicKey.export({ type: "spki", format: "der" });
  return `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`;
}

/** Runs in the host page. It tells its server of each step, and the answer to the last starts the next visit. */
async function showApp({ script, tag, settings }) {
  const tell = (step) => fetch("/step", { method: "POST", body: JSON.stringify(step) });
  if (script) await import(script);
  await tell("script");
  const element = Object.assign(document.createElement(tag), settings);
  const ran = new Promise((resolve) => addEventListener("message", ({ data }) => data === "ran" && resolve()));
  const ready = script && new Promise((resolve) => element.addEventListener("ready", resolve));
  for (const failure of ["error", "stopped"]) {
    element.addEventListener(failure, ({ detail }) => tell(`${failure}: ${detail.message}`));
  }
  document.body.append(element);
  await Promise.all([ran, ready]);
  await tell("ready");
  location.replace(`/?${Date.now()}`);
}

/** Visits a host page in a new browser. Returns, for each visit, the counts of the `script` and of the `app`. */
async function countVisits(browser, subject, levels, visits) {
  const relay = await startLockstep(silence);
  const caddy = await startTlsCaddy(subject.sites(levels, relay.port), "h2");
  relay.leadTo(caddy.port);
  const asked = [];
  const host = await serve((request, response) => asked.push({ request, response }));
  const nextRequest = () => until(`${subject.name} in ${browser}`, () => asked.shift(), VISIT_TIMEOUT_MS);
  const page = await reportingPage();

  async function countUntil(step) {
    const { request, response } = await nextRequest();
    const count = relay.takeCount();
    assert.equal(await json(request), step);
    // What is still on its way must not be charged to the next step.
    do await sleep(silence);
    while (!relay.isIdle());
    relay.takeCount();
    response.end();
    return count;
  }

  try {
    await page.open(browser, { ...caddy, flags: [trustFlag(caddy)] }, `http://localhost:${host.port}/`);
    const counts = [];
    while (counts.length < visits) {
      const { response } = await nextRequest();
      const script = `(${showApp})(${JSON.stringify(await subject.describe(relay.port, caddy))})`;
      sendHtml(response, `<!doctype html><link rel="icon" href="data:,"><body><script>${script}</script>`);
      counts.push({ script: await countUntil("script"), app: await countUntil("ready") });
    }
    return counts;
  } finally {
    page.close();
    caddy.stop();
  }
}

function cell(...counts) {
  const sum = (field) => counts.reduce((total, count) => total + count[field], 0);
  return `${sum("trips")} (${(sum("bytes") / 1000).toFixed(0)} kB)`;
}

for (const browser of BROWSERS) {
  console.log();
  const columns = ["First visit", "Next visit", `First, ${deeper} deep`, "First, with script", "Next, with script"];
  printRow(`${browser}, imports ${depth} deep`, ...columns);
  console.log(`|${"---|".repeat(1 + columns.length)}`);
  for (const subject of SUBJECTS) {
    const visits = await countVisits(browser, subject, depth, 2);
    const [deep] = await countVisits(browser, subject, deeper, 1);
    const withScript = visits.map(({ script, app }) => cell(script, app));
    printRow(subject.name, ...visits.map(({ app }) => cell(app)), cell(deep.app), ...withScript);
  }
}
