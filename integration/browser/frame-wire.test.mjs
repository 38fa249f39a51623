// The wire protocol as a widget with no SDK meets it, and widgets that connect late.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import { openHost, RAW_PUPPET, startGate } from "./support/frames.mjs";
import { until } from "./support/processes.mjs";
import { serve } from "./support/servers.mjs";

const silent = await serve(() => {});

const SDK = JSON.stringify("../../../_widgets/sdk.js");
const afterOffer = (imports, load) => `<script type=module>${imports}
  await new Promise((resolve) => addEventListener("message", resolve));
  const client = await (${load}).connect({ applyTheme: false });
  client.ui.toast("themed: " + ("amTheme" in document.documentElement.dataset));
</script>`;

test("calls that wait run in their turn, and are limited in number and in bytes", async () => {
  const source = `import { Connection } from "../../../web/src/frame/connection.ts"; give(Connection);`;
  const script = await bundle(source);
  const Connection = await new Promise((give) => new Function("give", script)(give));
  for (const [count, size, limit] of [
    [25_000, 0, 25_000],
    [6, 39 << 20, 256 << 20],
  ]) {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    let started = 0;
    const connection = new Connection(
      { slow: () => ++started && released },
      () => undefined,
      () => ({}),
    );
    const port = connection.offerPort();
    const answers = [];
    port.onmessage = ({ data }) => answers.push(data);
    port.postMessage({ jsonrpc: "2.0", id: "hello", method: "hello" });
    await until("the answer to hello", () => answers.pop());

    const params = { padding: "x".repeat(size) };
    for (let id = 0; id <= count; id++) port.postMessage({ jsonrpc: "2.0", id, method: "slow", params });
    const { id, error } = await until("a refusal", () => answers.pop());
    assert.deepEqual([id, error.code, error.data, started], [count, 1002, { limit }, Math.min(count, 64)]);
    release();
    await until("every answer", () => answers.length === count);
    assert.ok(answers.every(({ result }) => result));
    port.close();
  }
});

for (const browser of BROWSERS) {
  describe(`the wire protocol in ${browser}`, () => {
    let gate;
    let host;

    async function greeted() {
      const frame = await host.add("test.raw");
      await frame.widget(({ ask }) => ask({ id: "hello", method: "hello", params: { protocol: 1 } }));
      return frame;
    }

    before(async () => {
      gate = await startGate({
        "test.raw": { "index.html": RAW_PUPPET, "widget.json": { permissions: [`net:${silent.origin}`] } },
        "test.late-call": { "index.html": afterOffer(`import * as sdk from ${SDK};`, "sdk") },
        "test.late-import": { "index.html": afterOffer("", `await import(${SDK})`) },
      });
      host = await openHost(browser, gate);
    });
    afterEach(() => host.clear());
    after(async () => {
      gate?.stop();
      await host?.close();
    });

    test("one port comes from the parent, and hello comes first", async () => {
      const frame = await host.add("test.raw");
      const seen = await frame.widget(async ({ offer, ask }) => [
        [offer.data, offer.ports.length, offer.source === parent],
        (await ask({ id: 1, method: "meta.get" })).error.code,
        (await ask({ id: 2, method: "hello", params: { protocol: 2 } })).error.code,
        (await ask({ id: 3, method: "hello", params: { protocol: 1 } })).result.protocol,
      ]);
      assert.deepEqual(seen, [[{ type: "agentmux:connect", protocols: [1] }, 1, true], 1007, -32602, 1]);
      const sandbox = await frame.element(({ shadowRoot }) =>
        shadowRoot.querySelector("iframe").contentDocument.querySelector("iframe").getAttribute("sandbox"),
      );
      assert.equal(sandbox, "allow-scripts allow-forms allow-downloads");
    });

    test("every request is answered, whatever its id and params", async () => {
      const frame = await greeted();
      const answers = await frame.widget(async ({ ask }) => {
        const cycle = {};
        cycle.patch = cycle;
        const requests = [
          { id: "text", method: "meta.get" },
          { id: 0, method: "meta.get", params: null },
          { id: 1.5, method: "ui.setTitle", params: { text: "T", icon: null } },
          { id: 2, method: "constructor" },
          { id: 3, method: "ui.toast", params: { text: 7 } },
          { id: 4, method: "meta.set", params: cycle },
          { id: 5, method: "meta.get", params: "text" },
          { id: 6, method: 7 },
          { id: 7, method: "meta.get", jsonrpc: "1.0" },
        ];
        return (await Promise.all(requests.map(ask))).map(({ result, error }) => result ?? error.code);
      });
      assert.deepEqual(answers, [{ meta: {} }, { meta: {} }, {}, -32601, -32602, -32602, -32602, -32600, -32600]);
    });

    test("a message is at most 40 MiB", async () => {
      const frame = await greeted();
      const answers = await frame.widget(async ({ ask }) => {
        const send = async (padding) => (await ask({ id: 1, method: "meta.get", params: { padding } })).error?.data;
        const megabyte = "x".repeat(1 << 20);
        const repeated = Array(40).fill([megabyte]);
        const vast = Object.assign([], { length: 20 * 2 ** 20 + 1 });
        return [
          await send(megabyte.repeat(39)),
          await send(megabyte.repeat(40)),
          await send(repeated),
          await send(vast),
        ];
      });
      assert.deepEqual(answers, [null, ...Array(3).fill({ limit: 40 << 20 })]);
    });

    for (const id of ["test.late-call", "test.late-import"]) {
      test(`${id} connects after the port was offered`, async () => {
        const frame = await host.add(id);
        await frame.element(({ log }) => until(() => log.some(([name]) => name === "toast")));
        assert.equal((await frame.emitted("toast"))[0].text, "themed: false");
      });
    }

    test("calls past 64 of a method wait, and crowd out neither other methods nor the approval check", async () => {
      const frame = await greeted();
      const first = await frame.widget(({ ask }, url) => {
        const fetches = Array.from({ length: 200 }, (_, id) => ask({ id, method: "net.fetch", params: { url } }));
        return Promise.race([...fetches, ask({ id: "other", method: "meta.get" })]);
      }, silent.origin);
      assert.deepEqual([first.id, first.result], ["other", { meta: {} }]);
      await gate.decide("test.raw", "disable");
      assert.equal(await frame.stopped(), "unapproved");
    });
  });
}
