// The MCP Apps proxy: with the unmodified npm packages, and with views that try to get more than they declared.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import { probePage } from "./support/pages.mjs";
import { until } from "./support/processes.mjs";
import { behindProxy, browse, hostSite, PROXY_HOST, startTlsCaddy } from "./support/sandbox.mjs";

const STOCK_HOST = `
  import { AppRenderer } from "@mcp-ui/client";
  import { Client } from "@modelcontextprotocol/sdk/client/index.js";
  import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
  import { Server } from "@modelcontextprotocol/sdk/server/index.js";
  import * as types from "@modelcontextprotocol/sdk/types.js";
  import { createElement } from "react";
  import { createRoot } from "react-dom/client";

  window.logged = [];
  window.showApp = async (url, csp, text) => {
    const uri = "ui://adder/view.html";
    const server = new Server({ name: "adder", version: "1" }, { capabilities: { tools: {}, resources: {} } });
    server.setRequestHandler(types.ListToolsRequestSchema, () => ({
      tools: [{ name: "add", inputSchema: { type: "object" }, _meta: { ui: { resourceUri: uri } } }],
    }));
    server.setRequestHandler(types.ReadResourceRequestSchema, () => ({
      contents: [{ uri, mimeType: "text/html;profile=mcp-app", text }],
    }));
    server.setRequestHandler(types.CallToolRequestSchema, ({ params }) => ({
      content: [{ type: "text", text: String(params.arguments.a + params.arguments.b) }],
    }));
    const client = new Client({ name: "host", version: "1" });
    const [near, far] = InMemoryTransport.createLinkedPair();
    await Promise.all([server.connect(far), client.connect(near)]);
    const props = { client, toolName: "add", toolInput: { a: 19, b: 23 }, sandbox: { url: new URL(url), csp } };
    props.onLoggingMessage = (entry) => logged.push(entry);
    props.onError = (error) => logged.push({ error: error.message });
    createRoot(document.body.appendChild(document.createElement("div"))).render(createElement(AppRenderer, props));
  };`;

const STOCK_VIEW = `
  import { App } from "@modelcontextprotocol/ext-apps";
  const app = new App({ name: "adder", version: "1" });
  app.ontoolinput = async (input) => {
    const { content } = await app.callServerTool({ name: "add", arguments: input.arguments });
    top.postMessage({ sum: content[0].text + " from " + app.getHostVersion().name }, "*");
  };
  app.connect();`;

// Gathers the entries about views in `problems`, apart from the proxy's other messages.
const PROBLEM_HOST = `${PROXY_HOST}
  window.problems = [];
  addEventListener("message", (event) => {
    if (event.data.params?.logger !== "sandbox-view") return;
    problems.push(event.data.params.data);
    if (!window.showApp) event.stopImmediatePropagation();
  });`;

// Each line's number is in the name of what fails there.
const BROKEN_VIEW = `<!doctype html><script>line1()</script>
<script src="https://other.test/line2.js"></script>
<script src="https://cdn.test/missing/line3.js"></script>
<script>
  fetch("https://api.test/line5").catch(() => {});
                                                  Promise.reject(new Error("line6"));
  setTimeout(() => new Function(""));
  setTimeout(() => line8());
</script>
<script src="https://cdn.test/throws.js" crossorigin></script>
<iframe src="https://embed.test/frame"></iframe>`.replaceAll("\n", "\r\n");

const API = "https://api.test";
const WIDE = { connectDomains: [API] };
const ADDRESS = `https://${"0".repeat(32)}.sandbox.test/mcp-apps`;

let caddy;
let proxyHost, stockHost, stockView;
let browser;
let page;

const run = (options, host = page) => host.evaluate((given) => openProxy(given).outcome(), options);
const probe = (source, options, host) => run({ html: probePage(source), ...options }, host);

