// What each policy setting allows and refuses, and a component's basic flow, in each browser.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { PIXEL, probePage } from "./support/pages.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { sendHtml, serve, startCaddy } from "./support/servers.mjs";

const GREETER = `rc.addEventListener("props-changed", () =>
  rc.props.reply({ greeting: "Hello, " + rc.props.city, inlineRan: window.inlineRan === true }))`;
const greeterPage = (attributes = "") => `<!doctype html><table height="64"><td></table>
  <script>inlineRan = true</script><script ${attributes} src="greeter.js"></script>`;

const GO = 'location.assign(new URLSearchParams(location.search).get("to"))';

const SITE_FILES = {
  "greeter.html": greeterPage(),
  "greeter.js": GREETER,
  "hello.html": probePage(() => "hello"),
  "folder/index.html": '<script src="report.js"></script>',
  "folder/report.js": 'parent.postMessage({ report: location.pathname + location.search + location.hash }, "*")',
  "go.html": '<script src="go.js"></script>',
  "go.js": GO,
  "reach.html": probePage(async (can, { api, cdn }) => ({
    fetch: await can.fetches(`${api}/data`),
    websocket: await can.connects(`${api.replace("http", "ws")}/socket`),
    script: await can.runs(`${cdn}/library.js`),
    image: await can.shows(`${cdn}/picture.svg`),
  })),
  "script.html": probePage((can, { src }) => can.runs(src)),
  "origin.html": probePage(async (can) => ({
    opaque: origin === "null",
    storage: await can.works(() => indexedDB.open("a")),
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

/** Fetches from its own origin, opens a socket to it, and then posts a form to it. */
const TALKER = probePage(async (can) => {
  const worked = [await can.fetches("/data"), await can.connects(`ws://${location.host}/socket`)];
  if (worked.includes(false)) return worked;
  document.body
    .appendChild(Object.assign(document.createElement("form"), { method: "post", action: "/posted" }))
    .submit();
  return new Promise(() => {});
});

/** An API and CDN that lets anyone read, and records what it was asked for. */
async function thirdParty() {
  const requests = [];
  const { server, origin, port } = await serve(({ url }, response) => {
    requests.push(url);
    response.setHeader("access-control-allow-origin", "*").setHeader("cache-control", "no-store");
    if (url.startsWith("/redirect?")) response.writeHead(302, { location: url.slice("/redirect?".length) }).end();
    else if (url.startsWith("/go.html")) sendHtml(response, `<script>${GO}</script>`);
    else if (url === "/talk.html") sendHtml(response, TALKER);
    else if (url === "/posted")
      sendHtml(
        response,
        probePage(() => "posted"),
      );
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
    element.addEventListener("error", () => element.error && resolve(element.error));
  });
  return error ? { code: error.code, message: error.message } : { ...(await replied), height: element.offsetHeight };
}

const all = (outcome, value) => Object.fromEntries(Object.keys(outcome).map((key) => [key, value]));

for (const browser of BROWSERS) {
  describe(`policies in ${browser}`, () => {
    let page, caddy, sites, api, cdn, application, unlisted;
    const greet = (src, attributes) => page.evaluate(showGreeter, `${sites.public}/rc-host.js`, { src, ...attributes });
    const greeted = (inlineRan) => ({ greeting: "Hello, Lisbon", inlineRan, height: 64 });

    before(async () => {
      page = await reportingPage();
      [api, cdn, unlisted] = await Promise.all(Array.from({ length: 3 }, thirdParty));
      const upstream = await serve(({ url }, response) => {
        if (url === "/greeter.js") response.setHeader("content-type", "text/javascript").end(GREETER);
        else sendHtml(response, greeterPage('nonce="a"'), { "content-security-policy": "script-src 'nonce-a'" });
      });
      application = await thirdParty();
      const root = makeFolder(SITE_FILES);
      const site = (...policy) => `remote_components {\nroot ${root}\n${policy.join("\n")}\n}`;
      const publisher = (id) => `publisher ${id} {\nroot ${makeFolder(SITE_FILES)}\n}`;
      caddy = await startCaddy({
        bare: `root * ${root}\nfile_server`,
        unset: site(),
        public: site("network public"),
        none: site("network none"),
        list: site(`network ${api.origin} ws://127.0.0.1:${api.port}`, `resources ${cdn.origin}`),
        pinned: site(`resources ${cdn.origin}/npm/chart@1.0/ ${cdn.origin}/one(1).js`),
        wrappedList: `remote_components {\nresources ${cdn.origin}\n}\nroot * ${root}\nfile_server`,
        strictList: site(`resources ${cdn.origin}`, "inline_code off"),
        // An application with an open redirect, under the default policy.
        application: `remote_components\nreverse_proxy ${application.origin}`,
        silentApplication: `remote_components {\nnetwork none\n}\nreverse_proxy ${application.origin}`,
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
      assert.deepEqual(await greet(`${sites.unset}/greeter.html`, { sandbox: "allow-scripts" }), greeted(true));
      assert.deepEqual(await greet(`${sites.none}/greeter.html`), greeted(true));
    });

    test("a list admits its API and its CDNs, and no others", async () => {
      const reach = (site, forData, forCode) =>
        page.reportFrom(`${site}/reach.html?${new URLSearchParams({ api: forData.origin, cdn: forCode.origin })}`);
      const everything = { fetch: true, websocket: true, script: true, image: true };
      assert.deepEqual(await reach(sites.bare, unlisted, unlisted), everything);
      unlisted.requests.length = 0;

      assert.deepEqual(await reach(sites.list, api, cdn), everything);
      assert.deepEqual(await reach(sites.list, unlisted, unlisted), all(everything, false));
      assert.deepEqual(unlisted.requests, []);
      // An API is not a source of code, and a CDN is not an API.
      assert.deepEqual(await reach(sites.list, cdn, api), { ...all(everything, false), image: true });
    });

    const runs = (site, src) => page.reportFrom(`${site}/script.html?${new URLSearchParams({ src })}`);
    const going = (site, to) => `${site}/go.html?${new URLSearchParams({ to })}`;

    test("with no settings a page fetches from, opens a socket to and submits to its own origin", async () => {
      assert.equal(await page.reportFrom(`${sites.application}/talk.html`), "posted");
      assert.equal(
        await page.evaluate(
          (src) => reportFrom(src, undefined, "allow-scripts allow-forms"),
          `${sites.application}/talk.html`,
        ),
        "posted",
      );
      assert.deepEqual(await page.reportFrom(`${sites.silentApplication}/talk.html`), [false, false]);
    });

    test("a file or a folder in resources admits only itself", async () => {
      const paths = [
        "/npm/chart@1.0/dist/a.js",
        "/one(1).js?v=2",
        "/npm/anyones/x.js?secret",
        "/one(1).js/x.js?secret",
      ];
      async function outcomes(site) {
        const ran = [];
        for (const path of paths) ran.push(await runs(site, cdn.origin + path));
        return ran;
      }
      assert.deepEqual(await outcomes(sites.list), [true, true, true, true]);
      cdn.requests.length = 0;
      assert.deepEqual(await outcomes(sites.pinned), [true, true, false, false]);
      assert.deepEqual(cdn.requests, paths.slice(0, 2));
    });

    test("a listed CDN cannot redirect a script elsewhere", async () => {
      const src = `${cdn.origin}/redirect?${unlisted.origin}/a.js`;
      assert.equal(await runs(sites.bare, src), true);
      unlisted.requests.length = 0;
      assert.equal(await runs(sites.list, src), false);
      assert.deepEqual(unlisted.requests, []);
    });

    // In the others, only the element stops a navigation.
    if (browser === "chromium") {
      test("a page cannot navigate to a redirect that leads elsewhere, or beside a listed folder", async () => {
        const via = (origin, name) => `${origin}/redirect?${unlisted.origin}/${name}`;
        const open = (...urls) =>
          page.evaluate(
            (all) => Promise.all(all.map((src) => new Promise((onload) => Object.assign(addFrame(src), { onload })))),
            urls,
          );
        unlisted.requests.length = cdn.requests.length = application.requests.length = 0;
        await open(
          going(sites.list, via(cdn.origin, "by-cdn")),
          going(sites.list, via(api.origin, "by-api")),
          going(sites.application, via("", "by-own")),
          going(sites.pinned, `${cdn.origin}/npm/anyones/page.html`),
        );
        const redirected = ({ requests }) => requests.some((url) => url.startsWith("/redirect"));
        await until("the redirects to be sent", () => [cdn, api, application].every(redirected));
        await open(going(sites.bare, via(cdn.origin, "with-no-policy")));
        await until("the later one, with no policy, to get through", () => unlisted.requests.length > 0);
        await sleep(300);
        assert.deepEqual(unlisted.requests, ["/with-no-policy"]);
        assert.ok(!cdn.requests.includes("/npm/anyones/page.html"));
      });
    }

    test("a closed page can follow its own redirect from /x to /x/", async () => {
      for (const site of ["unset", "none", "list", "wrappedList", "strictList"]) {
        const src = going(sites[site], "/folder?a=1#part");
        assert.equal(await page.reportFrom(src), "/folder/?a=1#part", site);
        const opaque = await page.evaluate((url) => reportFrom(url, undefined, "allow-scripts"), src);
        assert.equal(opaque, "/folder/?a=1#part", `${site}, opaque`);
      }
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
      // WebKit keeps no list of a third party's databases.
      assert.deepEqual(await stored(acme), browser === "webkit" ? ["secret"] : ["secret", "secret"]);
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
