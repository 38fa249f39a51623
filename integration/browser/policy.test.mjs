// What each policy setting allows and refuses, and a component's basic flow, in both browsers.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, before, describe, test } from "node:test";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { PIXEL, probePage } from "./support/pages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { sendHtml, serve, startCaddy } from "./support/servers.mjs";

const GREETER = `rc.addEventListener("props-changed", () =>
  rc.props.reply({ greeting: "Hello, " + rc.props.city, inlineRan: window.inlineRan === true }))`;
const greeterPage = (attributes = "") => `<!doctype html><table height="64"><td></table>
  <script>inlineRan = true</script><script ${attributes} src="greeter.js"></script>`;

const SITE_FILES = {
  "greeter.html": greeterPage(),
  "greeter.js": GREETER,
  "hello.html": probePage(() => "hello"),
  "folder/index.html": probePage(() => location.pathname),
  "to-folder.html": '<script>location.assign("/folder")</script>',
  "reach.html": probePage(async (can, { api, cdn }) => ({
    fetch: await can.fetches(`${api}/data`),
    websocket: await can.connects(`${api.replace("http", "ws")}/socket`),
    script: await can.runs(`${cdn}/library.js`),
    image: await can.shows(`${cdn}/picture.svg`),
    redirectedScript: await can.runs(`${cdn}/redirect?/library.js`),
  })),
  "script.html": probePage((can, { src }) => can.runs(src)),
  "origin.html": probePage(async (can) => ({
    opaque: origin === "null",
    storage: await can.works(() => localStorage.length),
  })),
  "storage.html": probePage(async (_can, { write }) => {
    if (write) {
      localStorage.setItem(write, "kept");
      await new Promise((onsuccess) => Object.assign(indexedDB.open(write), { onsuccess }));
    }
    return [...Object.keys(localStorage), ...(await indexedDB.databases()).map(({ name }) => name)];
  }),
};

const WIDGET_FILES = {
  "index.html": probePage(async (can, { from }) => ({
    module: await can.imports(`${from}module.js`),
    script: await can.runs(`${from}classic.js`),
    style: await can.styles(`${from}style.css`),
    image: await can.shows(`${from}picture.svg`),
    frame: await can.frames(`${from}inner.html`),
  })),
  "module.js": 'import "./lib/dependency.js";',
  "lib/dependency.js": "export {};",
  "classic.js": "window.ran = true;",
  "style.css": "body { color: green }",
  "picture.svg": PIXEL,
  "inner.html": '<script>parent.postMessage("inner", "*")</script>',
};

/** An API and CDN that lets anyone read, and records what it was asked for. */
async function thirdParty() {
  const requests = [];
  const { server, origin, port } = await serve(({ url }, response) => {
    requests.push(url);
    response.setHeader("access-control-allow-origin", "*").setHeader("cache-control", "no-store");
    if (url.startsWith("/redirect?")) response.writeHead(302, { location: url.slice("/redirect?".length) }).end();
    else if (url.endsWith(".svg")) response.setHeader("content-type", "image/svg+xml").end(PIXEL);
    else response.setHeader("content-type", "text/javascript").end("0");
  });
  server.on("upgrade", ({ url, headers }, socket) => {
    requests.push(url);
    // RFC 6455, section 4.2.2.
    const digest = createHash("sha1").update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
    const fields = `Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${digest.digest("base64")}`;
    socket.write(`HTTP/1.1 101 Switching Protocols\r\n${fields}\r\n\r\n`);
  });
  return { origin, port, requests };
}

/** Runs in the host page. */
async function showGreeter(hostScript, attributes) {
  await import(hostScript);
  const element = Object.assign(document.createElement("remote-component"), attributes);
  const replied = new Promise((reply) => Object.assign(element, { props: { city: "Lisbon", reply } }));
  document.body.append(element);
  const error = await new Promise((resolve) => {
    element.addEventListener("ready", () => resolve());
    element.addEventListener("error", ({ detail }) => resolve(detail));
  });
  return error ? { code: error.code, message: error.message } : { ...(await replied), height: element.offsetHeight };
}

const all = (outcome, value) => Object.fromEntries(Object.keys(outcome).map((key) => [key, value]));

