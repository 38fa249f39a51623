// Real applications as widgets, and what a host hears of one that cannot start.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, afterEach, before, describe, test } from "node:test";
import { monacoApp, viteApp, wasmApp } from "./support/apps.mjs";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, PUPPET, puppet, startGate } from "./support/frames.mjs";
import { makeZip } from "./support/packages.mjs";
import { until } from "./support/processes.mjs";
import { startRelay } from "./support/relay.mjs";

const SDK = 'import { connect } from "../../../_widgets/sdk.js";';
const withScript = (code) => ({ "index.html": '<script type="module" src="app.js"></script>', "app.js": code });

let own;
let opaque;
let closed;

before(async () => {
  const [vite, wasm] = [await viteApp(), wasmApp()];
  own = await startGate(
    { "test.vite": vite, "test.wasm": wasm, "test.monaco": monacoApp(), "test.other": puppet() },
    { ownOrigins: true },
  );
  opaque = await startGate({
    "test.vite": vite,
    "test.wasm": wasm,
    "test.links": puppet({ permissions: ["links:open"] }),
    "test.plain": { ...puppet(), "data.json": "[1]" },
    "test.syntax": withScript(`${SDK}\nconst = 1;`),
    "test.missing": withScript(`${SDK} import "./absent.js";`),
    "test.throws": withScript(`${SDK} setTimeout(connect, 1500);\nundefinedFn();`),
    "test.sound": withScript(`${SDK} connect();`),
  });
  closed = await startGate(
    { "test.plain": puppet() },
    { ownOrigins: true, settings: "frame_ancestors https://app.example" },
  );
});
after(() => {
  for (const gate of [own, opaque, closed]) gate?.stop();
});

/** Resolves to the first truthy result of `probe`, which runs in the widget. */
const seenIn = (frame, probe) => until(`${probe}`, () => frame.widget(probe));
const heading = (frame, text) =>
  until(text, () => frame.widget((_client, wanted) => document.querySelector("h1")?.textContent === wanted, text));

/** Runs `leave` in the widget, and waits for the next page to connect. */
async function nextPage(frame, leave) {
  await frame.widget(leave);
  await frame.element((element) => void Object.assign(element, { puppet: undefined }));
}

