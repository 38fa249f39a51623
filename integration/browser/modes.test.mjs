// The basic flow and the isolation probe in each mode, in stock browsers.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { shimBase, shimSite } from "./support/components.mjs";
import { HANDWRITTEN_PAGE } from "./support/handwritten.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { PIXEL } from "./support/pages.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { sendHtml, serve, startCaddy } from "./support/servers.mjs";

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

const LIKE_A_WIDGET = `test.probe/${"a".repeat(64)}/${"b".repeat(32)}/`;

/** Runs in the host. */
async function show(module, settings, image) {
  await import(module);
  // biome-ignore lint/suspicious/noDocumentCookie: the probe reads it in the same way
  document.cookie = localStorage.secret = "secret=1";
  const element = Object.assign(document.createElement("remote-component"), { timeout: 25_000, ...settings });
  element.style.cssText = "color: rgb(1, 2, 3); font: 10px/1.5 serif";
  const outcome = await new Promise((resolve) => {
    const ready = new Promise((onReady) => element.addEventListener("ready", onReady));
    element.addEventListener("error", () => element.error && resolve({ error: element.error.code }));
    element.addEventListener(
      "error",
      ({ detail }) => /rc-runtime/.test(detail.data?.url) && resolve({ error: detail.message }),
    );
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
      // It says that it is closed, in each way that it can.
      const pretender = await serve((_request, response) =>
        sendHtml(response, PAGE, {
          "content-security-policy": "form-action 'none'; connect-src 'none'",
          "rc-policy": '{"network": [], "resources": []}',
        }),
      );
      const root = makeFolder({ "index.html": PAGE, [`${LIKE_A_WIDGET}index.html`]: PAGE });
      caddy = await startCaddy({
        widgets: `remote_components {\nroot ${root}\nnetwork public\n}`,
        unset: `remote_components {\nroot ${root}\n}`,
        withCdn: `remote_components {\nroot ${root}\nnetwork none\nresources ${images.origin}/pinned/\n}`,
        overUpstream: `remote_components {\nnetwork public\nframe_ancestors http://localhost:*\n}\nreverse_proxy ${pretender.origin}`,
        closed: `remote_components {\nroot ${root}\nnetwork none\n}`,
        listed: `remote_components {\nroot ${root}\nnetwork ${images.origin}\n}`,
        gate: `remote_components\n${approvedWidgets({ "test.probe": { "index.html": PAGE } })}`,
        shim: shimSite("network public"),
        unsetShim: shimSite(),
      });
      src = `${caddy.origins.widgets}/`;
      page = await reportingPage();
      await page.open(browser);
    });

    after(async () => {
      caddy?.stop();
      await page?.close();
    });

    const run = (settings, path = "") => page.evaluate(show, `${src}rc-host.js`, settings, images.origin + path);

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
    const reachesImage = async (settings, path) => {
      const { reach, error } = await run(settings, path);
      return error ?? reach.image;
    };

    // Only Chromium applies a host's policy to a URL.
    const byUrl = browser === "chromium" ? false : "unsupported";
    const modes = {
      "own origin": [() => ({ src }), /^http:..127/, byUrl],
      opaque: [() => ({ src, sandbox: "allow-scripts" }), /^null$/, byUrl],
      html: [() => ({ html: PAGE, network: "public" }), /^null$/, false],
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

    test("with no settings, a page starts in each mode and loads nothing from another server", async () => {
      const { unset, unsetShim } = caddy.origins;
      const scf = { isolation: "scf", scf: { base: shimBase(unsetShim) } };
      for (const [settings, fromOverlay] of [
        [{ src: unset }, "overlay"], // an html overlay would escape its server's policy
        [{ src: unset, sandbox: "allow-scripts" }, "overlay"],
        [{ html: PAGE }, "hello"],
        [{ src: unset, ...scf }, "overlay"],
        [{ html: PAGE, ...scf }, "hello"],
      ]) {
        const { reach, flow, error } = await run(settings);
        assert.deepEqual(
          [error, reach, flow],
          [undefined, NOTHING, { ...FLOW, fromOverlay }],
          JSON.stringify(settings),
        );
      }
    });

    test("resources on the element admits its files and folders, and nothing beside them", async () => {
      const resources = `${images.origin}/pinned/ ${images.origin}/one.svg`;
      for (const settings of [
        { html: PAGE, resources },
        { ...isolated(src), resources },
      ]) {
        const reached = [];
        for (const path of ["/pinned/a.svg", "/one.svg", "/anyones/a.svg?secret"]) {
          reached.push(await reachesImage(settings, path));
        }
        assert.deepEqual(reached, [true, true, false]);
      }
    });

    test("a server that is open in any way is not taken for closed", async () => {
      const { withCdn, overUpstream, widgets } = caddy.origins;
      for (const url of [withCdn, overUpstream, `${widgets}/${LIKE_A_WIDGET}`]) {
        assert.equal(await reachesImage({ src: url }, "/pinned/a.svg"), true, url);
        assert.equal(await reachesImage({ src: url, network: "none" }, "/pinned/a.svg"), byUrl, url);
      }
      const narrowedTo = (path) =>
        reachesImage({ src: withCdn, network: "none", resources: images.origin + path }, "/pinned/a.svg");
      assert.deepEqual([await narrowedTo("/pinned/"), await narrowedTo("/other/")], [true, byUrl]);
    });

    test("a page in a Safe Content Frame keeps its server's policy, and loses popups under a closed one", async () => {
      const hasPopups = () =>
        page.evaluate(() =>
          document.body.firstChild.shadowRoot
            .querySelector("iframe")
            .contentDocument.querySelector("iframe")
            .sandbox.contains("allow-popups"),
        );
      assert.deepEqual([await reachesImage(isolated(src)), await hasPopups()], [true, true]);
      assert.deepEqual([await reachesImage(isolated(caddy.origins.listed)), await hasPopups()], [true, false]);
      assert.equal(await reachesImage({ ...isolated(caddy.origins.closed), network: "public" }), false);
    });

    test("a page that tries to leave its origin is removed, and the host is told where it would have gone", async () => {
      const asked = [];
      const elsewhere = await serve(({ url }, response) => asked.push(url) && sendHtml(response, "Elsewhere"));
      const leave = `<script>location = "${elsewhere.origin}/secret"</${"script"}>`;
      const readable = { "access-control-allow-origin": "*" };
      const leaver = await serve(({ url }, response) =>
        url === "/"
          ? sendHtml(response, leave, readable)
          : response.writeHead(302, { location: elsewhere.origin }).end(),
      );
      for (const settings of [
        { src: leaver.origin },
        { src: leaver.origin, sandbox: "allow-scripts" },
        { src: `${leaver.origin}/redirect` },
        { html: leave },
        isolated(leaver.origin),
      ]) {
        assert.equal((await run(settings)).error, "security", JSON.stringify(settings));
      }
      const message = await page.evaluate(() => document.body.firstChild.error.message);
      assert.ok(message.includes(`tried to move to ${elsewhere.origin},`), message);
      assert.deepEqual(asked, []);

      await page.evaluate((url) => void addFrame(url), leaver.origin);
      await until("the same page to leave a plain frame", () => asked.includes("/secret"));
    });

    test("a fragment, a javascript: link and a download are not taken for leaving", async () => {
      const html = `<a href="javascript:void 0"></a><a download></a><script>
        rc.addEventListener("props-changed", async () => {
          document.links[0].click();
          for (const href of [URL.createObjectURL(new Blob(["text"])), "data:,text"])
            Object.assign(document.body.children[1], { href }).click();
          await new Promise((onhashchange) => Object.assign(window, { onhashchange }).location.hash = "part");
          setTimeout(() => rc.props.report({ reach: { image: "stayed" } }), 200);
        }, { once: true })</${"script"}>`;
      const { origin } = await serve((_request, response) =>
        sendHtml(response, `<script src="${src}rc-runtime.js"></${"script"}>${html}`),
      );
      for (const settings of [{ src: origin }, { html }, { ...isolated(), html }]) {
        assert.equal(await reachesImage(settings), "stayed", Object.keys(settings).join());
      }
    });

    test("the page learns the host's origin and no more, and can post to its parent", async () => {
      const html = `<script>parent.postMessage({ knows: [document.referrer, document.baseURI] }, "*")</${"script"}>`;
      const { origin } = await serve((_request, response) => sendHtml(response, html));
      const learns = (settings) =>
        page.evaluate(async (given) => {
          history.replaceState(null, "", "/?secret");
          document.body.replaceChildren(Object.assign(document.createElement("remote-component"), given));
          return new Promise((resolve) => addEventListener("message", ({ data }) => data.knows && resolve(data.knows)));
        }, settings);
      assert.equal((await learns({ src: origin }))[0], `${page.origin}/`);
      assert.doesNotMatch(String(await learns({ html })), /secret/);
    });

    test("a runtime that hears only its parent gets its port", async () => {
      const html = `${HANDWRITTEN_PAGE}<script>hello("some-session");
        addEventListener("message", async () => notify("ready", { size: { width: 0, height: 9, minContent: 0, maxContent: 0 } })
          ?? call(["report"], { v: [{ reach: { image: "connected" } }] }))</${"script"}>`;
      const { origin } = await serve((_request, response) => sendHtml(response, html));
      assert.equal(await reachesImage({ src: origin }), "connected");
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
