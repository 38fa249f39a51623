// The basic flow and the isolation probe in each mode, in stock browsers.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { SHIM_SITE, shimBase } from "./support/components.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { PIXEL } from "./support/pages.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { serve, startCaddy } from "./support/servers.mjs";

/** Runs in the remote. */
async function probe() {
  const works = async (attempt) => Boolean(await Promise.try(attempt).catch(() => false));
  const reach = {
    dom: await works(() => parent.document.body),
    url: await works(() => top.location.href),
    cookie: await works(() => document.cookie.includes("secret")),
    storage: await works(() => localStorage.secret),
    image: await works(() =>
      Object.assign(new Image(), { src: rc.props.image })
        .decode()
        .then(() => true),
    ),
  };
  const { color, lineHeight } = getComputedStyle(document.body);
  const sum = await rc.props.add(2, 3);
  const fromOverlay = await new Promise((done) => {
    const html = `<script>rc.addEventListener("props-changed", () => rc.props.done(rc.props.word))</${"script"}>`;
    const overlay = rc.overlay({
      kind: "popover",
      anchor: document.body,
      html,
      props: { word: "hello", done: (word) => done(word) ?? overlay.close() },
    });
    overlay.ready.catch(({ code }) => done(code));
  });
  rc.props.report({ origin, reach, flow: { color, lineHeight, sum, fromOverlay } });
}

const PAGE = `<div style="height: 42px"></div><script>rc.addEventListener("props-changed", ${probe}, { once: true })</script>`;

/** Runs in the host. */
async function show(module, settings, image) {
  await import(module);
  // biome-ignore lint/suspicious/noDocumentCookie: the probe reads it in the same way
  document.cookie = localStorage.secret = "secret=1";
  const element = Object.assign(document.createElement("remote-component"), { timeout: 25_000, ...settings });
  element.style.cssText = "color: rgb(1, 2, 3); font: 10px/1.5 serif";
  const outcome = await new Promise((resolve) => {
    const ready = new Promise((onReady) => element.addEventListener("ready", onReady));
    element.addEventListener("error", ({ detail }) => resolve({ error: detail.code }));
    element.props = { image, add: (a, b) => a + b, report: (found) => void ready.then(() => resolve(found)) };
    document.body.replaceChildren(element);
  });
  return { ...outcome, height: element.offsetHeight };
}

