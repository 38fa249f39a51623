// The SDK's methods and events, end to end. Those that need a real click are in frame-clicks.test.mjs.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, puppet, startGate } from "./support/frames.mjs";
import { serve } from "./support/servers.mjs";

const api = await serve(async (request, response) => {
  const body = Buffer.concat(await request.toArray());
  const reply = (status, type, content) => response.writeHead(status, { "content-type": type }).end(content);
  const json = (value, status = 200) => reply(status, "application/json", JSON.stringify(value));
  if (request.url === "/bytes") reply(200, "application/octet-stream", body);
  else if (request.url === "/echo") json([request.method, request.headers["x-note"], String(body)], 418);
  else if (request.url === "/form") json([request.headers["content-type"], String(body)]);
  else if (request.method === "GET") json({ agents: [{ id: "a1", name: "Helper", state: "idle" }] });
  else json({ id: `got ${JSON.parse(body).text}` });
});

const MARKUP = '<img src=x onerror="top.ran=1">';
const MANIFEST = {
  name: "Board",
  permissions: ["storage", "agents:read", "agents:send", `net:${api.origin}`],
  contributes: {
    panes: [
      { name: "main", label: "Main", defaultMeta: { "widget:city": "Lisbon", city: "Porto", zoom: 1 } },
      { name: "side", label: "Side" },
    ],
    commands: [{ id: "refresh", title: "Refresh" }],
    statusItems: [{ id: "count", text: "None", icon: "bell", tooltip: "Open items", command: "refresh" }],
  },
};
const overLimit = (limit) => ({ code: 1002, name: "limit_exceeded", data: { limit } });