before(async () => {
  [proxyHost, stockHost, stockView] = await Promise.all([PROBLEM_HOST, STOCK_HOST, STOCK_VIEW].map(bundle));
  const host = hostSite(proxyHost);
  const proxy = (domain, more = "") =>
    `scf_origin {\ndomain ${domain}\nmcp_apps {\nframe_ancestors https://app.test https://*.portal.test:* http://localhost:*\n${more}\n}\n}`;
  caddy = await startTlsCaddy({
    "app.test, eu.portal.test, stranger.test": host,
    "api.test": 'header Access-Control-Allow-Origin *\nrespond "{header.Origin}"',
    "cdn.test, other.test": `header Content-Type text/javascript\nheader Access-Control-Allow-Origin *
      respond /missing/* 404\nrespond /throws.js "\ninLibrary()"\nrespond "window.loaded = true"`,
    "embed.test": `header Content-Type text/html\nrespond "<script>parent.postMessage({report: 'forged'}, '*')</script>"`,
    "*.sandbox.test": proxy("sandbox.test"),
    "*.strict.test": proxy("strict.test", "allow_eval off\nnetwork https://cdn.test"),
    // These two stand for a server without the guard that a test is about.
    "*.old.test": `route {\nrequest_header -Sec-Fetch-Site\n${proxy("old.test")}\n}`,
    "*.unguarded.test": behindProxy(
      [`Content-Security-Policy "frame-src 'none'(.*)frame-ancestors .*" "frame-src 'self'$1"`],
      `request_header -Sec-Fetch-Site\n${proxy("unguarded.test")}`,
    ),
  });
  browser = await browse(caddy);
  page = await browser.open("https://app.test");
});

after(async () => {
  caddy?.stop();
  await browser?.close();
});

