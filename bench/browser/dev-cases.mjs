// How long the page of `caddy widgets dev` takes to show a save, to list calls and to clear storage.
import { randomBytes, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { packageFiles } from "../../integration/browser/support/packages.mjs";
import { makeFolder, startProcess, until } from "../../integration/browser/support/processes.mjs";
import { caddyProgram } from "../../integration/browser/support/servers.mjs";

const FILES = 190;
const FILE_BYTES = 20_000;

const script = (code = "") =>
  `import { connect } from "../../../_widgets/sdk.js"; const client = await connect(); ${code}`;

async function startDev(files, flags) {
  const assets = Array.from({ length: files }, (_, index) => [`${index}.bin`, randomBytes(FILE_BYTES)]);
  const own = { "index.html": '<!doctype html><script type="module" src="app.js"></script>', "app.js": script() };
  const contents = { ...own, ...Object.fromEntries(assets) };
  const folder = makeFolder(packageFiles("bench.dev", { permissions: ["storage"], files: contents }));
  const dev = startProcess(caddyProgram(), ["widgets", "dev", folder, "--port", "0", ...flags], {
    TMPDIR: makeFolder(),
  });
  const [url] = await until("its address", () => dev.assertRunning() ?? /^http.*(?=\n)/.exec(dev.output()));
  return { url, stop: dev.stop, save: (text) => fs.writeFileSync(path.join(folder, "app.js"), text) };
}

/** Returns the time from a save until its `code` has run and the page has drawn. Date is one clock for both processes. */
async function timeSave(page, dev, code) {
  if (!page.url().startsWith(dev.url)) await page.goto(dev.url);
  await page.locator("widget-frame[data-status=ready]").waitFor();
  const token = randomUUID();
  await page.evaluate((wanted) => {
    window.shownAt = new Promise((resolve) => {
      window.onmessage = ({ data }) => data === wanted && requestAnimationFrame(() => resolve(Date.now()));
    });
  }, token);
  const start = Date.now();
  dev.save(script(`${code}; top.postMessage("${token}", "*")`));
  return (await page.evaluate(() => shownAt)) - start;
}

/** Runs in the page. */
async function timeClearing(keys) {
  const list = document.getElementById("storage");
  const until = async (isDone) => {
    while (!isDone()) await new Promise(requestAnimationFrame);
  };
  await until(() => list.textContent.endsWith(`and ${keys - 200} more`));
  const start = performance.now();
  document.getElementById("clear-storage").click();
  await until(() => list.children.length === 0);
  return performance.now() - start;
}

export async function* devCases(page) {
  for (const [mode, ...flags] of [["opaque"], ["on its own origin", "--own-origins"]]) {
    const bySize = { [FILES]: await startDev(FILES, flags), [10 * FILES]: await startDev(10 * FILES, flags) };
    const time = (files) => timeSave(page, bySize[files], "");
    yield { name: `\`dev\`: from a save to the screen, ${mode}`, usual: FILES, unit: "files of 20 KB", time };
    for (const dev of Object.values(bySize)) dev.stop();
  }

  const dev = await startDev(0, []);
  const calls = (count, call) =>
    `await Promise.all(Array.from({ length: ${count} }, (_, n) => client.storage.${call}))`;
  yield {
    name: "`dev`: the same, until the widget's calls are answered",
    usual: 1000,
    unit: "calls",
    time: (count) => timeSave(page, dev, calls(count, 'get("key" + n)')),
  };
  yield {
    name: "`dev`: clearing storage",
    usual: 300,
    unit: "keys",
    async time(keys) {
      await timeSave(page, dev, calls(keys, 'set("key" + n, n)'));
      await timeSave(page, dev, ""); // or the widget would store them again
      return page.evaluate(timeClearing, keys);
    },
  };
  dev.stop();
}
