// Each permission is refused twice over: by the page, and by Caddy when the page has been misled.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, PUPPET, puppet, startGate } from "./support/frames.mjs";
import { makeZip } from "./support/packages.mjs";
import { serve } from "./support/servers.mjs";

let served = 0;
const api = await serve((_request, response) => {
  served++;
  response.setHeader("content-type", "application/json").end('{"agents": [], "id": "m1"}');
});

const CALLS = [
  ["storage", "storage.set", { key: "k", value: 1 }],
  ["storage", "storage.get", { key: "k" }],
  ["storage", "storage.list", {}],
  ["storage", "storage.entries", {}],
  ["storage", "storage.delete", { key: "k" }],
  [`net:${api.origin}`, "net.fetch", { url: `${api.origin}/data` }],
  ["agents:read", "agents.list", {}],
  ["agents:send", "agents.send", { agent: "a", text: "Hello" }],
  ["links:open", "ui.openUrl", { url: `${api.origin}/page` }],
  ["panes", "panes.open", { view: "terminal" }],
  ["clipboard:write", "clipboard.writeText", { text: "copied" }],
  ["files", "files.pick", {}],
  ["files", "files.save", { name: "a.txt", dataBase64: "" }],
];
const PERMISSIONS = [...new Set(CALLS.map(([permission]) => permission))];
const denied = (permission) => ({ code: 1001, name: "permission_denied", data: { permission } });
const ALL_DENIED = CALLS.map(([permission]) => denied(permission));

/** Runs in the host page: notes what it does for a widget, in place of doing it. */
function recordEffects() {
  window.effects = [];
  Object.defineProperty(navigator, "userActivation", { value: { isActive: true } });
  window.open = () => effects.push("open");
  navigator.clipboard.writeText = async () => effects.push("clipboard");
  HTMLAnchorElement.prototype.click = () => effects.push("save");
  HTMLInputElement.prototype.click = function () {
    effects.push("pick");
    Object.defineProperty(this, "files", { value: [new File([], "a.txt")] }).onchange();
  };
  HTMLElement.prototype.openPane = () => `pane ${effects.push("pane")}`;
}

for (const browser of BROWSERS) {
  describe(`permissions in ${browser}`, () => {
    let gate;
    let host;

    async function tryAll(what, attempts = CALLS) {
      const servedBefore = served;
      const { widget } = await host.add(what);
      const refusals = await widget(async (client, list) => {
        const outcomes = [];
        for (const [, method, params] of list) outcomes.push(await refusal(client.call(method, params)));
        return outcomes;
      }, attempts);
      const inPage = await host.evaluate(() => ({
        effects: effects.splice(0),
        sent: calls.filter(({ method, params }) => !method.startsWith("session.") || params.permission).length,
      }));
      return { refusals, ...inPage, served: served - servedBefore };
    }

    before(async () => {
      gate = await startGate(
        {
          "test.all": puppet({ permissions: PERMISSIONS }),
          "test.none": puppet(),
          "test.wild": puppet({ permissions: ["net:https://*.a.example", "net:http://b.example:81"] }),
        },
        { settings: `agents ${api.origin}/agents` },
      );
      host = await openHost(browser, gate);
      await host.evaluate(recordEffects);
    });
    afterEach(() => host.clear());
    after(async () => {
      gate?.stop();
      await host?.close();
    });

    test("every call works with its grant", async () => {
      assert.deepEqual(await tryAll("test.all"), {
        refusals: CALLS.map(() => null),
        effects: ["open", "pane", "clipboard", "pick", "save"],
        sent: CALLS.length,
        served: 3,
      });
    });

    test("the page refuses each without asking Caddy", async () => {
      assert.deepEqual(await tryAll("test.none"), { refusals: ALL_DENIED, effects: [], sent: 0, served: 0 });
    });

    test("the page goes by the grants that Caddy confirms, not by its copy of the session", async () => {
      const session = await gate.session("test.none");
      session.widget.permissions = PERMISSIONS;
      assert.deepEqual(await tryAll(session), { refusals: ALL_DENIED, effects: [], sent: 0, served: 0 });
    });

    test("Caddy refuses each when the page believes that it is granted", async () => {
      await host.evaluate((permissions) => {
        const granted = () => Response.json({ result: { sessions: [{ state: "current", permissions }] } });
        window.intercept = ({ method }) => (method === "session.watch" ? granted() : undefined);
      }, PERMISSIONS);
      assert.deepEqual(await tryAll("test.none"), { refusals: ALL_DENIED, effects: [], sent: CALLS.length, served: 0 });
    });

    test("the page matches scheme, host and port", async () => {
      // Nothing reaches Caddy, so none of these names is looked up.
      await host.evaluate(() => {
        window.intercept = ({ method }) => (method === "net.fetch" ? Response.json({ result: {} }) : undefined);
      });
      const granted = ["https://x.a.example", "https://x.y.A.example:443/p", "http://b.example:81"];
      const others = ["https://a.example", "https://xa.example", "http://x.a.example", "https://x.a.example:444"];
      others.push("http://b.example", "http://x.b.example:81", "https://x.a.example@c.example");
      const attempts = [...granted, ...others].map((url) => [null, "net.fetch", { url }]);
      const { refusals } = await tryAll("test.wild", attempts);
      assert.deepEqual(refusals, [
        ...granted.map(() => null),
        ...others.map((u) => denied(`net:${new URL(u).origin}`)),
      ]);
    });

    test("an open copy without storage is not told which keys a later version writes", async () => {
      const install = (version, permissions) =>
        gate.install(fs.readFileSync(makeZip("test.grows", { version, permissions, files: { "index.html": PUPPET } })));
      await install("1.0.0", []);
      const earlier = await host.add("test.grows");
      await earlier.becomes("ready");
      await install("2.0.0", ["storage"]);
      const [writer, reader] = [await host.add("test.grows"), await host.add("test.grows")];
      await reader.becomes("ready");
      await writer.widget((client) => client.storage.set("diagnosis", 1));
      assert.deepEqual(await reader.heard("storage"), [{ keys: ["diagnosis"] }]);
      // Channels get a message in the order that they were made, and this answer follows any event on the port.
      await earlier.widget((client) => client.theme.get());
      assert.deepEqual(await earlier.heard("storage", 0), []);
    });

    test("a widget cannot call what is the frame's alone", async () => {
      const { refusals, sent } = await tryAll("test.all", [[null, "session.check", { permission: "files" }]]);
      assert.deepEqual([refusals, sent], [[{ code: -32601, name: "method_not_found" }], 0]);
    });

    test("only its own declared panes need no grant", async () => {
      const views = [
        "ext:test.none/main",
        "ext:test.all/main",
        "ext:test.none/../test.all/main",
        "ext:test.none2/main",
      ];
      const attempts = views.map((view) => [null, "panes.open", { view }]);
      const { refusals } = await tryAll("test.none", attempts);
      assert.deepEqual(refusals, [null, denied("panes"), denied("panes"), denied("panes")]);
    });
  });
}
