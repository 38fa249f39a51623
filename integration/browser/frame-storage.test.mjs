// A widget's storage calls: their order, their batches, and what they outlive.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, puppet, RAW_PUPPET, startGate } from "./support/frames.mjs";
import { until } from "./support/processes.mjs";
import { sendHtml, serve } from "./support/servers.mjs";

const MANIFEST = { permissions: ["storage"] };
const SAVER = `<script type=module>
  import { connect } from "../../../_widgets/sdk.js";
  const { storage, ui } = await connect();
  storage.set("first", 1);
  for (let n = 0; n < 2000; n++) storage.set("draft", n);
  ui.toast("Queued.");
</script>`;

/** A host page that is left as soon as its widget has queued its saves, while no ordinary request gets through. */
const leavingHost = (gateUrl, session) => `<body><script type=module>
  const realFetch = fetch;
  window.fetch = (url, init) =>
    String(init?.body).includes("storage.batch") && !init.keepalive ? new Promise(() => {}) : realFetch(url, init);
  await import("${gateUrl}/_widgets/host.js");
  const frame = Object.assign(document.createElement("widget-frame"), { session: ${JSON.stringify(session)} });
  frame.addEventListener("toast", () => location.replace("about:blank"));
  document.body.append(frame);
</script>`;

let gate;
before(async () => {
  gate = await startGate({
    "test.notes": puppet(MANIFEST),
    "test.other": puppet(MANIFEST),
    "test.raw": { "index.html": RAW_PUPPET, "widget.json": MANIFEST },
    "test.saver": { "index.html": SAVER, "widget.json": MANIFEST },
  });
});
after(() => gate?.stop());

let users = 0;
const newUser = (id = "test.notes") => gate.session(id, `user ${++users}`);

/** Asks Caddy, apart from any page. */
async function stored({ token }) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "storage.entries" });
  const headers = { authorization: `Bearer ${token}` };
  const { result } = await (await fetch(`${gate.url}/_widgets/call`, { method: "POST", headers, body })).json();
  return Object.fromEntries(result.entries);
}