for (const browser of BROWSERS) {
  describe(`apps as widgets in ${browser}`, () => {
    let host;
    let relay;

    before(async () => {
      relay = await startRelay(opaque.origins.gate);
      host = await openHost(browser, { ...opaque, url: `${relay.origin}/gate` });
    });
    afterEach(() => host.clear());
    after(() => host?.close());

    test("Vite's default build runs, with its store, worker, sprite, router and deep links", async () => {
      const frame = await host.add(await own.session("test.vite"));
      await heading(frame, "Count 0");
      await seenIn(frame, () => document.querySelector("use").getBBox().width === 7);
      const seen = await frame.widget(async () => {
        document.querySelector("button").click();
        const worker = startWorker();
        worker.postMessage(21);
        const { data } = await new Promise((onmessage) => Object.assign(worker, { onmessage }));
        return [data, getComputedStyle(document.querySelector("h1")).color];
      });
      assert.deepEqual(seen, [42, "rgb(0, 128, 128)"]);

      await frame.widget(() => document.querySelector("a").click());
      await heading(frame, "Order 5");
      await nextPage(frame, () => void setTimeout(() => location.reload(), 100));
      await heading(frame, "Order 5");
      await nextPage(frame, () => {
        const link = document.body.appendChild(Object.assign(document.createElement("a"), { href: "/" }));
        setTimeout(() => link.click(), 100);
      });
      await heading(frame, "Count 1");
      assert.equal(await frame.widget(async (client) => (await client.theme.get()).mode), "light");
      assert.deepEqual([await frame.emitted("error"), await frame.element(({ status }) => status)], [[], "ready"]);
    });

    test("storage is for one widget and one user, and outlasts an update", async () => {
      const zipOf = (version) =>
        fs.readFileSync(makeZip(`test.${browser}`, { version, files: { "index.html": PUPPET } }));
      const storing = async (_client, value) => {
        const opening = indexedDB.open("notes");
        let isNew = false;
        opening.onupgradeneeded = () => {
          isNew = true;
        };
        await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
        const found = [localStorage.getItem("note"), !isNew];
        if (value) localStorage.setItem("note", value);
        return found;
      };
      const storedFor = async (id, user, value) => (await host.add(await own.session(id, user))).widget(storing, value);
      await own.install(zipOf("1.0.0"));
      const first = await host.add(await own.session(`test.${browser}`));
      assert.deepEqual(await first.widget(storing, "private"), [null, false]);
      assert.deepEqual(await storedFor(`test.${browser}`, "two"), [null, false]);
      assert.deepEqual(await storedFor("test.other", "one"), [null, false]);

      await own.install(zipOf("2.0.0"));
      assert.deepEqual(await storedFor(`test.${browser}`, "one"), ["private", true]);
      // A reload now brings the new version, which must not run on the old one's session.
      await until("the event", async () => (await first.emitted("outdated")).length === 1);
      await first.widget(() => void setTimeout(() => location.reload()));
      assert.equal(await first.stopped(), "unapproved");
    });

    test("WebAssembly runs on either kind of origin, and Monaco with its worker", async () => {
      for (const gate of [own, opaque]) {
        assert.equal(await seenIn(await host.add(await gate.session("test.wasm")), () => window.fromGo), 42);
      }
      const editor = await host.add(await own.session("test.monaco"));
      const marker = await seenIn(editor, () => window.monaco?.editor.getModelMarkers({})[0]?.message);
      assert.match(marker, /expected/i);
      assert.deepEqual(await editor.emitted("error"), []);
    });

    test("an opaque widget fetches its own files, blobs and data, but not another's", async () => {
      const other = `${relay.origin}/gate${(await opaque.session("test.links")).path}widget.json`;
      assert.equal(await host.evaluate(async (url) => (await fetch(url)).status, other), 200);
      const fetched = await (await host.add("test.plain")).widget((_client, foreign) => {
        const urls = ["data.json", URL.createObjectURL(new Blob(["[2]"])), "data:,[3]", foreign];
        const read = async (url) => (await fetch(url)).json();
        return Promise.all(urls.map((url) => read(url).catch(() => "blocked")));
      }, other);
      assert.deepEqual(fetched, [[1], [2], [3], "blocked"]);
    });

    test("a plain link opens through the host, if the widget may open links", async () => {
      await host.evaluate(() => {
        window.opened = [];
        window.open = (url) => opened.push(String(url));
      });
      const click = () => {
        document.body.innerHTML = '<p onclick="event.stopPropagation()"><a href="https://docs.example/a"><b>Docs';
        document.querySelector("b").click();
      };
      const [granted, refused] = [await host.add("test.links"), await host.add("test.plain")];
      await refused.widget(click);
      const [{ message }] = await until("the refusal", async () => {
        const errors = await refused.emitted("error");
        return errors.length > 0 && errors;
      });
      assert.match(message, /not granted links:open/);
      await granted.widget(click);
      assert.deepEqual(await host.evaluate(() => until(() => opened.length > 0 && opened)), ["https://docs.example/a"]);
      const elsewhere = (_client, href, target) => {
        document.body.appendChild(Object.assign(document.createElement("a"), { href, target })).click();
      };
      await granted.widget(elsewhere, "mailto:desk@docs.example", "");
      assert.match((await until("the refusal", async () => (await granted.emitted("error"))[0])).message, /http\(s\)/);
      const onOwnOrigin = await host.add(await own.session("test.other"));
      await onOwnOrigin.widget(elsewhere, "/widget.json", "_blank");
      await until("the refusal", async () => (await onOwnOrigin.emitted("error"))[0]);
      for (const frame of [granted, refused, onOwnOrigin])
        assert.equal(await frame.element(({ status }) => status), "ready");
    });

    test("the host hears of an uncaught error at once, and the widget may still start", async () => {
      const frame = await host.add("test.throws");
      await frame.becomes("ready");
      const [{ kind, message, file, line }] = await frame.emitted("error");
      assert.deepEqual(
        [kind, /undefinedFn/.test(message), file.endsWith("/app.js"), line],
        ["uncaught", true, true, 2],
      );
    });

    test("a widget that cannot start is stopped with the cause", async () => {
      const causes = [
        ["test.syntax", /app\.js.*line 2/],
        ["test.missing", /absent\.js/],
        ["test.vite", /\/assets\/index-.*own_origins/],
        [await closed.session("test.plain"), new RegExp(`${host.origin}.*frame_ancestors`)],
      ];
      const frames = [];
      for (const [what] of causes) frames.push(await host.add(what));
      for (const [index, frame] of frames.entries()) {
        assert.equal(await frame.stopped(), "load");
        assert.match(await frame.element(({ error }) => error.message), causes[index][1]);
        assert.notDeepEqual(await frame.emitted("error"), []);
      }
    });

    test("a request that fails is named, and tried again", async () => {
      relay.fails = ({ url, method }) => {
        if (method === "HEAD") relay.fails = undefined;
        return url.endsWith("/app.js");
      };
      const frame = await host.add("test.sound");
      await frame.becomes("ready");
      const message = "The widget could not start. Its script app.js was answered with 502.";
      assert.deepEqual(await frame.emitted("stopped"), [{ reason: "unreachable", message }]);
    });
  });
}
