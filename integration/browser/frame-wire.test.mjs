// The wire protocol as a widget with no SDK meets it, and widgets that connect late.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, RAW_PUPPET, startGate } from "./support/frames.mjs";
import { serve } from "./support/servers.mjs";

const silent = await serve(() => {});

const SDK = JSON.stringify("../../../_widgets/sdk.js");
const afterOffer = (imports, load) => `<script type=module>${imports}
  await new Promise((resolve) => addEventListener("message", resolve));
  const client = await (${load}).connect({ applyTheme: false });
  client.ui.toast("themed: " + ("amTheme" in document.documentElement.dataset));
</script>`;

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

    test("a message is at most 32 MB", async () => {
      const frame = await greeted();
      const answers = await frame.widget(async ({ ask }) => {
        const send = async (padding) => (await ask({ id: 1, method: "meta.get", params: { padding } })).error?.data;
        const megabyte = "x".repeat(1 << 20);
        const repeated = Array(40).fill([megabyte]);
        const vast = Object.assign([], { length: 2 ** 24 + 1 });
        return [
          await send(megabyte.repeat(31)),
          await send(megabyte.repeat(32)),
          await send(repeated),
          await send(vast),
        ];
      });
      assert.deepEqual(answers, [null, ...Array(3).fill({ limit: 32 << 20 })]);
    });

    for (const id of ["test.late-call", "test.late-import"]) {
      test(`${id} connects after the port was offered`, async () => {
        const frame = await host.add(id);
        await frame.element(({ log }) => until(() => log.some(([name]) => name === "toast")));
        assert.equal((await frame.emitted("toast"))[0].text, "themed: false");
      });
    }

    test("64 calls may be in flight, and they cannot crowd out the approval check", async () => {
      const frame = await greeted();
      const first = await frame.widget(({ ask }, url) => {
        const fetches = Array.from({ length: 65 }, (_, id) => ask({ id, method: "net.fetch", params: { url } }));
        return Promise.race(fetches);
      }, silent.origin);
      assert.deepEqual([first.id, first.error.code, first.error.data], [64, 1002, { limit: 64 }]);
      await gate.decide("test.raw", "disable");
      assert.equal(await frame.stopped(), "unapproved");
    });
  });
}