for (const browser of BROWSERS) {
  describe(`storage in ${browser}`, () => {
    let host;

    // The rest is the page's own logic, on which engines do not differ.
    const testOnce = browser === BROWSERS[0] ? test : () => {};
    const trips = () => host.evaluate(() => calls.splice(0).filter(({ method }) => method === "storage.batch").length);

    /** Holds batches back until the page calls `release`. */
    const holdBatches = () =>
      host.evaluate(() => {
        const released = new Promise((resolve) => Object.assign(window, { release: resolve }));
        window.intercept = ({ method }, send) => (method === "storage.batch" ? released.then(send) : undefined);
      });

    before(async () => {
      host = await openHost(browser, gate);
    });
    afterEach(() => host.clear());
    after(() => host?.close());

    test("the calls of one tick take one trip, and each has its own answer", async () => {
      const frame = await host.add(await newUser());
      const seen = await frame.widget(async ({ storage }) => {
        const sets = Array.from({ length: 200 }, (_, n) => storage.set("draft", n));
        const refused = [storage.set("k".repeat(257), 1), storage.set(7, 1), storage.get("\ud83d")].map(refusal);
        storage.set("note/b", { n: 2 });
        storage.set("note/a", null);
        const gets = Array.from({ length: 100 }, () => storage.get("draft"));
        const entries = storage.entries("note/");
        await Promise.all(sets);
        return [
          (await Promise.all(refused)).map(({ code }) => code),
          [...new Set(await Promise.all(gets))],
          await entries,
        ];
      });
      const entries = Object.entries({ "note/a": null, "note/b": { n: 2 } });
      assert.deepEqual([seen, await trips()], [[[1002, -32602, -32602], [199], entries], 1]);
    });

    test("saves are sent when the frame is stopped or removed, and the next frame reads them", async () => {
      for (const end of ["stop", "remove"]) {
        const session = await newUser();
        const frame = await host.add(session);
        await holdBatches();
        await frame.widget(({ storage, meta, on }) => {
          on("dispose", () => storage.set("last", true).catch(() => {}));
          for (let n = 0; n < 200; n++) storage.set("draft", n).catch(() => {});
          return meta.get();
        });
        await frame.element((element, how) => {
          // The frame's last moments last until it has saved, however slow the machine.
          element.shadowRoot.querySelector("iframe").remove = () => {};
          element[how]();
          window.intercept = undefined;
        }, end);
        const next = await host.add(session);
        await next.widget(({ storage, meta }) => {
          window.draft = storage.get("draft");
          return meta.get();
        });
        await host.evaluate(() => release());
        assert.equal(await next.widget(() => draft), 199);
        assert.ok((await next.heard("storage")).some(({ keys }) => keys.includes("draft")));
        if (end === "stop") await until("the save on dispose", async () => (await stored(session)).last);
      }
    });

    test("saves are sent when the page is left", async () => {
      const session = await newUser("test.saver");
      const { origin } = await serve((_request, response) => sendHtml(response, leavingHost(gate.url, session)));
      await host.evaluate((url) => void addFrame(url), origin);
      await until("the saves", async () => (await stored(session)).first);
      assert.deepEqual(await stored(session), { first: 1, draft: 1999 });
    });

    testOnce("10,000 writes are all made, 1,000 a trip", async () => {
      const session = await newUser();
      const frame = await host.add(session);
      await frame.widget(({ storage }) =>
        Promise.all(Array.from({ length: 10_000 }, (_, n) => storage.set("draft", n))).then(() => {}),
      );
      assert.deepEqual([await stored(session), await trips()], [{ draft: 9999 }, 10]);
    });

    testOnce("a widget with no SDK reads 100 keys in two trips", async () => {
      const frame = await host.add(await newUser("test.raw"));
      await holdBatches();
      await frame.widget(async ({ ask }) => {
        await ask({ id: "hello", method: "hello" });
        const get = (_, id) => ask({ id, method: "storage.get", params: { key: `${id}` } });
        window.answers = Promise.all(Array.from({ length: 100 }, get));
        await ask({ id: "last", method: "meta.get" });
      });
      await host.evaluate(() => release());
      const results = (await frame.widget(() => answers)).map(({ result }) => result);
      assert.deepEqual([results, await trips()], [Array(100).fill({ value: null }), 2]);
    });

    testOnce("calls act as they would one by one, though requests and answers are lost", async () => {
      const frame = await host.add(await newUser());
      await host.evaluate(() => {
        let count = 0;
        window.intercept = ({ method }, send) => {
          const turn = method === "storage.batch" && ++count % 8;
          if (turn === 2) return send().then(() => Promise.reject(new TypeError("The answer is lost.")));
          if (turn === 5) return new Response("", { status: 502 });
        };
      });
      const [got, wanted] = await frame.widget(async ({ storage }) => {
        let seed = 1;
        const pick = (choices) => {
          seed = (seed * 48271) % 2147483647;
          return choices[seed % choices.length];
        };
        const model = new Map();
        const under = (prefix) => [...model].filter(([key]) => key.startsWith(prefix)).sort();
        const inModel = {
          get: (key) => model.get(key) ?? null,
          set: (key, value) => model.set(key, value) && {},
          delete: (key) => {
            model.delete(key);
            return {};
          },
          list: (prefix) => under(prefix).map(([key]) => key),
          entries: under,
          update: (key, change) => model.set(key, change(model.get(key) ?? null)).get(key),
        };
        const steps = Array.from({ length: 60 }, (_, n) => {
          const name = pick(Object.keys(inModel));
          return [name, pick(["a", "ab", "b"]), name === "update" ? (old) => `${old}+${n}` : `${n}`];
        });
        const answers = await Promise.all(steps.map(([name, ...args]) => storage[name](...args)));
        return [answers, steps.map(([name, ...args]) => inModel[name](...args))];
      });
      assert.deepEqual(got, wanted);
    });

    testOnce("two frames that count at once lose nothing", async () => {
      const session = await newUser();
      const frames = [await host.add(session), await host.add(session)];
      // Each frame reads before either writes.
      await host.evaluate(() => {
        const writers = new Set();
        window.intercept = ({ params }, send) =>
          params?.writes?.length ? writers.add(params.writer) && until(() => writers.size === 2).then(send) : undefined;
      });
      for (const frame of frames) {
        await frame.widget(({ storage }) => {
          window.runs = 0;
          const count = () => storage.update("count", (old) => ++runs && old + 1);
          window.counts = Promise.all(Array.from({ length: 50 }, count));
        });
      }
      const seen = [];
      for (const frame of frames) seen.push(await frame.widget(async () => [await counts, runs]));
      assert.equal(new Set(seen.flatMap(([counts]) => counts)).size, 100);
      assert.deepEqual([await stored(session), seen[0][1] + seen[1][1], await trips()], [{ count: 100 }, 150, 6]);
    });

    testOnce("an update that fails changes nothing, and the next goes on", async () => {
      const frame = await host.add(await newUser());
      const seen = await frame.widget(({ storage }) => {
        const changes = [
          () => 1,
          () => "x".repeat(1 << 20),
          () => JSON.parse("{"),
          async () => 7,
          () => {},
          (n) => n + 1,
        ];
        return Promise.all(changes.map((change) => storage.update("k", change).catch(({ name }) => name)));
      });
      assert.deepEqual(seen, [1, "limit_exceeded", "SyntaxError", "invalid_params", "invalid_params", 2]);
    });

    testOnce("large values are spread over requests and answers", async () => {
      const frame = await host.add(await newUser());
      const lengths = await frame.widget(async ({ storage }) => {
        const keys = ["a", "b", "c", "d"];
        for (const key of keys) storage.set(key, key.repeat(1_000_000));
        return (await Promise.all(keys.map((key) => storage.get(key)))).map((value) => value[0] + value.length);
      });
      assert.deepEqual([lengths, await trips()], [["a1000000", "b1000000", "c1000000", "d1000000"], 6]);
    });

    testOnce("only that widget's frames for that user hear of a write", async () => {
      const session = await newUser();
      const [writer, twin] = [await host.add(session), await host.add(session)];
      const strangers = [
        await host.add(await newUser()),
        await host.add(await gate.session("test.other", session.user)),
      ];
      for (const frame of [twin, ...strangers]) await frame.widget(() => {});
      await writer.widget(({ storage }) =>
        Promise.all([storage.set("a", 1), storage.set("a", 2), storage.delete("b")]),
      );
      for (const frame of [writer, twin]) assert.deepEqual(await frame.heard("storage"), [{ keys: ["a", "b"] }]);
      for (const frame of strangers) {
        assert.deepEqual(await frame.widget(({ storage }) => storage.list()), []);
        assert.deepEqual(await frame.heard("storage", 0), []);
      }
    });
  });
}
