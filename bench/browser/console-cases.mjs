// How long from a change of the console's address until the view is drawn, its requests included.
import assert from "node:assert/strict";
import { approverOn, startConsole } from "../../integration/browser/support/console.mjs";
import { makeRoot } from "../../integration/browser/support/packages.mjs";

const WIDGETS = 200;
const FILES = 50;
const DECISIONS = 50;

const numbered = (length, entry) => Object.fromEntries(Array.from({ length }, (_, index) => entry(index)));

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
    ...numbered(scale * WIDGETS - 1, (index) => [`bench.w${index}`, {}]),
    "bench.large": { files: numbered(scale * FILES - 2, (index) => [`${index}.js`, source]) },
  });
  const server = await startConsole({ gate: `root ${root}` });
  const { hash } = (await server.widget("bench.w0")).waiting;
  await server.call("POST", "widgets/bench.w0/approve", JSON.stringify({ hash, fingerprint: "" }));
  for (let made = 1; made < scale * DECISIONS; made++) {
    await server.call("POST", `widgets/bench.w0/${made % 2 ? "disable" : "enable"}`);
  }
  return server;
}

export async function* consoleCases(page) {
  const servers = { 1: await startInstallation(1), 10: await startInstallation(10) };
  const views = [
    ["Waiting", `${WIDGETS} widgets`, "", "li", () => 100],
    ["Widgets", `${WIDGETS} widgets`, "widgets", "li", () => 100],
    ["Review", `${FILES} files`, "widgets/bench.large", "details", (scale) => scale * FILES],
    ["Audit", `${DECISIONS} decisions`, "audit", "li", () => DECISIONS],
  ];
  for (const [name, usual, address, item, least] of views) {
    async function time(scale) {
      await page.goto("about:blank");
      await approverOn(page, servers[scale]).signIn();
      const [milliseconds, shown] = await page.evaluate(timeView, [address, item]);
      assert.ok(shown >= least(scale), `${name} shows only ${shown} items`);
      return milliseconds;
    }
    yield { name: `Console: ${name}`, usual, time };
  }
  for (const server of Object.values(servers)) server.stop();
}