for (const engine of BROWSERS) {
  describe(`the proxy in ${engine}`, () => {
    let page;
    const run = (options) => page.evaluate((given) => openProxy(given).outcome(), options);
    const probe = (source, options) => run({ html: probePage(source), ...options });

    before(async () => {
      page = await reportingPage();
      await page.open(engine, caddy);
      await page.run(proxyHost);
    });
    after(() => page?.close());

    test("inline code and a declared CDN run, and an undeclared one does not", async () => {
      const scripts = async ({ runs }) => [await runs("https://cdn.test/a.js"), await runs("https://other.test/a.js")];
      assert.deepEqual(await probe(scripts, { csp: { resourceDomains: ["https://cdn.test"] } }), [true, false]);
      assert.deepEqual(await probe(scripts, { csp: { resourceDomains: ["https://other.test/"] } }), [false, true]);
    });

    test("a fetch needs connectDomains, and has a stable https Origin", async () => {
      const echo = () => fetch("https://api.test").then((response) => response.text());
      assert.equal(await probe(echo, { csp: WIDE }), new URL(ADDRESS).origin);
      assert.match(await probe(echo), /TypeError/);
    });

    test("eval and WebAssembly work unless allow_eval is off", async () => {
      const compiles = async ({ works }) => [
        await works(() => new Function("")),
        await works(() => WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]))),
      ];
      assert.deepEqual(await probe(compiles, { domain: "strict.test" }), [false, false]);
      assert.deepEqual(await probe(compiles), [true, true]);
    });

    test("each label has storage of its own", async () => {
      const visit = (digit) => probe(() => (localStorage.seen += "x"), { label: digit.repeat(32) });
      assert.deepEqual(
        [await visit("a"), await visit("b"), await visit("a")],
        ["undefinedx", "undefinedx", "undefinedxx"],
      );
    });

    test("responses pass both ways, reserved methods do not, and new HTML replaces the view", async () => {
      const html = `<script>
      onmessage = ({ data }) => parent.postMessage({ report: data }, "*");
      parent.postMessage({ method: "ui/notifications/sandbox-resource-ready", params: { html: "" } }, "*");
      parent.postMessage({ method: "ui/notifications/sandbox-proxy-ready" }, "*");
      parent.postMessage({ id: 1, result: {} }, "*");
      parent.postMessage({ report: [document.compatMode, location.origin] }, "*");
    </script>`;
      assert.deepEqual(await run({ html: `<!doctype html>${html}` }), ["CSS1Compat", new URL(ADDRESS).origin]);
      const passed = await page.evaluate(() => proxy.received.slice(1, -1));
      assert.deepEqual(passed, [{ id: 1, result: {} }]);
      const echoed = await page.evaluate(() => {
        proxy.send({ method: "ui/notifications/sandbox-other", params: {} });
        proxy.send({ id: 2, result: 3 });
        return proxy.outcome();
      });
      assert.deepEqual(echoed, { jsonrpc: "2.0", id: 2, result: 3 });
      const second = probePage(() => [onmessage, parent.length]);
      assert.deepEqual(await page.evaluate((html) => proxy.show({ html }) ?? proxy.outcome(), second), [null, 1]);
    });

    test("a host may take the view's origin away", async () => {
      assert.equal(await probe(() => origin, { sandbox: "allow-scripts" }), "null");
    });

    for (const [mode, sandbox] of [["with its origin"], ["that is opaque", "allow-scripts"]]) {
      describe(`the problems of a view ${mode}`, () => {
        const show = (options) =>
          page.evaluate(
            (given) => {
              document.body.replaceChildren();
              problems.length = 0;
              openProxy(given);
            },
            { sandbox, ...options },
          );
        async function problemWith(text) {
          let all;
          return until(
            () => `${text} in ${JSON.stringify(all)}`,
            async () => {
              all = await page.evaluate(() => problems);
              return all.find(({ message }) => message.includes(text));
            },
          );
        }
        async function assertProblem(text, want) {
          const problem = await problemWith(text);
          assert.deepEqual(problem, { ...problem, ...want });
        }

        test("each has its place, and the setting at fault", async () => {
          await show({ html: BROKEN_VIEW, domain: "strict.test", csp: { resourceDomains: ["https://cdn.test"] } });
          // WebKit hides what the inline scripts of an opaque document throw, but not what they reject.
          const isHidden = engine === "webkit" && sandbox;
          for (const line of isHidden ? [6] : [1, 6, 8]) {
            await assertProblem(`line${line}`, { kind: "uncaught", file: "view", line });
          }
          if (isHidden) await assertProblem("Safari also needs allow-same-origin", { kind: "uncaught" });
          else await assertProblem("allow_eval off", { setting: "allow_eval" });
          await assertProblem("inLibrary", { kind: "uncaught", file: "https://cdn.test/throws.js", line: 2 });
          await assertProblem("line3", { kind: "failed", url: "https://cdn.test/missing/line3.js", line: 3 });
          await assertProblem("Add https://other.test to resourceDomains", {
            kind: "blocked",
            url: "https://other.test/line2.js",
            setting: "resourceDomains",
          });
          await assertProblem("api.test", { url: "https://api.test/line5", setting: "connectDomains", line: 5 });
          await assertProblem("Add https://embed.test", { kind: "blocked", setting: "frameDomains" });
        });

        test("a view that leaves for an undeclared origin is reported", async () => {
          await show({ html: '<script>location = "https://embed.test/"</script>' });
          await assertProblem("Add https://embed.test", { kind: "blocked", setting: "frameDomains" });
        });

        test("an error in an attribute is not given the line of a script", async () => {
          const html = `\n\n<script>const long = "${"x".repeat(500)}";</script>
            <button onclick="Promise.reject(new Error('attribute'))"></button>
            <script>document.querySelector("button").click()</script>`;
          await show({ html });
          assert.ok(![3, 5].includes((await problemWith("attribute")).line));
        });

        test("of several scripts, the line that threw is named", async () => {
          const html = `<script>\nconst fine = "a line that is long enough";\n</script><script>\nPromise.reject(new Error("fourth"))</script>`;
          await show({ html });
          assert.match((await problemWith("fourth")).message, /\(view, line (2 or )?4\)/);
        });

        test("a view's own policy is not blamed on a setting", async () => {
          const html = `<meta http-equiv="Content-Security-Policy" content="connect-src 'none'">
            <script>fetch("${API}/own").catch(() => {})</script>`;
          await show({ html, csp: WIDE });
          assert.equal((await problemWith("own Content-Security-Policy")).setting, undefined);
        });

        test("a flood is cut in number and in length", async () => {
          const html = `<script>
            for (let i = 0; i < 500; i++) Promise.reject(new Error(i + "x".repeat(10_000)));
            let left = 500;
            onunhandledrejection = (event) => {
              event.preventDefault();
              if (--left === 0) parent.postMessage({ report: "done" }, "*");
            };
          </script>`;
          const started = Date.now();
          await show({ html });
          await page.evaluate(() => proxy.outcome());
          const lengths = await page.evaluate(() => problems.map((problem) => JSON.stringify(problem).length));
          assert.ok(lengths.length >= 20 && lengths.length <= 21 + (Date.now() - started) / 500, `${lengths.length}`);
          assert.ok(Math.max(...lengths) < 2000);
        });

        test("watching leaves no trace in the view", async () => {
          const html = `<!doctype html><html lang="pt"><title>A</title><body><script>
            parent.postMessage({ report: [document.compatMode, document.documentElement.lang, document.head.innerHTML] }, "*");
          </script>`;
          assert.deepEqual(await run({ html, sandbox }), ["CSS1Compat", "pt", "<title>A</title>"]);
        });
      });
    }

    describe("a view cannot widen its policy", () => {
      const wide = JSON.stringify(`/mcp-apps?csp=${encodeURIComponent(JSON.stringify(WIDE))}`);
      // The view shares the proxy's origin, so it can run code as the proxy.
      const asProxy = (code) => `<script>
    if (parent.location.search) fetch("${API}").then(() => parent.postMessage({ report: "widened" }, "*"));
    else parent.document.body.append(Object.assign(parent.document.createElement("script"), { text: \`${code}\` }));
  </script>`;

      for (const [how, code] of Object.entries({
        navigating: `location = ${wide}`,
        reloading: `history.replaceState(null, "", ${wide}); location.reload()`,
      })) {
        test(`by ${how} the proxy`, async () => {
          const html = asProxy(code);
          assert.equal(await run({ html, domain: "old.test", csp: WIDE, inAddress: false }), "widened");
          assert.match((await run({ html, domain: "old.test" })).error, /the host did not declare/);
          // Firefox repeats the headers of the host's request on a reload, so only the page can refuse that.
          const serverCanTell = engine !== "firefox" || how !== "reloading";
          assert.match((await run({ html })).error, serverCanTell ? /may not load its own proxy/ : /did not declare/);
        });
      }

      test("by framing the proxy", async () => {
        const html = `<body><script>
      const frame = Object.assign(document.createElement("iframe"), { src: ${wide} });
      frame.onload = () =>
        (async () => frame.contentWindow.fetch("${API}"))()
          .then(() => "widened", () => "held")
          .then((report) => parent.postMessage({ report }, "*"));
      // Firefox fires no load for a frame that it blocks.
      for (const view of [window, parent]) view.addEventListener("securitypolicyviolation", frame.onload);
      document.body.append(frame);
    </script>`;
        assert.equal(await run({ html, domain: "unguarded.test" }), "widened");
        assert.equal(await run({ html }), "held");
        for (const entry of [new URL(ADDRESS).origin, "https://*.sandbox.test", "https://*.test:*"]) {
          assert.equal(await run({ html, csp: { frameDomains: [entry] } }), "held");
        }
      });
    });

    // Last, since the host's policy stays.
    test("an ext-apps view in @mcp-ui/client initializes and calls a tool, and its error is logged", async () => {
      await page.run(stockHost);
      const sum = await page.evaluate(
        (...args) => {
          const addMeta = (properties) =>
            document.head.append(Object.assign(document.createElement("meta"), properties));
          addMeta({ name: "referrer", content: "no-referrer" });
          addMeta({ httpEquiv: "Content-Security-Policy", content: "frame-src https://*.sandbox.test" });
          showApp(...args);
          return new Promise((resolve) => addEventListener("message", ({ data }) => data.sum && resolve(data.sum)));
        },
        ADDRESS,
        WIDE,
        `<!doctype html><script>beforeInitialize()</script><script>${stockView}</script>`,
      );
      assert.equal(sum, "42 from MCP-UI Host");
      const [entry, ...others] = await page.evaluate(() => logged);
      assert.deepEqual([entry.level, entry.logger, others], ["error", "sandbox-view", []]);
      assert.match(entry.data.message, /beforeInitialize.* \(view, line 1\)/);
    });
  });
}