for (const browser of BROWSERS) {
  describe(`isolation modes in ${browser}`, () => {
    const FLOW = { color: "rgb(1, 2, 3)", lineHeight: "15px", sum: 5, fromOverlay: "hello" };
    const NOTHING = { dom: false, url: false, cookie: false, storage: false, image: false };
    let caddy;
    let page;
    let images;
    let src;

    before(async () => {
      images = await serve((_request, response) =>
        response.writeHead(200, { "content-type": "image/svg+xml" }).end(PIXEL),
      );
      const root = makeFolder({ "index.html": PAGE });
      caddy = await startCaddy({
        widgets: `remote_components {\nroot ${root}\n}`,
        closed: `remote_components {\nroot ${root}\nnetwork none\n}`,
        listed: `remote_components {\nroot ${root}\nnetwork ${images.origin}\n}`,
        gate: `remote_components\n${approvedWidgets({ "test.probe": { "index.html": PAGE } })}`,
        shim: SHIM_SITE,
      });
      src = `${caddy.origins.widgets}/`;
      page = await reportingPage();
      await page.open(browser);
    });

    after(async () => {
      caddy?.stop();
      await page?.close();
    });

    const run = (settings) => page.evaluate(show, `${src}rc-host.js`, settings, images.origin);

    test("the probe does find the host's secrets from the host's origin", async () => {
      const reach = await page.evaluate(
        async (code, image) => {
          // biome-ignore lint/suspicious/noDocumentCookie: the probe reads it in the same way
          document.cookie = localStorage.secret = "secret=1";
          const view = addFrame("about:blank").contentWindow;
          return new Promise((report) => {
            view.rc = {
              props: { image, add() {}, report },
              overlay: ({ props }) => setTimeout(props.done) && { close() {}, ready: Promise.resolve() },
            };
            view.eval(`(${code})()`);
          }).then((found) => found.reach);
        },
        String(probe),
        images.origin,
      );
      assert.deepEqual(reach, { dom: true, url: true, cookie: true, storage: true, image: true });
    });

    const isolated = (url) => ({ src: url, isolation: "scf", scf: { base: shimBase(caddy.origins.shim) } });
    const reachesImage = async (settings) => {
      const { reach, error } = await run(settings);
      return error ?? reach.image;
    };

    // Only Chromium applies a host's policy to a URL.
    const byUrl = browser === "chromium" ? false : "unsupported";
    const modes = {
      "own origin": [() => ({ src }), /^http:..127/, byUrl],
      opaque: [() => ({ src, sandbox: "allow-scripts" }), /^null$/, byUrl],
      html: [() => ({ html: PAGE }), /^null$/, false],
      scf: [() => isolated(src), /^http:..\w{50}-h\d+\.sandbox/, false],
    };
    for (const [name, [settings, origin, underNone]] of Object.entries(modes)) {
      test(`${name}: the page reaches nothing of the host's, and under network none no server`, async () => {
        const { origin: actual, ...open } = await run(settings());
        assert.match(actual, origin);
        assert.deepEqual(open, { reach: { ...NOTHING, image: true }, flow: FLOW, height: 42 });
        assert.equal(await reachesImage({ ...settings(), network: "none" }), underNone);
      });
    }

    test("a URL runs only if the browser or its server holds it to the host's network", async () => {
      const { closed, listed } = caddy.origins;
      assert.equal(await reachesImage({ src: listed, network: images.origin }), true);
      assert.equal(await reachesImage({ src: listed, network: "none" }), byUrl);
      assert.equal(await reachesImage({ src: closed, network: "none" }), false);
    });

    test("a page in a Safe Content Frame keeps its server's policy, and loses popups under a closed one", async () => {
      const hasPopups = () =>
        page.evaluate(() =>
          document.body.firstChild.shadowRoot.querySelector("iframe").sandbox.contains("allow-popups"),
        );
      assert.deepEqual([await reachesImage(isolated(src)), await hasPopups()], [true, true]);
      assert.deepEqual([await reachesImage(isolated(caddy.origins.listed)), await hasPopups()], [true, false]);
      assert.equal(await reachesImage({ ...isolated(caddy.origins.closed), network: "public" }), false);
    });

    test("html under network none cannot navigate to another server", async () => {
      const asked = [];
      const { origin } = await serve(({ url }, response) => asked.push(url) && response.writeHead(204).end());
      const leave = async (module, network, url) => {
        await import(module);
        const html = `<script>location = "${url}"; top.postMessage("leaving", "*")</${"script"}>`;
        document.body.append(Object.assign(document.createElement("remote-component"), { html, network }));
        await new Promise((resolve) => addEventListener("message", ({ data }) => data === "leaving" && resolve()));
      };
      for (const network of ["none", "public"])
        await page.evaluate(leave, `${src}rc-host.js`, network, `${origin}/${network}`);
      await until("the later, public one to get through", () => asked.includes("/public"));
      assert.deepEqual(asked, ["/public"]);
    });

    test("an approved widget is opaque and closed, and is refused a Safe Content Frame", async () => {
      const widget = caddy.origins.gate + (await caddy.widgetPath("test.probe"));
      const outcome = await run({ src: widget, sandbox: "allow-scripts" });
      const flow = { ...FLOW, fromOverlay: "overlay" }; // an html overlay would escape its policy
      assert.deepEqual(outcome, { origin: "null", reach: NOTHING, flow, height: 42 });
      assert.equal((await run(isolated(widget))).error, "security");
    });
  });
}
