// What goes wrong in a page reaches the host, in words that name the place and the remedy.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS } from "./support/browsers.mjs";
import { sendHtml } from "./support/servers.mjs";
import { MODES, shownPages } from "./support/shown-pages.mjs";

for (const browser of BROWSERS) {
  describe(`errors in ${browser}`, () => {
    const rig = shownPages(browser);
    const errors = (least) =>
      rig.host((n) => until(() => count("error") >= n && events.filter(({ type }) => type === "error")), least);

    for (const mode of MODES) {
      test(`${mode}: an error and a rejection at the very start have their message, file and line`, async () => {
        // WebKit hides what an opaque page's classic scripts throw.
        const type = browser === "webkit" && ["opaque", "html"].includes(mode) ? "module" : "";
        const { src = "html" } = await rig.show(
          mode,
          `\n<script type="${type}">undefinedFn()</script>\n<script type="${type}">\nPromise.reject(new Error("rejected"))</script>`,
        );
        const [thrown, rejected] = await errors(2);
        assert.match(thrown.message, /undefinedFn.* \(.+:2\b/);
        assert.deepEqual([thrown.code, thrown.data.file, thrown.data.line], ["runtime", src, 2]);
        assert.match(rejected.message, /^rejected/);
        assert.deepEqual([rejected.data.file, rejected.data.line], [src, 4]);
      });

      test(`${mode}: a blocked request names its URL and the setting, and a missing file its URL`, async () => {
        const [cdn, api] = ["http://127.0.0.1:2/lib/chart.js", "http://127.0.0.1:3/orders"];
        const missing = `${rig.widgets}/missing.js`;
        const html = `<script src="${cdn}"></script><script src="${missing}"></script><script>fetch("${api}").catch(() => {})</script>`;
        await rig.mount({ ...rig.settingsFor(mode, html), ...(mode === "html" && { resources: rig.widgets }) });
        await errors(3);
        await sleep(200);
        const all = await errors(3);
        assert.deepEqual(all.map(({ code, data }) => [code, data.url, data.setting]).sort(), [
          ["blocked", cdn, "resources"],
          ["blocked", api, "network"],
          ["resource", missing, undefined],
        ]);
        const where =
          { html: "on the element", scf: "on its server, if that is closed, and in the shim" }[mode] ?? "on its server";
        assert.ok(
          all.some(({ message }) => message.endsWith(`add ${cdn} to resources ${where}.`)),
          JSON.stringify(all),
        );
      });
    }

    test("an error whose details the browser hides says how to get them", async () => {
      await rig.show("opaque", `<script src="${rig.publish("undefinedFn()", "throws.js")}"></script>`);
      assert.match((await rig.event("error")).message, /^Script error.*Add crossorigin/);
    });

    test("a flood of errors is cut in size and in rate", async () => {
      await rig.show(
        "own origin",
        `<script>for (let n = 0; n < 5000; n++) reportError(new Error(n + "x".repeat(9999)))</script>`,
      );
      const all = await errors(20);
      assert.ok(all.length < 30, `${all.length} errors`);
      assert.ok(all.every(({ message }) => message.length < 2100));
    });

    test("a failure behind a proxy names its cause, and is in the console unless a listener cancels it", async () => {
      rig.application["/gone"] = (response) => response.writeHead(404, { "content-type": "text/html" }).end("<h1>Gone");
      rig.application["/fine"] = (response) => sendHtml(response, "Fine");
      const failures = await rig.host(async (origin) => {
        const logged = [];
        console.error = (line) => logged.push(line);
        const fail = (path, isCancelled) =>
          new Promise((resolve) => {
            const element = Object.assign(document.createElement("remote-component"), {
              src: origin + path,
              timeout: 4000,
            });
            element.addEventListener("ready", () => resolve("ready"));
            element.addEventListener(
              "error",
              (event) => resolve(event.detail.message) ?? (isCancelled && event.preventDefault()),
            );
            document.body.append(element);
          });
        return [
          ...(await Promise.all([fail("/absent"), fail("/dead", true), fail("/gone", true), fail("/fine")])),
          logged,
        ];
      }, rig.proxied);
      const [absent, dead, gone, fine, logged] = failures;
      assert.match(absent, /answered 404/);
      assert.match(dead, /answered 502. Check the application behind it/);
      // Only Chromium tells a frame its own status.
      assert.match(gone, browser === "chromium" ? /answered 404/ : /^ready$/);
      assert.deepEqual([fine, logged], ["ready", [`<remote-component>: ${absent}`]]);
    });
  });
}