for (const browser of BROWSERS) {
  describe(`policies in ${browser}`, () => {
    let page, caddy, sites, api, cdn, mirror, unlisted;
    const greet = (src, attributes) => page.evaluate(showGreeter, `${sites.public}/rc-host.js`, { src, ...attributes });
    const greeted = (inlineRan) => ({ greeting: "Hello, Lisbon", inlineRan, height: 64 });

    before(async () => {
      page = await reportingPage();
      [api, cdn, mirror, unlisted] = await Promise.all(Array.from({ length: 4 }, thirdParty));
      const upstream = await serve(({ url }, response) => {
        if (url === "/greeter.js") response.setHeader("content-type", "text/javascript").end(GREETER);
        else sendHtml(response, greeterPage('nonce="a"'), { "content-security-policy": "script-src 'nonce-a'" });
      });
      const root = makeFolder(SITE_FILES);
      const site = (...policy) => `remote_components {\nroot ${root}\n${policy.join("\n")}\n}`;
      const publisher = (id) => `publisher ${id} {\nroot ${makeFolder(SITE_FILES)}\n}`;
      caddy = await startCaddy({
        bare: `root * ${root}\nfile_server`,
        public: site(),
        none: site("network none"),
        list: site(`network ${api.origin} ws://127.0.0.1:${api.port}`, `resources ${cdn.origin} ${mirror.origin}`),
        forUs: site(`frame_ancestors ${page.origin}`),
        forOthers: site(`frame_ancestors http://localhost:${unlisted.port}`),
        opaque: site("opaque"),
        noInline: site("inline_code off", "runtime inline"),
        noInlineClosed: site("inline_code off", "runtime inline", "network none"),
        proxied: `remote_components\nreverse_proxy 127.0.0.1:${upstream.port}`,
        publishers: `scf_origin {\ndomain widgets.localhost\n${publisher("acme")}\n${publisher("münchen")}\n}\nremote_components`,
        gate: `remote_components\n${approvedWidgets({
          "test.one": WIDGET_FILES,
          "test.two": WIDGET_FILES,
          "test.greeter": { "index.html": greeterPage(), "greeter.js": GREETER },
        })}`,
      });
      sites = caddy.origins;
      await page.open(browser);
    });

    after(async () => {
      caddy?.stop();
      await page?.close();
    });

    test("a component gets props, calls back and is sized, on its own origin or opaque", async () => {
      assert.deepEqual(await greet(`${sites.public}/greeter.html`), greeted(true));
      assert.deepEqual(await greet(`${sites.public}/greeter.html`, { sandbox: "allow-scripts" }), greeted(true));
      assert.deepEqual(await greet(`${sites.none}/greeter.html`), greeted(true));
    });

    test("a list admits its API and its CDNs, and no others", async () => {
      const reach = (site, forData, forCode) =>
        page.reportFrom(`${site}/reach.html?${new URLSearchParams({ api: forData.origin, cdn: forCode.origin })}`);
      const everything = { fetch: true, websocket: true, script: true, image: true, redirectedScript: true };
      assert.deepEqual(await reach(sites.bare, unlisted, unlisted), everything);
      unlisted.requests.length = 0;

      assert.deepEqual(await reach(sites.list, api, cdn), everything);
      assert.deepEqual(await reach(sites.list, unlisted, unlisted), all(everything, false));
      assert.deepEqual(unlisted.requests, []);
      // An API is not a source of code, and a CDN is not an API.
      assert.deepEqual(await reach(sites.list, cdn, api), { ...all(everything, false), image: true });
    });

    test("a listed CDN may redirect to another listed one, but nowhere else", async () => {
      const runsVia = (site, { origin }) =>
        page.reportFrom(`${site}/script.html?${new URLSearchParams({ src: `${cdn.origin}/redirect?${origin}/a.js` })}`);
      assert.equal(await runsVia(sites.bare, unlisted), true);
      unlisted.requests.length = 0;
      assert.equal(await runsVia(sites.list, mirror), true);
      assert.equal(await runsVia(sites.list, unlisted), false);
      assert.deepEqual(unlisted.requests, []);
    });

    test("a closed page can follow our redirect from /x to /x/", async () => {
      assert.equal(await page.reportFrom(`${sites.list}/to-folder.html`), "/folder/");
      assert.equal(await page.reportFrom(`${sites.none}/to-folder.html`), "/folder/");
    });

    test("frame_ancestors admits a listed host and no other", async () => {
      assert.deepEqual(await greet(`${sites.forUs}/greeter.html`), greeted(true));
      assert.equal(await page.reportFrom(`${sites.forUs}/hello.html`), "hello");
      assert.equal(await page.reportFrom(`${sites.forOthers}/hello.html`, 1000), null);
      const { code, message } = await greet(`${sites.forOthers}/greeter.html`);
      assert.equal(code, "load");
      assert.match(message, /frame-ancestors/);
    });

    test("opaque takes away the origin and its storage, whatever the host's sandbox", async () => {
      assert.deepEqual(await page.reportFrom(`${sites.public}/origin.html`), { opaque: false, storage: true });
      assert.deepEqual(await page.reportFrom(`${sites.opaque}/origin.html`), { opaque: true, storage: false });
      assert.deepEqual(await greet(`${sites.opaque}/greeter.html`, { sandbox: "allow-scripts" }), greeted(true));
    });

    test("inline_code off stops the page's inline script, but not the inlined runtime", async () => {
      assert.deepEqual(await greet(`${sites.public}/greeter.html`), greeted(true));
      assert.deepEqual(await greet(`${sites.noInline}/greeter.html`), greeted(false));
      assert.deepEqual(await greet(`${sites.noInlineClosed}/greeter.html`), greeted(false));
    });

    test("an upstream's script nonce still holds, and the runtime runs under it", async () => {
      assert.deepEqual(await greet(`${sites.proxied}/`), greeted(false));
    });

    test("two publishers do not share storage", async () => {
      const stored = (label, query = "") =>
        page.reportFrom(`${sites.publishers.replace("127.0.0.1", `${label}.widgets.localhost`)}/storage.html${query}`);
      const [acme, munich] = ["qivthlmhyfekbiqklot42xv4vj", "65obox2vfsfsx5do6szif3tyfs"];
      await stored(acme, "?write=secret");
      assert.deepEqual(await stored(acme), ["secret", "secret"]);
      assert.deepEqual(await stored(munich), []);
    });

    test("an approved widget loads its own files, and none of another widget's", async () => {
      const one = sites.gate + (await caddy.widgetPath("test.one"));
      const two = sites.gate + (await caddy.widgetPath("test.two"));
      const load = (widget, from) => page.reportFrom(`${widget}?${new URLSearchParams({ from })}`);
      const everything = { module: true, script: true, style: true, image: true, frame: true };
      assert.deepEqual(await load(one, one), everything);
      assert.deepEqual(await load(two, two), everything);
      assert.deepEqual(await load(one, two), all(everything, false));
    });

    test("an approved widget works as an opaque component", async () => {
      const src = sites.gate + (await caddy.widgetPath("test.greeter"));
      assert.deepEqual(await greet(src, { sandbox: "allow-scripts" }), greeted(true));
    });
  });
}