for (const browser of BROWSERS) {
  describe(`the widget API in ${browser}`, () => {
    let gate;
    let host;

    before(async () => {
      const packages = { "test.board": puppet(MANIFEST), "test.other": puppet({ permissions: ["storage"] }) };
      gate = await startGate(packages, { settings: `agents ${api.origin}/agents` });
      host = await openHost(browser, gate);
    });
    afterEach(() => host.clear());
    after(async () => {
      gate?.stop();
      await host?.close();
    });

    test("hello tells a widget where it is", async () => {
      const frame = await host.add("test.board", { attributes: { pane: "side" }, meta: { a: 1 } });
      const { theme, ...info } = await frame.widget((client) => client.info);
      assert.deepEqual(info, {
        protocol: 1,
        context: {},
        widget: { id: "test.board", version: "1.0.0", pane: "side" },
        agentmux: { version: "1.0.0", host: "caddy-widgets" },
        permissions: MANIFEST.permissions,
        meta: { a: 1 },
        visibility: "active",
        focused: false,
      });
      assert.deepEqual(await frame.widget(() => [sdk.SDK_VERSION, sdk.PROTOCOL]), ["1.0.0", 1]);
      const names = "bg fg muted accent border error warning success font font-mono radius pane-hue".split(" ");
      assert.deepEqual(Object.keys(theme.vars).sort(), names.map((name) => `--am-${name}`).sort());
    });

    test("a session that is missing, malformed or for no such pane is explained", async () => {
      const failing = host.handle(await host.evaluate(() => addWidget(() => Promise.reject(new Error("signed out")))));
      const frames = [failing, await host.add({}), await host.add("test.board", { attributes: { pane: "x" } })];
      const said = [];
      for (const frame of frames) said.push(await frame.element((element) => until(() => element.error?.message)));
      assert.match(said.join("\n"), /signed out\n.*malformed.*\n.*no pane "x"; name one of: main, side/);
    });

    test("meta is patched, reported, limited, and kept from the next widget", async () => {
      const frame = await host.add("test.board", { meta: { zoom: 2 } });
      const seen = await frame.widget(async ({ meta }) => {
        const first = await meta.get();
        await meta.set({ city: null, unit: "km" });
        return [first, await refusal(meta.set({ big: "é".repeat(33_000) })), await meta.get()];
      });
      assert.deepEqual(seen, [{ city: "Lisbon", zoom: 2 }, overLimit(65_536), { zoom: 2, unit: "km" }]);
      assert.deepEqual(await frame.emitted("meta"), [{ meta: { zoom: 2, unit: "km" } }]);

      await frame.element((element) => void Object.assign(element, { meta: { zoom: 3 } }));
      assert.deepEqual((await frame.heard("meta", 2)).at(-1), { meta: { zoom: 3 } });
      const next = await gate.session("test.other");
      await frame.element((element, session) => void Object.assign(element, { session, puppet: undefined }), next);
      assert.deepEqual(await frame.widget((client) => client.info.meta), {});
    });

    test("the theme reaches the widget's page and its stylesheet", async () => {
      const frame = await host.add("test.board", { theme: { mode: "light", vars: { "--brand": "teal" } } });
      const look = async (client) => {
        const { dataset, style } = document.documentElement;
        const { mode } = await client.theme.get();
        const { backgroundColor } = getComputedStyle(document.body);
        return [mode, dataset.amTheme, style.colorScheme, backgroundColor, style.getPropertyValue("--brand")];
      };
      assert.deepEqual(await frame.widget(look), ["light", "light", "light", "rgb(255, 255, 255)", "teal"]);
      await frame.element((element) => {
        element.theme = { mode: "dark", vars: { "--am-bg": "#010203" } };
      });
      assert.equal((await frame.heard("theme"))[0].mode, "dark");
      assert.deepEqual(await frame.widget(look), ["dark", "dark", "dark", "rgb(1, 2, 3)", ""]);
    });

    test("hiding the element or its tab changes visibility", async () => {
      const frame = await host.add("test.board");
      await frame.widget((client) => {
        window.states = [];
        sdk.useVisibility(client, { onActive: () => states.push("on"), onDormant: () => states.push("off") });
      });
      await frame.element((element) => element.toggleAttribute("hidden"));
      await frame.heard("visibility");
      await frame.element((element) => element.toggleAttribute("hidden"));
      await frame.heard("visibility", 2);
      // A headless browser's tab cannot be hidden.
      await host.evaluate(() => void Object.defineProperty(document, "hidden", { value: true, configurable: true }));
      const states = (await frame.heard("visibility", 3)).map(({ state }) => state);
      assert.deepEqual(await frame.widget(() => states), ["on", "off", "on", "off"]);
      await host.evaluate(() => delete document.hidden);
      assert.deepEqual(states, ["dormant", "active", "windowHidden"]);
    });

    test("title, actions, menu and toasts are drawn and reported, all as text", async () => {
      const frame = await host.add("test.board");
      await frame.widget(async ({ ui }, text) => {
        await ui.setTitle(text, 'x" onload="ran=1');
        await ui.setHeaderActions([{ id: "a", icon: "plus", title: text }]);
        await ui.setContextMenu([{ id: "m", label: text }, { separator: true }]);
        await ui.toast(text, text);
      }, MARKUP);
      const drawn = await frame.element(({ shadowRoot }) => ({
        texts: [".title", ".action", ".item", ".toast"].map((part) => shadowRoot.querySelector(part).textContent),
        images: shadowRoot.querySelectorAll("img").length,
      }));
      assert.deepEqual(drawn, { texts: Array(4).fill(MARKUP), images: 0 });
      const last = async (name) => (await frame.emitted(name)).at(-1);
      assert.deepEqual(await frame.emitted("title"), [{ text: "Main" }, { text: MARKUP }]);
      assert.deepEqual((await last("actions")).actions, [
        { id: "a", icon: "plus", title: MARKUP, tooltip: `Board: ${MARKUP}` },
      ]);
      assert.deepEqual((await last("menu")).items, [{ id: "m", label: MARKUP, disabled: false }, { separator: true }]);
      assert.deepEqual(await last("toast"), { text: MARKUP, kind: "info", from: "Board" });
    });

    test("actions, menu items, text and toasts are bounded", async () => {
      const frame = await host.add("test.board");
      const refusals = await frame.widget(async ({ ui }) => {
        const items = (length) => Array.from({ length }, (_, n) => ({ id: `i${n}`, title: "T", label: "L" }));
        for (let n = 0; n < 10; n++) await ui.toast("x".repeat(9999));
        const attempts = [4, 5].map((n) => ui.setHeaderActions(items(n)));
        attempts.push(...[20, 21].map((n) => ui.setContextMenu(items(n))));
        return Promise.all(attempts.map(refusal));
      });
      assert.deepEqual(refusals, [null, overLimit(4), null, overLimit(20)]);
      assert.equal((await frame.emitted("toast"))[0].text.length, 500);
      assert.ok(await frame.element(({ shadowRoot }) => shadowRoot.querySelectorAll(".toast").length <= 3));
    });

    test("a widget restyles its declared status items, and adds none", async () => {
      const frame = await host.add("test.board");
      const restyle = async (id, look) => [
        await frame.widget((client, ...args) => refusal(client.ui.setStatusItem(...args)), id, look),
        await frame.element(({ statusItems }) => statusItems),
      ];
      const declared = { ...MANIFEST.contributes.statusItems[0], tooltip: "Board: Open items" };
      Object.assign(declared, { hidden: false, alignment: "right" });
      assert.deepEqual(await restyle("extra", { text: "x" }), [{ code: 1003, name: "not_found" }, [declared]]);

      const look = { text: MARKUP, tooltip: "System", tone: "error", hidden: true };
      const restyled = { ...declared, ...look, tooltip: "Board: System" };
      assert.deepEqual(await restyle("count", { ...look, icon: MARKUP, command: "x" }), [null, [restyled]]);
      assert.deepEqual(await restyle("count", { icon: "star" }), [null, [{ ...declared, icon: "star" }]]);
      assert.equal((await frame.emitted("statusitems")).length, 3);
    });

    test("stopping tells the widget, and withdraws its contributions", async () => {
      const frame = await host.add("test.board");
      await frame.widget((client) => void client.on("dispose", () => top.postMessage("disposed", "*")));
      const contributions = await frame.element(async (element) => {
        const before = [element.commands, element.statusItems.length];
        // The frame's last moments last until the widget has been heard, however slow the machine.
        element.shadowRoot.querySelector("iframe").remove = () => {};
        const told = new Promise((resolve) =>
          addEventListener("message", ({ data }) => data === "disposed" && resolve()),
        );
        element.stop();
        await told;
        return [...before, element.commands, element.statusItems];
      });
      assert.deepEqual(contributions, [MANIFEST.contributes.commands, 1, [], []]);
    });

    test("panes are the host application's to open", async () => {
      const frame = await host.add("test.board");
      const open = (pane) =>
        frame.widget(({ panes }, view) => panes.open(view, { n: 1 }, "right").catch(({ code }) => code), pane);
      assert.equal(await open("ext:test.board/side"), 1005);
      await frame.element((element) => {
        element.openPane = (request) => (request.view.endsWith("side") ? JSON.stringify(request) : undefined);
      });
      const request = { from: "test.board", view: "ext:test.board/side", meta: { n: 1 }, split: "right" };
      assert.deepEqual(JSON.parse((await open("ext:test.board/side")).pane), request);
      assert.equal(await open("ext:test.board/main"), 1003);
    });

    test("a fetch result is read synchronously, as text, JSON or bytes", async () => {
      const frame = await host.add("test.board");
      const seen = await frame.widget(async ({ net }, origin) => {
        const text = await net.fetch(`${origin}/echo`, { method: "PUT", headers: { "X-Note": "n" }, body: "é" });
        const binary = await net.fetch(`${origin}/bytes`, { method: "POST", body: new Uint8Array([0, 255]) });
        const roundTrip = new TextDecoder().decode(sdk.base64.decode(sdk.base64.encode("é".repeat(99_999))));
        return [text.ok, text.status, text.json(), binary.ok, [...binary.bytes()], roundTrip === "é".repeat(99_999)];
      }, api.origin);
      assert.deepEqual(seen, [false, 418, ["PUT", "n", "é"], true, [0, 255], true]);
    });

    test("URLSearchParams are sent as a form, unless the widget names a type", async () => {
      const frame = await host.add("test.board");
      const seen = await frame.widget(({ net }, origin) => {
        const post = async (headers) =>
          (await net.fetch(`${origin}/form`, { method: "POST", headers, body: new URLSearchParams("a=1") })).json();
        return Promise.all([post(), post({ "Content-Type": "text/plain" })]);
      }, api.origin);
      assert.deepEqual(seen, [
        ["application/x-www-form-urlencoded", "a=1"],
        ["text/plain", "a=1"],
      ]);
    });

    test("agents are listed and messaged, and a refusal is an AgentMuxError", async () => {
      const frame = await host.add("test.board");
      const seen = await frame.widget(async ({ agents }) => {
        const error = await agents.send("a1", "x".repeat(9000)).catch((thrown) => thrown);
        return [await agents.list(), await agents.send("a1", "hi"), error instanceof sdk.AgentMuxError, error.name];
      });
      assert.deepEqual(seen, [[{ id: "a1", name: "Helper", state: "idle" }], "got hi", true, "limit_exceeded"]);
    });
  });
}
