// The host against a remote that abuses overlays and the focus.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenRemotes } from "./support/handwritten.mjs";
import { overlayHelpers } from "./support/overlays.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { serve, startCaddy } from "./support/servers.mjs";

describe("a remote that abuses overlays", () => {
  const rig = componentFixture();
  const { show } = handwrittenRemotes(rig);
  const { panel, count, content, focused } = overlayHelpers(rig);
  let lastId = 0;

  /** Resolves to the refusal's code and message, or to null. */
  async function open(frame, source, fields) {
    const params = { id: `o${++lastId}`, kind: "dialog", content: { props: { v: {} }, ...source }, ...fields };
    const { error } = await frame.evaluate((given) => request("rc/overlay/open", given), params);
    return error ? `${error.data.code}: ${error.data.message}` : null;
  }

  test("content from a foreign origin is refused unless the host lists it, and is then labelled with both", async () => {
    const src = rig.publish("Foreign");
    assert.match(await open(await show(), { src }), /^overlay: .*overlayOrigins/);
    assert.match(await open(await show(undefined, { "overlay-origins": rig.otherStranger }), { src }), /^overlay/);
    assert.equal(await count(), 0);
    assert.equal(await open(await show(undefined, { "overlay-origins": rig.widgets }), { src }), null);
    assert.equal(
      await panel().locator("footer").textContent(),
      `From ${new URL(src).host}, opened by ${new URL(rig.stranger).host}`,
    );
  });

  test("an empty list turns all overlays off", async () => {
    await rig.show({ src: rig.publishOpen("Owner") });
    const attempt = async () =>
      (await rig.frame()).evaluate(() => rc.overlay({ kind: "dialog", html: "Hi" }).ready.catch(({ code }) => code));
    assert.equal(await attempt(), undefined);
    await rig.page.evaluate(() => Object.assign(element, { overlayOrigins: [] }) && null);
    await rig.status("ready");
    assert.deepEqual([await attempt(), await count()], ["overlay", 0]);
  });

  test("an html owner is same-origin with nothing", async () => {
    const owner = await rig.show({ html: "Owner" });
    const code = await owner.evaluate(
      (src) => rc.overlay({ kind: "dialog", src }).ready.catch((error) => error.code),
      rig.host,
    );
    assert.equal(code, "overlay");
  });

  test("even with any origin allowed, bad requests are refused, and so is one too many", async () => {
    const frame = await show(undefined, { "overlay-origins": "any" });
    const refusals = [
      [{ src: "javascript:parent.pwned=1" }, {}, /absolute http/],
      [{ src: "/relative" }, {}, /absolute http/],
      [{ src: `${rig.host}/account` }, {}, /this page's origin/],
      [{ src: rig.widgets, html: "Hi" }, {}, /either src or html/],
      [{ html: "Hi" }, { kind: "popover" }, /needs an anchor/],
      [{ html: "Hi", props: { v: [] } }, {}, /must be an object/],
      [{ html: "Hi", props: { v: {}, f: [["toString", "call"]] } }, {}, /must be an object/],
      [{ html: "a".repeat(2_000_001) }, {}, /^protocol/],
      [{ html: "Hi" }, { kind: "fullscreen" }, /^protocol/],
    ];
    for (const [source, fields, reason] of refusals) assert.match(await open(frame, source, fields), reason);
    assert.equal(await count(), 0);

    const pending = { src: `${rig.stranger}/never` };
    assert.equal(await open(frame, pending, { id: "same" }), null);
    assert.match(await open(frame, pending, { id: "same" }), /already open/);
    for (let more = 0; more < 7; more++) assert.equal(await open(frame, { html: "" }), null);
    assert.match(await open(frame, pending), /8 overlays are open/);
  });

  test("a popover stays by its owner's frame, and catches no click until it is visible", async () => {
    const frame = await show();
    const fields = { kind: "popover", anchor: { x: 1000, y: 500, width: 9, height: 9 }, offset: 400 };
    await open(frame, { src: `${rig.stranger}/never` }, fields);
    assert.equal(await panel().evaluate((each) => getComputedStyle(each).pointerEvents), "none");
    await open(frame, { html: "Hi" }, fields);
    await content();
    const { x, y } = await panel().boundingBox();
    assert.deepEqual([x, y], [600, 164]);
  });

  test("html content is no way around the owner's server's policy", async () => {
    const reached = [];
    const { origin } = await serve((request, response) => reached.push(request.url) && response.writeHead(204).end());
    const leak = async (target) => {
      await new Promise((onerror) => Object.assign(new Image(), { onerror, src: `${target}/image` }));
      setTimeout(() => location.assign(`${target}/navigation`), 50);
    };
    await open(await show(), { html: "Hi" });
    const overlay = await content();
    assert.equal(await overlay.evaluate(() => origin), "null");
    await overlay.evaluate(leak, `${origin}/overlay`);
    await until("the overlay to be removed", async () => (await count()) === 0);

    await (await rig.show({ html: "Hi", network: "public" })).evaluate(leak, `${origin}/unconfined`);
    await until("an unconfined document to get through", () => reached.length >= 2);
    assert.deepEqual(reached, ["/unconfined/image", "/unconfined/navigation"]);
  });

  test("a transparent overlay of any size has a ground, a border and its publisher's name in view", async () => {
    const html = '<div style="width: 9000px; height: 9000px; opacity: 0"></div>';
    for (const kind of ["popover", "dialog"]) {
      await open(await show(), { html }, { kind, anchor: { x: 0, y: 0, width: 1, height: 1 } });
      await content();
      await until(`the ${kind}'s footer to be what is drawn at its place`, () =>
        panel().evaluate((each) => {
          const { x, y, width, height } = each.lastChild.getBoundingClientRect();
          return each.getRootNode().elementFromPoint(x + width / 2, y + height / 2) === each.lastChild;
        }),
      );
      const look = await panel().evaluate((each) => {
        const { backgroundColor, borderTopWidth, opacity } = getComputedStyle(each);
        return [backgroundColor, borderTopWidth, opacity];
      });
      assert.deepEqual(look, ["rgb(255, 255, 255)", "1px", "1"]);
      await rig.page.evaluate(() => element.remove());
    }
  });

  describe("under its server's policy", () => {
    let caddy;
    let origins;

    /** Runs in the owner. */
    const attempt = (given) =>
      rc.overlay({ kind: "popover", anchor: document.body, ...given }).ready.then(
        () => "shown",
        ({ code, message }) => `${code}: ${message}`,
      );
    const showOwner = (src, attributes) => rig.show({ src, sandbox: "allow-scripts", ...attributes });
    const htmlFrom = async (src, attributes) => (await showOwner(src, attributes)).evaluate(attempt, { html: "Hi" });

    before(async () => {
      const files = { "index.html": "Owner", "menu.html": "Menu" };
      const root = makeFolder(files);
      const components = (...lines) => `remote_components {\nroot ${root}\n${lines.join("\n")}\n}`;
      const wrapped = (line) => `root * ${root}\nfile_server\nremote_components {\n${line}\n}`;
      caddy = await startCaddy({
        moved: components("runtime_base /rc/", "network public"),
        movedAndClosed: components("runtime_base /rc/"),
        mixed: `handle_path /closed/* {\n${components("network none")}\n}\nhandle {\n${components("network public")}\n}`,
        wrappedForUs: wrapped(`network public\nframe_ancestors ${rig.host}`),
        wrapped: wrapped("network none"),
        gate: `${components("network public")}\n${approvedWidgets({ "test.menu": files }).replace("approve ", "public\napprove ")}`,
      });
      origins = caddy.origins;
    });
    after(() => caddy?.stop());

    test("an html overlay is refused to a closed page, wherever its runtime is and whatever is beside it", async () => {
      for (const src of [origins.moved, origins.mixed, origins.wrappedForUs])
        assert.equal(await htmlFrom(src), "shown");
      for (const src of [origins.movedAndClosed, `${origins.mixed}/closed/`]) {
        assert.match(await htmlFrom(src), /^overlay: .*would escape/);
        assert.equal(await (await rig.frame()).evaluate(attempt, { src: "menu.html" }), "shown");
      }
      const isolated = { isolation: "scf", scf: rig.scf, sandbox: "allow-scripts allow-same-origin" };
      assert.equal(await htmlFrom(origins.moved, isolated), "shown");
      assert.match(await htmlFrom(origins.movedAndClosed, isolated), /would escape/);
    });

    test("an html overlay is refused when the host cannot read the page's policy", async () => {
      assert.match(await htmlFrom(origins.wrapped), /^overlay: .*read this page's policy/);
      assert.equal(await htmlFrom(origins.moved), "shown");
      await rig.restrict("connect-src 'none'");
      assert.match(await htmlFrom(origins.moved), /^overlay: .*read this page's policy/);
      assert.equal(await (await rig.frame()).evaluate(attempt, { src: "menu.html" }), "shown");
    });

    test("an approved widget's overlay is a file of its own package, whatever origins the host allows", async () => {
      const home = origins.gate + (await caddy.widgetPath("test.menu"));
      const others = [{ html: "Hi" }, { src: "/menu.html" }, { src: `${origins.moved}/menu.html` }];
      const anywhere = { "overlay-origins": "any" };
      const page = await showOwner(origins.gate, anywhere);
      for (const content of others) assert.equal(await page.evaluate(attempt, content), "shown");
      for (const src of [home, `${origins.gate}/test.menu/`]) {
        const widget = await showOwner(src, anywhere);
        for (const content of others) assert.match(await widget.evaluate(attempt, content), /^overlay/);
        assert.equal(await widget.evaluate(attempt, { src: `${home}menu.html` }), "shown");
      }
    });
  });

  test("content inherits its owner's sandbox and network", async () => {
    const owner = await rig.show({ src: rig.publish("Owner"), sandbox: "allow-scripts", network: "none" });
    await owner.evaluate((src) => rc.overlay({ kind: "dialog", src }).ready, rig.publish("Hi"));
    await content();
    const [sandbox, csp] = await panel()
      .frameLocator("iframe")
      .locator("iframe")
      .evaluate((each) => [each.sandbox.value, each.csp]);
    assert.equal(sandbox, "allow-scripts");
    assert.match(csp, /connect-src data: blob:/);
  });

  test("a remote moves the host's focus only when it has it", async () => {
    const frame = await show();
    await rig.page.evaluate(() => element.insertAdjacentHTML("beforebegin", '<input id="before"><input id="typing">'));
    await rig.page.evaluate(() => element.insertAdjacentHTML("afterend", '<input disabled><input id="after">'));
    const exit = (direction) =>
      frame.evaluate((to) => notify("focus-exit", { direction: to }) ?? request("sync", {}), direction);
    await rig.page.focus("#before");
    await exit("next");
    assert.equal(await rig.page.evaluate(() => document.activeElement.id), "before");
    for (const [direction, id] of [
      ["next", "after"],
      ["previous", "typing"],
    ]) {
      await rig.page.evaluate(() => element.focus());
      await exit(direction);
      await focused(rig.page, id);
    }
    await eventually(frame, () =>
      received.some(({ method, params }) => method === "rc/focus" && params.target === "first"),
    );
  });
});
