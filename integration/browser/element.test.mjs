import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { HANDWRITTEN_PAGE, PUBLIC } from "./support/handwritten.mjs";
import { serve } from "./support/servers.mjs";

describe("<remote-component>", () => {
  const rig = componentFixture();
  const hasFrame = () => rig.page.evaluate(() => element.shadowRoot.querySelector("iframe") !== null);
  const frameAttributes = () =>
    rig.page.evaluate(() => {
      const { sandbox, allow, referrerPolicy } = pageFrame();
      const { title } = element.shadowRoot.querySelector("iframe");
      return { sandbox: sandbox.value, allow, title, referrerPolicy };
    });

  test("goes from idle through loading to ready, and shows its children until then", async () => {
    await rig.mount({});
    const seen = await rig.page.evaluate(async (src) => {
      element.innerHTML = "<p>Loading</p>";
      const look = () => [element.dataset.rcStatus, element.firstChild.checkVisibility()];
      const idle = look();
      element.src = src;
      const loading = look();
      await new Promise((resolve) => element.addEventListener("ready", resolve));
      return [idle, loading, look()].flat();
    }, rig.publish("Hello"));
    assert.deepEqual(seen, ["idle", true, "loading", true, "ready", false]);
  });

  test("takes properties that were set before it was upgraded", async () => {
    await rig.page.evaluate((src) => {
      window.element = document.implementation.createHTMLDocument().createElement("remote-component");
      document.body.append(Object.assign(element, { src, props: { early: true } }));
    }, rig.publish("Hello"));
    await rig.status("ready");
    assert.deepEqual(await (await rig.frame()).evaluate(() => rc.props), { early: true });
  });

  test("confines the frame by default", async () => {
    const src = rig.publishOpen("Hello");
    const asks = () => confirm("Shown?");
    rig.page.once("dialog", (dialog) => dialog.accept());
    assert.equal(await (await rig.show({ src })).evaluate(asks), false);
    assert.deepEqual(await frameAttributes(), {
      sandbox: "allow-scripts allow-same-origin allow-forms allow-popups allow-popups-to-escape-sandbox",
      allow: "",
      title: "Remote component",
      referrerPolicy: "strict-origin",
    });
    assert.equal(await (await rig.show({ src, sandbox: "allow-scripts allow-modals" })).evaluate(asks), true);
  });

  test("tells the page only the host's origin, and no server the nonce", async () => {
    const page = `<script src="${rig.widgets}/rc-runtime.js"></script><img src="/picture" referrerpolicy="unsafe-url">`;
    const src = rig.plain(page);
    await rig.page.evaluate(() => {
      document.head.append(Object.assign(document.createElement("meta"), { name: "referrer", content: "unsafe-url" }));
    });
    assert.equal(await (await rig.addFrame({ src })).evaluate(() => document.referrer), rig.page.url());

    rig.requests.length = 0;
    const frame = await rig.show({ src: `${src}#/route` });
    assert.equal(await frame.evaluate(() => document.referrer), `${rig.host}/`);
    assert.equal(await frame.evaluate(() => location.hash), "#/route");
    const sent = rig.requests
      .filter(({ url }) => url !== "/favicon.ico")
      .map(({ url, headers }) => [url, headers.referer]);
    assert.deepEqual(sent, [
      [new URL(src).pathname, `${rig.host}/`],
      ["/picture", src],
    ]);
  });

  test("passes on sandbox, allow and frame-title, and works with an opaque frame", async () => {
    const attributes = { sandbox: "allow-scripts", allow: "fullscreen", "frame-title": "Weather" };
    const frame = await rig.show({ src: rig.publish("Hello"), ...attributes }, () => ({ ping: () => "pong" }));
    const { sandbox, allow, title } = await frameAttributes();
    assert.deepEqual([sandbox, allow, title], Object.values(attributes));
    await rig.page.evaluate(() => element.setAttribute("frame-title", "Rain"));
    assert.equal((await frameAttributes()).title, "Rain");
    assert.deepEqual(await frame.evaluate(async () => [origin, await rc.props.ping()]), ["null", "pong"]);
  });

  test("refuses a remote on the host's origin, which could reach into the host", async () => {
    const src = rig.plain(`<script src="${rig.widgets}/rc-runtime.js"></script>`, { origin: rig.host });
    const reachesHost = () => {
      try {
        return Boolean(parent.document.body);
      } catch {
        return false;
      }
    };
    assert.equal(await (await rig.show({ src, "dangerously-allow-same-origin": "" })).evaluate(reachesHost), true);

    const unsafe = [{}, { sandbox: "allow-scripts\tALLOW-SAME-ORIGIN" }, { "dangerously-allow-same-origin": "false" }];
    for (const attributes of unsafe) {
      assert.equal((await rig.failure({ src, ...attributes })).code, "security");
      assert.equal(await hasFrame(), false);
    }
    assert.equal(await (await rig.show({ src, sandbox: "allow-scripts" })).evaluate(reachesHost), false);
  });

  test("removes a remote that redirects to the host's origin", async () => {
    const location = rig.plain(`<script src="${rig.widgets}/rc-runtime.js"></script>`, { origin: rig.host });
    const { origin: src } = await serve((_request, response) => response.writeHead(302, { location }).end());
    assert.equal(await (await rig.addFrame({ src })).evaluate(() => parent.location.origin), rig.host);
    const { code, message } = await rig.failure({ src });
    assert.deepEqual([code, await hasFrame()], ["security", false]);
    assert.match(message, /tried to move to http:..localhost/);
  });

  test("a page that may leave its origin is removed on the host's, and gets no connection on another", async () => {
    const headers = PUBLIC;
    const leaveFor = (url) =>
      rig.failure({
        src: rig.plain(`<script>location = "${url}" + location.hash</script>`, { headers }),
        network: "public",
      });
    const onHost = await leaveFor(rig.plain("Hello", { origin: rig.host, headers }));
    assert.match(onHost.message, /moved to this page's origin/);
    const silent = await leaveFor(
      rig.plain(`<script src="${rig.widgets}/rc-runtime.js"></script>`, { origin: rig.otherStranger, headers }),
    );
    assert.match(silent.message, /the frame moved to/);
  });

  test("works under a host's strict policy, and says what a runtime that hears only its parent needs", async () => {
    const foreign = { src: rig.plain(`${HANDWRITTEN_PAGE}<script>hello("some-session")</script>`) };
    await rig.restrict("script-src 'nonce-abc' 'unsafe-eval'; style-src 'none'; base-uri 'none'");
    assert.match((await rig.failure(foreign)).message, /hears only its parent/);
    await rig.page.evaluate(() => document.querySelector("script").setAttribute("nonce", "abc"));
    await rig.mount(foreign);
    await eventually(await rig.frame(), () => window.answers?.length === 1);

    await rig.restrict("require-trusted-types-for 'script'");
    await rig.show({ src: rig.publish("Hello") });
    await rig.restrict("frame-src 'self'");
    assert.match((await rig.failure({ src: rig.publish("Hello") })).message, /this page's frame-src must allow/);
  });

  test("refuses bad settings by name", async () => {
    const src = rig.publish("Hello");
    const cases = [
      [{ src: "javascript:parent.pwned=1" }, "security", /http or https/],
      [{ src: "data:text/html,hello" }, "security", /http or https/],
      [{ src: "http://" }, "load", /not a URL/],
      [{ src, sandbox: "" }, "load", /add allow-scripts/],
      [{ src, timeout: "10s" }, "load", /milliseconds/],
      [{ src, network: "https://a.example;img-src" }, "load", /not an origin/],
      [{ src, resources: "https://cdn.example/npm/*" }, "load", /not an origin, file or folder/],
      [{ src, network: "" }, "load", /network is empty/],
      [{ src, "overlay-origins": "*" }, "load", /not an origin/],
      [{ src, loading: "soon" }, "load", /eager or lazy/],
      [{ src, isolation: "SCF" }, "load", /none or scf/],
      [{ src, isolation: "scf" }, "load", /needs a shim/],
      [{ src, "publisher-key": "key" }, "security", /isolation="scf"/],
    ];
    for (const [attributes, code, reason] of cases) {
      const error = await rig.failure(attributes);
      assert.equal(error.code, code);
      assert.match(error.message, reason);
      assert.equal(await hasFrame(), false);
    }
  });

  test("configure() reaches running elements, loses to their own settings, and refuses an unknown name", async () => {
    const address = () => rig.page.evaluate(() => pageFrame().src);
    await rig.show({ src: rig.publish("Hello"), allow: "fullscreen" });
    const first = await address();
    const configure = (defaults) =>
      rig.page.evaluate(
        async ([url, given]) => (await import(url)).configure(given),
        [`${rig.widgets}/rc-host.js`, defaults],
      );
    await configure({ allow: "camera", loading: "eager" });
    assert.equal(await address(), first);
    await configure({ sandbox: "allow-scripts" });
    await rig.status("ready");
    const { sandbox, allow } = await frameAttributes();
    assert.deepEqual([sandbox, allow], ["allow-scripts", "fullscreen"]);
    await assert.rejects(configure({ netwrok: "none" }), /no setting "netwrok"/);
  });

  test("a lazy element has no frame and no deadline until it nears the viewport", async () => {
    await rig.page.evaluate(() => document.body.style.setProperty("padding-top", "9000px"));
    await rig.mount({ src: rig.publish("Lazy"), loading: "lazy", id: "lazy", timeout: "1" }, () => ({ a: 1 }));
    await rig.show({ src: rig.publish("Eager") });
    await rig.page.evaluate(() => Object.assign(window, { element: lazy }) && null);
    assert.deepEqual([await hasFrame(), await rig.page.evaluate(() => element.status)], [false, "idle"]);
    await rig.page.evaluate(() => Object.assign(element, { timeout: null }).scrollIntoView());
    await rig.status("ready");
    assert.deepEqual(await (await rig.frame()).evaluate(() => rc.props), { a: 1 });
  });

  test("a remote cannot navigate the host or use a feature unless the host allows it", async () => {
    const src = rig.publishOpen("Hello");
    const abilities = () => {
      let navigates = true;
      try {
        top.location = `${document.referrer}never`;
      } catch {
        navigates = false;
      }
      return [navigates, document.featurePolicy.allowsFeature("geolocation")];
    };
    assert.deepEqual(await (await rig.show({ src })).evaluate(abilities), [false, false]);
    const trusted = await rig.show({
      src,
      sandbox: "allow-scripts allow-same-origin allow-top-navigation",
      allow: "geolocation",
    });
    assert.deepEqual(await trusted.evaluate(abilities), [true, true]);
  });

  test("says why a page did not load", async () => {
    const readable = { "access-control-allow-origin": "*" };
    const hangsUp = await serve((request) => request.destroy());
    const runtime = `<script src="${rig.widgets}/rc-runtime.js"></script>`;
    const cases = [
      [hangsUp.origin, /could not be reached/],
      [rig.plain("Hello", { headers: readable }), /has no runtime/],
      [rig.plain(runtime, { headers: { "content-security-policy": "frame-ancestors 'none'" } }), /frame-ancestors/],
      [rig.plain(runtime, { headers: { "content-security-policy": "sandbox allow-scripts" } }), /opaque/],
      [rig.publish("Hello").replace(rig.widgets, rig.exclusive), /frame-ancestors policy refuses http:..localhost/],
      [`${rig.widgets}/missing.html`, /answered 404/],
    ];
    for (const [src] of cases) await rig.mount({ src });
    await eventually(rig.page, (count) => events.length === count, cases.length);
    const errors = await rig.errors();
    for (const [src, reason] of cases) {
      const error = errors.find(({ message }) => message.startsWith(`${new URL(src)} `));
      assert.equal(error.code, "load");
      assert.match(error.message, reason);
    }
  });

  test("times out, and recovers on reload()", async () => {
    let answering = false;
    const { origin } = await serve((_request, response) => {
      if (answering)
        response.setHeader("content-type", "text/html").end(`<script src="${rig.widgets}/rc-runtime.js"></script>`);
    });
    const error = await rig.failure({ src: origin, timeout: "200" });
    assert.equal(error.code, "timeout");
    assert.match(error.message, /within 200 ms: it never connected/);
    answering = true;
    await rig.page.evaluate(() => Object.assign(element, { timeout: null }).reload());
    await rig.status("ready");
  });

  test("becomes ready although an image never loads", async () => {
    const frame = await rig.show({ src: rig.publishOpen(`<img src="${rig.stranger}/never">`) });
    assert.equal(await frame.evaluate(() => document.readyState), "interactive");
  });

  test("reload() uses a new nonce, and a page that reloads itself gets the current props", async () => {
    const address = () => rig.page.evaluate(() => pageFrame().src);
    await rig.show({ src: rig.publish("Hello") });
    const first = await address();
    await rig.page.evaluate(() => element.reload());
    await rig.status("ready");
    const frame = await rig.frame();
    assert.notEqual(await address(), first);

    await rig.page.evaluate(() => Object.assign(element, { props: { count: 2 } }) && null);
    await frame.evaluate(() => void setTimeout(() => location.reload()));
    await eventually(rig.page, () => events.length === 3);
    assert.deepEqual(await frame.evaluate(() => rc.props), { count: 2 });
  });

  test("reports the page's uncaught errors and stays ready", async () => {
    const script = `rc.addEventListener("props-changed", () => {
      Promise.reject(Object.assign(new Error("rejected"), { code: "security" }));
      throw new Error("thrown");
    })`;
    await rig.show({ src: rig.publish(`<script>${script}</script>`) });
    await eventually(rig.page, () => events.length === 3);
    const errors = (await rig.errors()).map(({ code, message }) => `${code} ${message.split(" (")[0]}`);
    assert.deepEqual(errors, ["runtime thrown", "runtime rejected"]);
    await rig.status("ready");
  });

  test("moveBefore() keeps the page, which takes the theme of its new place", async () => {
    const frame = await rig.show({ src: rig.publish("<input>") });
    await frame.fill("input", "typed");
    await rig.page.evaluate(() => {
      const place = document.body.appendChild(document.createElement("div"));
      place.moveBefore(element, null);
      setTimeout(() => place.setAttribute("lang", "pt"), 100);
    });
    await eventually(frame, () => document.documentElement.lang === "pt");
    assert.deepEqual([await frame.inputValue("input"), await rig.page.evaluate(() => events.length)], ["typed", 1]);
  });

  test("a second copy of the runtime and an element named rc are harmless", async () => {
    const html = `<p id="rc"></p><script src="${rig.widgets}/rc-runtime.js"></script>`;
    const late = await rig.show({ src: rig.plain(html) }, () => ({ a: 1 }));
    const twice = await rig.show({ src: rig.publish(html) }, () => ({ a: 2 }));
    assert.deepEqual([await late.evaluate(() => rc.props.a), await twice.evaluate(() => rc.props.a)], [1, 2]);
    assert.deepEqual(await rig.page.evaluate(() => events), [{ type: "ready" }, { type: "ready" }]);
  });
});
