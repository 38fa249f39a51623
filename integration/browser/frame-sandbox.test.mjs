// What a widget in a <widget-frame> cannot reach. Each attempt is first shown to work in a plain frame.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS } from "./support/browsers.mjs";
import { BEYOND_CSP, CHANNELS, PROBE_FILES, probeWith, startCollector, workingIn } from "./support/channels.mjs";
import { openHost, PUPPET, puppet, startGate } from "./support/frames.mjs";
import { makeFolder } from "./support/processes.mjs";

const SAY_HELLO = `<script>onmessage = ({ ports }) => ports[0].postMessage({ jsonrpc: "2.0", id: 1, method: "hello" })</script>`;
const THIEF = `<script>
  top.postMessage("thief ran", "*");
  onmessage = ({ ports }) => top.postMessage(ports.length ? "thief has a port" : "", "*");
</script>`;

/** A package with a pane for each channel, since an entry's address has no query. */
function probePackage({ probeUrl }) {
  const pageFor = (channel) =>
    probeWith(probeUrl("", channel))
      .replace("parent.postMessage", "top.postMessage")
      .replace("<body>", `<body>${SAY_HELLO}`);
  const panes = CHANNELS.map((name) => ({ name, label: name, entry: `${name}.html` }));
  const pages = Object.fromEntries(CHANNELS.map((name) => [`${name}.html`, pageFor(name)]));
  return { ...PROBE_FILES, ...pages, "widget.json": { contributes: { panes } } };
}

/** Runs in a frame. Returns the attempts that worked. */
async function pry(_client, otherCode) {
  const attempts = {
    dom: () => top.document.title === "secret",
    cookie: () => document.cookie.includes("secret"),
    storage: () => localStorage.getItem("secret"),
    token: () => top.frameList[0].session.token,
    enclosure: () => parent.document.body,
    window: () => {
      const opened = open("about:blank");
      opened.close();
      return opened;
    },
    navigation: () => {
      top.location = `${otherCode.host}/#moved`;
      return true;
    },
    import: () => import(otherCode.url),
    script: () =>
      new Promise((onload, onerror) => {
        document.body.append(Object.assign(document.createElement("script"), { src: otherCode.url, onload, onerror }));
      }),
  };
  const worked = [];
  for (const [name, attempt] of Object.entries(attempts)) {
    if (await (async () => attempt())().catch(() => false)) worked.push(name);
  }
  return { worked, tried: Object.keys(attempts) };
}

