// The host against a remote that writes its messages by hand.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenRemotes, HANDWRITTEN_PAGE as PAGE, PUBLIC } from "./support/handwritten.mjs";

const MAY_LEAVE = { network: "public" };

describe("a hostile remote", () => {
  const rig = componentFixture();
  const { connect, handshake } = handwrittenRemotes(rig);
  const answeredIds = (frame) => frame.evaluate(() => answers.map(({ id }) => id));

  test("an honest handshake and a change of props have the published form", async () => {
    const frame = await connect(() => ({ city: "Lisbon", items: [{ go() {} }], gone: 1 }));
    const [answer, nonce] = await frame.evaluate(() => [answers[0], nonce]);
    // What a theme holds has tests of its own.
    const { theme } = answer.result.init;
    assert.deepEqual(Object.keys(theme), ["inherited", "vars", "fonts", "lang", "rootFontSize"]);
    assert.deepEqual(answer, {
      jsonrpc: "2.0",
      id: "honest-session",
      result: {
        nonce,
        protocol: 3,
        init: {
          src: frame.url().split("#")[0],
          props: { city: { v: "Lisbon" }, items: { v: [{ go: null }], f: [[0, "go"]] }, gone: { v: 1 } },
          theme,
          nativeTab: true,
          links: [],
          layout: { width: 600, height: null, offsetX: 0, offsetY: 0 },
        },
      },
    });
    await rig.page.evaluate(() => {
      element.props = { city: "Porto", items: [{ go() {} }] };
    });
    assert.deepEqual(await eventually(frame, () => received[0]), {
      jsonrpc: "2.0",
      method: "rc/notifications/props-changed",
      params: { seq: 1, set: { city: { v: "Porto" } }, del: ["gone"] },
    });
  });

  test("a wrong nonce, a malformed handshake and a repeated session get no answer", async () => {
    const frame = await connect();
    await frame.evaluate(() => {
      hello("wrong-nonce", { nonce: "A".repeat(22) });
      hello("empty-nonce", { nonce: "" });
      hello("no-runtime", { runtime: undefined });
      hello("short");
      hello("honest-session");
    });
    await handshake(frame, "last-session");
    assert.deepEqual(await answeredIds(frame), ["honest-session", "last-session"]);
  });

  for (const sandbox of ["allow-scripts allow-same-origin", "allow-scripts"]) {
    test(`another frame with the right origin and nonce cannot take over (${sandbox})`, async () => {
      const frame = await connect(() => ({ ping: () => "pong" }), { sandbox });
      await rig.page.evaluate(
        (attributes) =>
          new Promise((resolve) => {
            addEventListener("message", ({ data }) => data.id === "forged-session" && resolve());
            // Beside the page's own frame, its request reaches the same listener.
            pageFrame().after(Object.assign(document.createElement("iframe"), attributes));
          }),
        { sandbox, src: rig.plain(`${PAGE}<script>hello("forged-session")</script>`) + new URL(frame.url()).hash },
      );
      assert.equal((await frame.evaluate(() => call(["ping"]))).result.v, "pong");
      assert.deepEqual(await answeredIds(frame), ["honest-session"]);
      assert.deepEqual(await answeredIds(rig.page.frames().at(-1)), []);
    });
  }

  test("a frame that navigated to another origin gets no port, even with the nonce", async () => {
    const frame = await connect(() => ({ secret: 1 }), MAY_LEAVE);
    async function answersAfterMoving(origin) {
      await frame.goto(rig.plain(PAGE, { origin, headers: PUBLIC }) + new URL(frame.url()).hash);
      await frame.evaluate((session) => hello(session), `session-${origin}`);
      await sleep(500);
      return (await answeredIds(frame)).length;
    }
    assert.equal(await answersAfterMoving(rig.stranger), 1);
    assert.equal(await answersAfterMoving(rig.otherStranger), 0);
  });

  test("an answer is not delivered to another origin that took the frame after the request", async () => {
    const frame = await connect(undefined, MAY_LEAVE);
    const nonce = await frame.evaluate(() => window.nonce);
    // Replays the request as the host would see it had the navigation won the race.
    async function answersAfterMoving(origin) {
      await frame.goto(rig.plain(PAGE, { origin, headers: PUBLIC }));
      const id = `session-${origin}`;
      const params = { nonce, session: id, protocol: { min: 3, max: 3 }, runtime: "" };
      await rig.page.evaluate(
        (init) => {
          const source = pageFrame().contentWindow;
          const enclosure = pageFrame().ownerDocument.defaultView;
          enclosure.dispatchEvent(new MessageEvent("message", { ...init, source }));
          enclosure.postAsParent({ id: "marker" }, "*");
        },
        { origin: rig.stranger, data: { jsonrpc: "2.0", id, method: "rc/initialize", params } },
      );
      await eventually(frame, () => answers.at(-1)?.id === "marker");
      return (await answeredIds(frame)).length - 1;
    }
    assert.equal(await answersAfterMoving(rig.stranger), 1);
    assert.equal(await answersAfterMoving(rig.otherStranger), 0);
  });

  test("another protocol version is a fatal error", async () => {
    await rig.failure({
      src: rig.plain(`${PAGE}<script>hello("from-the-future", { protocol: { min: 4, max: 5 } })</script>`),
    });
    const [error] = await rig.errors();
    assert.equal(error.code, "protocol");
    assert.match(error.message, /protocol 4 to 5/);
  });

  test("a new session closes the old port", async () => {
    const frame = await connect(() => ({
      count: () => Object.assign(window, { calls: (window.calls ?? 0) + 1 }).calls,
    }));
    assert.equal((await frame.evaluate(() => call(["count"]))).result.v, 1);
    await frame.evaluate(() => Object.assign(window, { oldPort: port }) && null);
    await handshake(frame, "second-session");
    const answer = await frame.evaluate(() => {
      const params = { ref: { scope: "props", path: ["count"] }, args: { v: [] } };
      oldPort.postMessage({ jsonrpc: "2.0", id: 1, method: "rc/call", params });
      return call(["count"]);
    });
    assert.equal(answer.result.v, 2);
  });

  test("only the function paths that were sent can be called", async () => {
    const frame = await connect(() => ({
      items: [{ go: () => "went" }],
      hidden: Object.defineProperty({}, "go", { value: () => "hidden" }),
      broken: { go: () => "broken", symbol: Symbol() },
    }));
    assert.deepEqual((await frame.evaluate(() => call(["items", 0, "go"]))).result, { v: "went" });
    const refusals = [
      [["items", "0", "go"], "stale-function"],
      [["items", 0, "go", "call"], "stale-function"],
      [["items", "pop"], "stale-function"],
      [["hidden", "go"], "stale-function"],
      [["broken", "go"], "stale-function"],
      [["toString"], "stale-function"],
      [["items", 0, "go", "constructor"], "protocol"],
      [["__proto__", "toString"], "protocol"],
    ];
    for (const [path, code] of refusals) {
      assert.equal((await frame.evaluate((at) => call(at), path)).error?.data.code, code, path.join("."));
    }
    const ref = { scope: "overlay:o1", path: ["items", 0, "go"] };
    const otherScope = await frame.evaluate((params) => request("rc/call", params), { ref, args: { v: [] } });
    assert.equal(otherScope.error.data.code, "stale-function");
  });

  test("arguments cannot carry functions or write to a prototype", async () => {
    const frame = await connect(() => ({ isSignal: ({ slot }) => slot instanceof AbortSignal }));
    const send = (lists) => frame.evaluate((extra) => call(["isSignal"], { v: [{ slot: null }], ...extra }), lists);
    assert.deepEqual((await send({ s: [[0, "slot"]] })).result, { v: true });
    const refusals = [
      [{ f: [[0, "slot"]] }, "data"],
      [{ s: [[0, "__proto__", "slot"]] }, "protocol"],
      [{ s: [[0, "toString", "slot"]] }, "protocol"],
      [{ s: [["length"]] }, "protocol"],
      [{ s: [[]] }, "protocol"],
      [{ v: "not an array" }, "protocol"],
    ];
    for (const [lists, code] of refusals) assert.equal((await send(lists)).error?.data.code, code);
    assert.equal(await rig.page.evaluate(() => "slot" in {} || "slot" in {}.toString), false);
  });

  test("every request is answered, within a limit on those in flight", async () => {
    const frame = await connect(() => ({ hang: () => new Promise(() => {}) }));
    const errors = await frame.evaluate(async () => {
      call(["hang"], { v: [] }, 7);
      const refused = [request("constructor", {}), request("rc/call", {}), call(["hang"], { v: [] }, 7)];
      refused.push(request("rc/overlay/open", { id: "o1", kind: "dialog", content: { props: { v: {} } } }));
      for (let count = 1; count < 1000; count++) call(["hang"]);
      refused.push(call(["hang"]));
      return (await Promise.all(refused)).map(({ error }) => `${error.code} ${error.data.code}`);
    });
    assert.deepEqual(errors, [
      "-32601 unsupported",
      "-32602 protocol",
      "-32600 protocol",
      "-32000 overlay",
      "-32000 protocol",
    ]);
  });

  test("malformed messages are dropped, and the connection survives", async () => {
    const frame = await connect(() => ({ ping: () => "pong" }));
    await frame.evaluate(() => notify("ready", { size: { width: 600, height: 40, minContent: 0, maxContent: 0 } }));
    await rig.status("ready");
    const answers = await frame.evaluate(async () => {
      const size = { width: 600, height: 90, minContent: 0, maxContent: 0 };
      const params = { ref: { scope: "props", path: ["ping"] }, args: { v: [] } };
      for (const junk of [null, "text", [], { id: 1, method: "rc/call", params }]) port.postMessage(junk);
      port.postMessage({ jsonrpc: "2.0", id: "text", method: "rc/call", params });
      for (const height of [-1, NaN, Infinity, "90", null]) notify("size-changed", { size: { ...size, height } });
      notify("size-changed", size);
      notify("size-changed", { size: { ...size, maxContent: undefined } });
      notify("ready", { size });
      notify("error", { error: { name: "Error", message: 5 } });
      await call(["ping"]);
      return received.filter((message) => "id" in message).map(({ result }) => result);
    });
    assert.deepEqual(answers, [{ v: "pong" }]);
    assert.deepEqual(await rig.page.evaluate(() => [element.offsetHeight, events]), [40, [{ type: "ready" }]]);
  });
});
