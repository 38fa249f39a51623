// The runtime against a host that writes its messages by hand.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenHost } from "./support/handwritten.mjs";

describe("a hostile host", () => {
  const rig = componentFixture();
  const NONCE = "0123456789abcdef_-ABCD";
  const PAGE = `<div style="width: 80px; height: 25px"></div>
    <script>seen = []; addEventListener("message", ({ data }) => seen.push(data), true)</script>`;

  async function embed(nonce = NONCE) {
    const request = await rig.page.evaluate(handwrittenHost, `${rig.publish(PAGE)}#rc-nonce=${nonce}`);
    const frame = rig.page.frames()[1];
    await eventually(frame, () => document.readyState === "complete");
    return { request, frame };
  }

  const nextMessage = (method) => eventually(rig.page, (name) => received.find((each) => each.method === name), method);

  async function connect(props) {
    const { frame } = await embed();
    await rig.page.evaluate((wire) => answer(resultWith(wire)), props);
    await nextMessage("rc/notifications/ready");
    return frame;
  }

  test("the request, ready and a call have the published form", async () => {
    const frame = await connect({ items: { v: [{ go: null }], f: [[0, "go"]] } });
    const { id, params, ...request } = await rig.page.evaluate(() => requests[0]);
    assert.deepEqual(request, { jsonrpc: "2.0", method: "rc/initialize" });
    assert.deepEqual(params, {
      nonce: NONCE,
      session: id,
      protocol: { min: 3, max: 3 },
      runtime: "caddy-widgets",
      enclosable: true,
      status: 200,
    });
    assert.deepEqual((await nextMessage("rc/notifications/ready")).params, {
      size: { width: 300, height: 25, minContent: 80, maxContent: 80 },
    });

    const result = frame.evaluate(() => rc.props.items[0].go("north"));
    assert.deepEqual(await nextMessage("rc/call"), {
      jsonrpc: "2.0",
      id: 1,
      method: "rc/call",
      params: { ref: { scope: "props", path: ["items", 0, "go"] }, args: { v: ["north"] } },
    });
    await rig.page.evaluate(() => {
      port.postMessage({ jsonrpc: "2.0", id: 1, error: { code: -32000, message: "no data" } });
      port.postMessage({ jsonrpc: "2.0", id: 1, result: { v: "both" }, error: undefined });
      port.postMessage({ jsonrpc: "2.0", id: 1, result: { v: "went" } });
    });
    assert.equal(await result, "went");
  });

  test("a malformed nonce is sent as empty", async () => {
    assert.equal((await embed("short")).request.params.nonce, "");
  });

  test("a result with the wrong id, nonce, protocol or shape, or with no port, is ignored", async () => {
    const { frame } = await embed();
    await rig.page.evaluate(() => {
      const faults = [
        (message) => Object.assign(message, { id: "another-session" }),
        ({ result }) => Object.assign(result, { nonce: "" }),
        ({ result }) => Object.assign(result, { protocol: 4 }),
        ({ result }) => Object.assign(result.init.theme, { vars: { "--a": 1 } }),
        ({ result }) => Object.assign(result.init.props.from, { f: [["__proto__", "a"]] }),
      ];
      for (const spoil of faults) {
        const message = resultWith({ from: { v: "forger" } });
        spoil(message);
        answer(message);
      }
      frames[0].postMessage(resultWith({ from: { v: "forger" } }), "*");
      answer(resultWith({ from: { v: "host" } }));
    });
    assert.equal(await eventually(frame, () => rc.props.from), "host");
  });

  test("a result from any window but the parent is ignored", async () => {
    const { frame } = await embed();
    const forged = JSON.stringify(await rig.page.evaluate(() => resultWith({ from: { v: "sibling" } })));
    const src = rig.plain(`<script>parent[0].postMessage(${forged}, "*", [new MessageChannel().port2])</script>`);
    await rig.page.evaluate(
      (url) => document.body.append(Object.assign(document.createElement("iframe"), { src: url })),
      src,
    );
    await eventually(frame, () => seen.length === 1);
    await rig.page.evaluate(() => answer(resultWith({ from: { v: "host" } })));
    assert.equal(await eventually(frame, () => rc.props.from), "host");
  });

  test("page code sees the host's other messages, but not the handshake", async () => {
    const frame = await connect({});
    await rig.page.evaluate(() => answer(resultWith({})) ?? frames[0].postMessage("other", "*"));
    assert.deepEqual(await eventually(frame, () => seen.length > 0 && seen), ["other"]);
  });

  test("the runtime asks again until it is refused", async () => {
    await embed();
    await eventually(rig.page, () => requests.length > 2);
    await rig.page.evaluate((nonce) => {
      const data = { name: "RemoteComponentError", message: "No.", code: "protocol", nonce };
      frames[0].postMessage({ jsonrpc: "2.0", id: requests[0].id, error: { code: -32600, message: "No.", data } }, "*");
    }, NONCE);
    const countLater = () => sleep(400).then(() => rig.page.evaluate(() => requests.length));
    assert.equal(await countLater(), await countLater());
  });

  test("a function path cannot reach a prototype, and a malformed change is dropped whole", async () => {
    const frame = await connect({ own: { v: { slot: null }, f: [["slot"]] } });
    await rig.page.evaluate(() => {
      changeProps({ seq: 1, set: { rider: { v: 1 }, bad: { v: {}, f: [["__proto__", "slot"]] } }, del: [] });
      changeProps({ seq: 2, set: { rider: { v: 1 } } });
      changeProps({ seq: 3, set: { inherited: { v: {}, f: [["toString", "slot"]] }, last: { v: 1 } }, del: [] });
    });
    await eventually(frame, () => rc.props.last);
    assert.deepEqual(
      await frame.evaluate(() => [typeof rc.props.own.slot, Object.keys(rc.props), "slot" in {}.toString]),
      ["function", ["own", "last"], false],
    );
    assert.equal((await nextMessage("rc/notifications/error")).params.error.code, "protocol");
  });

  test("only the functions that an overlay was given can be called", async () => {
    const frame = await connect({});
    await frame.evaluate(() => {
      const props = { go: () => "went", hidden: Object.defineProperty({}, "go", { value: () => "hidden" }) };
      rc.overlay({ kind: "dialog", html: "Hi", props });
    });
    await nextMessage("rc/overlay/open");
    const outcomes = [];
    for (const [scope, ...path] of [
      ["overlay:o1", "go"],
      ["overlay:o1", "hidden", "go"],
      ["overlay:o1", "go", "call"],
      ["overlay:o2", "go"],
      ["props", "go"],
    ]) {
      const message = { jsonrpc: "2.0", id: 100 + outcomes.length, method: "rc/call" };
      await rig.page.evaluate((given) => port.postMessage(given), {
        ...message,
        params: { ref: { scope, path }, args: { v: [] } },
      });
      const { result, error } = await eventually(rig.page, (id) => received.find((each) => each.id === id), message.id);
      outcomes.push(result?.v ?? error.data.code);
    }
    assert.deepEqual(outcomes, ["went", ...Array(4).fill("stale-function")]);
  });

  test("a result cannot carry a function", async () => {
    const frame = await connect({ get: { v: null, f: [[]] } });
    const code = frame.evaluate(() => rc.props.get().catch((error) => error.code));
    const { id } = await nextMessage("rc/call");
    await rig.page.evaluate((message) => port.postMessage(message), {
      jsonrpc: "2.0",
      id,
      result: { v: null, f: [[]] },
    });
    assert.equal(await code, "data");
  });
});