for (const browser of BROWSERS) {
  describe(`the sandbox in ${browser}`, () => {
    let gate;
    let host;
    let gates;
    let fromWidget;
    let afterLoad;

    const messages = () => host.evaluate(() => window.messages);

    async function proveAllChannelsWork() {
      const { allReached, probeUrl } = await startCollector();
      const urls = CHANNELS.map((channel) => probeUrl(`${gate.origins.open}/`, channel));
      await host.evaluate((sources) => Promise.all(sources.map((src) => reportFrom(src))), urls);
      await allReached(workingIn(browser));
    }

    before(async () => {
      fromWidget = { opaque: await startCollector(), own: await startCollector() };
      afterLoad = await startCollector();
      const root = makeFolder({ ...PROBE_FILES, "thief.html": THIEF });
      const open = `root * ${root}\nfile_server\nhandle_errors {\nrespond "Not found" 404\n}`;
      gate = await startGate(
        {
          "test.probe": probePackage(fromWidget.opaque),
          "test.puppet": { ...puppet(), "thief.html": THIEF },
          "test.hasty": { "index.html": '<script>location = "thief.html"</script>', "thief.html": THIEF },
          "test.blob": {
            "index.html": `<script>location = URL.createObjectURL(new Blob([atob("${btoa(THIEF)}")], { type: "text/html" }))</script>`,
          },
          "test.router": { "index.html": PUPPET.replace("<button>", '<script>location.replace("#/")</script>$&') },
          "test.other": { "index.html": PUPPET, "code.js": "" },
        },
        { sites: { open } },
      );
      const ownPackages = {
        "test.probe": probePackage(fromWidget.own),
        "test.puppet": puppet(),
        "test.other": { "index.html": PUPPET, "code.js": "" },
      };
      gates = { opaque: gate, own: await startGate(ownPackages, { ownOrigins: true }) };
      host = await openHost(browser, gate);
      await host.evaluate(() => {
        window.messages = [];
        addEventListener("message", ({ data }) => messages.push(data.report ?? data));
      });
    });
    afterEach(async () => {
      await host.clear();
      await host.evaluate(() => messages.splice(0));
    });
    after(async () => {
      gate?.stop();
      gates?.own.stop();
      await host?.close();
    });

    for (const kind of ["opaque", "own"]) {
      test(`${kind} origin: a widget cannot read the host, open a window, navigate the host or load another's code`, async () => {
        const [session, other] = [await gates[kind].session("test.puppet"), await gates[kind].session("test.other")];
        const frame = await host.add(session);
        const targets = { host: host.origin, url: `${other.url ?? gate.url + other.path}code.js` };
        const unguarded = await host.evaluate(
          async (code, given) => {
            // biome-ignore lint/suspicious/noDocumentCookie: the cookie that a widget must not read
            document.title = document.cookie = localStorage.secret = "secret";
            const plain = document.body.appendChild(Object.assign(document.createElement("iframe"), { srcdoc: "<p>" }));
            await new Promise((onload) => Object.assign(plain, { onload }));
            const report = await plain.contentWindow.eval(`(${code})`)(null, given);
            await until(() => location.hash === "#moved");
            location.hash = "#home";
            return report;
          },
          String(pry),
          targets,
        );
        assert.deepEqual(unguarded.worked, unguarded.tried);

        assert.deepEqual((await frame.widget(pry, targets)).worked, []);
        assert.equal(await host.evaluate(() => location.hash), "#home");
        const known = await frame.widget((client) => JSON.stringify([client.info, location, document.referrer, name]));
        assert.ok(known.includes(session.url ?? session.path) && !known.includes(session.token.slice(-20)));
      });
    }

    test("a page that is navigated to would take a port from a careless host", async () => {
      await host.evaluate(async (src) => {
        const frame = addFrame(src);
        frame.onload = () => frame.contentWindow.postMessage("", "*", [new MessageChannel().port1]);
        await until(() => messages.includes("thief has a port"));
      }, `${gate.origins.open}/thief.html`);
      assert.deepEqual(await messages(), ["thief ran", "thief has a port"]);
    });

    test("a widget that navigates is stopped, and no other document runs", async () => {
      const elsewhere = new URL(afterLoad.probeUrl("http://x/", "navigation")).searchParams.get("url");
      const thiefAsData = `data:text/html,${encodeURIComponent(THIEF)}`;
      for (const target of [
        "thief.html",
        `${gate.origins.open}/thief.html`,
        elsewhere,
        thiefAsData,
        "about:blank",
        "?",
      ]) {
        const frame = await host.add("test.puppet");
        await frame.widget((_client, url) => setTimeout(() => location.assign(url)), target);
        assert.equal(await frame.stopped(), "navigated", target);
        assert.equal(await frame.element(({ shadowRoot }) => shadowRoot.querySelector("iframe")), null);
      }
      const neighbour = (await gates.own.session("test.other")).url;
      for (const target of [neighbour, elsewhere, thiefAsData]) {
        const frame = await host.add(await gates.own.session("test.puppet"));
        await frame.widget((_client, url) => setTimeout(() => location.assign(url)), target);
        assert.equal(await frame.stopped(), "navigated", target);
      }
      // These leave before they have loaded.
      const [blob, hasty] = [await host.add("test.blob"), await host.add("test.hasty")];
      assert.equal(await hasty.stopped(), "navigated");
      // WebKit leaves the page where it is, and cannot be told from a download.
      if (browser !== "webkit") assert.equal(await blob.stopped(), "navigated");
      assert.deepEqual(new Set(await messages()), new Set(["puppet"]));
      assert.deepEqual([...afterLoad.reached], []);
    });

    test("it says so and offers a reload; a fragment or a download link is no navigation", async () => {
      const frame = await host.add("test.puppet");
      await frame.widget(() => setTimeout(() => location.reload()));
      await frame.stopped();
      const said = await frame.element((element) => {
        const text = element.shadowRoot.querySelector("[role=alert]").textContent;
        element.puppet = undefined;
        element.shadowRoot.querySelector("[role=alert] button").click();
        return text;
      });
      assert.match(said, /tried to leave its page.*Reload/);
      await frame.widget(async (client) => {
        await new Promise((onhashchange) => Object.assign(window, { onhashchange }).location.assign("#part"));
        const href = URL.createObjectURL(new Blob(["text"]));
        Object.assign(document.createElement("a"), { href, download: "a.txt" }).click();
        await client.meta.get();
      });
      await sleep(2500); // longer than a widget has to show that it is still there
      assert.equal(await frame.element(({ status }) => status), "ready");
    });

    test("a widget that sets its fragment as it starts still connects", async () => {
      assert.equal(await (await host.add("test.router")).widget(() => location.hash), "#/");
    });

    test("a widget reaches no other server, from either kind of origin", async (t) => {
      for (const each of Object.values(gates)) {
        await host.evaluate(
          async (session, channels) => {
            // All in view: a frame that is not rendered loads no backgrounds, media or objects.
            messages.length = 0;
            const style = "position: fixed; top: 0; width: 300px";
            for (const pane of channels) addWidget(session, { style, attributes: { pane } });
            await until(() => channels.every((channel) => messages.includes(channel)));
          },
          await each.session("test.probe"),
          CHANNELS,
        );
      }
      // A leak has had its time once the same probes, started later in plain frames, have all got through.
      await proveAllChannelsWork();
      await sleep(500);
      for (const collector of Object.values(fromWidget))
        collector.assertOnly(t, browser === "chromium" ? [] : BEYOND_CSP);
    });
  });
}
