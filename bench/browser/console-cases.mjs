// How long from a change of the console's address until the view is drawn, its requests included.
import assert from "node:assert/strict";
import { bundle } from "../../integration/browser/support/bundle.mjs";
import { approverOn, startConsole } from "../../integration/browser/support/console.mjs";
import { makeRoot } from "../../integration/browser/support/packages.mjs";

const WIDGETS = 200;
const FILES = 50;
const DECISIONS = 200;
const BUNDLE_KB = 700;
const KEPT_VERSIONS = 10;

const LIBRARIES = await bundle(`import * as dom from "react-dom/client"; import * as router from "react-router";
  import * as leaflet from "leaflet"; import Chart from "chart.js/auto"; window.parts = [dom, router, leaflet, Chart]`);

const numbered = (length, entry) => Object.fromEntries(Array.from({ length }, (_, index) => entry(index)));

/** Returns a package of minified code that has `word` in its middle, and in its file's name as a bundler's hash would be. */
function bundled(kilobytes, word) {
  const half = "".padEnd(500 * kilobytes, LIBRARIES);
  return { files: { [`app-${word}.js`]: `${half};greet("${word}");${half}` } };
}

/** Runs in the console's page. */
async function timeView([address, item]) {
  const main = document.querySelector("main");
  const start = performance.now();
  await new Promise((resolve) => {
    new MutationObserver(() => main.querySelector("h1") && resolve()).observe(main, { childList: true });
    history.pushState(null, "", `#/${address}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
  });
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return [performance.now() - start, main.querySelectorAll(item).length];
}

async function startInstallation(scale) {
  const source = Array.from({ length: 40 }, (_, line) => `export const value${line} = compute(${line});\n`).join("");
  const root = makeRoot({
    ...numbered(scale * WIDGETS - 3, (index) => [`bench.w${index}`, {}]),
    "bench.large": { files: numbered(scale * FILES - 2, (index) => [`${index}.js`, source]) },
  });
  const server = await startConsole({ gate: `root ${root}` });
  for (let minor = 0; minor < KEPT_VERSIONS; minor++) await server.run("bench.old", { version: `1.${minor}.0` });
  for (let made = 0; made < scale * DECISIONS; made++) {
    await server.call("POST", `widgets/bench.old/${made % 2 ? "enable" : "disable"}`);
  }
  await server.run("bench.bundle", bundled(scale * BUNDLE_KB, "Hello"));
  await server.upload("bench.bundle", bundled(scale * BUNDLE_KB, "Howdy"));
  return server;
}

export async function* consoleCases(page) {
  const servers = { 1: await startInstallation(1), 10: await startInstallation(10) };
  const views = [
    ["what waits", WIDGETS, "widgets", "", "li", () => 100],
    ["all widgets", WIDGETS, "widgets", "widgets", "li", () => 100],
    ["a new widget's review", FILES, "files", "widgets/bench.large", "details", (size) => size],
    ["the diff of one word in a renamed bundle", BUNDLE_KB, "KB", "widgets/bench.bundle", "ins", () => 1],
    ["a widget's history", DECISIONS, "decisions", "widgets/bench.old", ".versions li", () => KEPT_VERSIONS],
    ["an audit search", DECISIONS, "decisions", "audit?who=reviewer&action=approve", "li", () => KEPT_VERSIONS],
  ];
  for (const [name, usual, unit, address, item, least] of views) {
    async function time(size) {
      await page.goto("about:blank");
      await approverOn(page, servers[size / usual]).signIn();
      const [milliseconds, shown] = await page.evaluate(timeView, [address, item]);
      assert.ok(shown >= least(size), `${name} shows only ${shown} items`);
      return milliseconds;
    }
    yield { name: `Console: ${name}`, usual, unit, time };
  }
  await page.goto("about:blank");
  for (const server of Object.values(servers)) server.stop();
}