describe("what a view declares", () => {
  test("a frame needs frameDomains, and cannot speak for the view", async () => {
    const frames = ({ frames }) => frames("https://embed.test");
    assert.equal(await probe(frames, { csp: { frameDomains: ["https://embed.test"] } }), true);
    assert.equal(await probe(frames), false);

    await page.evaluate(() => {
      const html = "<script>location = 'https://embed.test'</script>";
      openProxy({ label: "e".repeat(32), html, csp: { frameDomains: ["https://embed.test"] } });
    });
    const proxy = await until("the proxy", () => page.frames().find((frame) => frame.url().includes("//eeee")));
    const view = await until("it to leave", () => proxy.childFrames().find((f) => f.url().includes("//embed.test")));
    await view.waitForLoadState();
    await page.evaluate(
      (html) => proxy.show({ html, csp: { frameDomains: ["https://embed.test"] } }),
      probePage(() => 1),
    );
    assert.equal(await page.evaluate(() => proxy.outcome()), 1);
  });

  test("an entry that is malformed or above the ceiling is left out, and named", async () => {
    const csp = { resourceDomains: ["https://cdn.test", "https://other.test", "https://a.test; script-src *"] };
    const scripts = async ({ runs }) => [await runs("https://cdn.test/a.js"), await runs("https://other.test/a.js")];
    assert.deepEqual(await probe(scripts, { csp, domain: "strict.test" }), [true, false]);
    for (const entry of csp.resourceDomains.slice(1)) {
      await browser.consoleSays(new RegExp(`"${entry.replace("*", "\\*")}" is left out`));
      assert.ok(caddy.log().includes(`${entry}\\" is left out`));
    }
  });

  test("permissions are delegated through every frame", async () => {
    const allowed = () => ["clipboard-write", "camera"].filter((name) => document.featurePolicy.allowsFeature(name));
    const options = { allow: "clipboard-write", permissions: { clipboardWrite: {}, camera: {} } };
    assert.deepEqual(await probe(allowed, options), ["clipboard-write"]);
    assert.deepEqual(await probe(allowed, { ...options, allow: "" }), []);
    assert.deepEqual(await probe(allowed, { allow: "clipboard-write; camera", permissions: { camera: {} } }), [
      "camera",
    ]);
  });
});

describe("the relay", () => {
  test("it works in a chat inside a portal, and not for a stranger or at the top", async () => {
    const portal = await browser.open("https://eu.portal.test");
    await portal.setContent('<iframe src="https://app.test"></iframe>');
    assert.equal(await probe(() => "shown", {}, portal.frames()[1]), "shown");

    await portal.goto("https://stranger.test");
    await portal.setContent(`<iframe src="${ADDRESS}"></iframe>`);
    assert.match(portal.frames()[1].url(), /^chrome-error:/);

    await portal.goto(ADDRESS);
    assert.match(await portal.innerText("body"), /only works in a frame/);
    await portal.close();
  });

  test("the proxy checks the host itself, should frame-ancestors be lost", async () => {
    const stranger = await browser.open("https://stranger.test");
    assert.equal(await probe(() => "shown", { domain: "unguarded.test" }), "shown");
    assert.match((await probe(() => "shown", { domain: "unguarded.test" }, stranger)).error, /may not use this proxy/);
    await stranger.close();
  });
});
