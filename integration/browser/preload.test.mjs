// The Link header of a page: each engine uses what it names, fetches nothing twice, and sees an edit.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, test } from "node:test";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { shimBase, shimSite } from "./support/components.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { serve, startCaddy } from "./support/servers.mjs";

const REPORT = `<script>onload = () => top.postMessage({ report: String(window.ran) }, "*")</script>`;
const APP = {
  "index.html": `<meta name=referrer content=no-referrer><link rel=stylesheet crossorigin href=a.css>
    <script src=classic.js></script><script type=module src="app.js?v=1"></script>${REPORT}`,
  "mapped.html": `<script type=importmap>{"imports": {"dep": "./deep (é).js"}}</script>
    <script type=module>import "dep"</script>${REPORT}`,
  "a.css": `@import "b.css";`,
  "b.css": "p { color: teal }",
  "classic.js": "",
  "app.js": `export * from "./deep (é).js"; window.later = () => import("./lazy.js")`,
  "deep (é).js": "window.ran = 1",
  "lazy.js": "",
};
const DEEP = "deep (é).js";

const root = makeFolder();
let caddy;
before(async () => {
  const components = `remote_components {\nroot ${root}\nreport_violations\n}`;
  const shim = shimSite("network public");
  caddy = await startCaddy({ components, shim, gate: approvedWidgets({ "acme.app": APP }) });
});
after(() => caddy?.stop());

/** Notes the name of each file that is asked for. With `waitsFor`, app.js comes only once that file has been. */
async function watch(target, waitsFor) {
  const asked = [];
  const { origin } = await serve(async (request, response) => {
    const { url, method, headers } = request;
    const name = decodeURIComponent(url.split("?")[0].split("/").at(-1));
    if (!/^$|\.html$|^rc-runtime/.test(name)) asked.push(name);
    if (name === "app.js" && waitsFor) await until(`${waitsFor} to be preloaded`, () => asked.includes(waitsFor));
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(http.request(target + url, { method, headers, agent: false }, relay));
  });
  return { origin, take: () => asked.splice(0).sort() };
}

/** Runs in the host page. */
async function reportThroughShim(script, src, base) {
  await import(script);
  const element = Object.assign(document.createElement("remote-component"), { src, isolation: "scf", scf: { base } });
  return new Promise((resolve) => {
    addEventListener("message", ({ data }) => data.report && resolve(data.report));
    element.addEventListener("error", ({ detail }) => resolve(detail.message));
    document.body.append(element);
  });
}

for (const browser of BROWSERS) {
  test(`preloads in ${browser}`, async (t) => {
    const page = await reportingPage();
    t.after(page.close);
    await page.open(browser);
    const all = ["a.css", "app.js", "b.css", "classic.js", DEEP];

    fs.cpSync(makeFolder(APP), path.join(root, browser), { recursive: true });
    const preloaded = browser === "webkit" ? undefined : DEEP;
    const folder = await watch(caddy.origins.components, preloaded);
    const gate = await watch(caddy.origins.gate, preloaded);
    for (const [site, base] of [
      [folder, `/${browser}/`],
      [gate, await caddy.widgetPath("acme.app")],
    ]) {
      assert.equal(await page.reportFrom(site.origin + base), "1");
      assert.deepEqual(site.take(), all);
      assert.equal(await page.reportFrom(`${site.origin}${base}mapped.html`), "1");
      assert.ok(site.take().length <= 1);
    }

    const inShim = (src) =>
      page.evaluate(reportThroughShim, `${caddy.origins.components}/rc-host.js`, src, shimBase(caddy.origins.shim));
    assert.equal(await inShim(`${folder.origin}/${browser}/`), "1");
    assert.deepEqual(folder.take(), all);
    assert.equal(await inShim(`${folder.origin}/${browser}/mapped.html`), "1");
    assert.ok(folder.take().length <= 1);

    fs.writeFileSync(path.join(root, browser, DEEP), "window.ran = 2");
    assert.equal(await page.reportFrom(`${folder.origin}/${browser}/`), "2");
    assert.deepEqual(folder.take(), all);
  });
}
