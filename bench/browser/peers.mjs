// Times calls and resizing beside other libraries, in one Chromium, and prints a Markdown table.
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "../../integration/browser/support/browsers.mjs";
import { bundle } from "../../integration/browser/support/bundle.mjs";
import { eventually } from "../../integration/browser/support/components.mjs";
import { makeFolder } from "../../integration/browser/support/processes.mjs";
import { startCaddy } from "../../integration/browser/support/servers.mjs";
import { CALLERS, RESIZERS } from "./contenders.mjs";
import { median, printHead, printRow, readCounts, takeTurns } from "./report.mjs";

const { rounds, calls, changes } = readCounts({ rounds: 7, calls: 3000, changes: 15 });

const PAGE = `<!doctype html><style>body { margin: 0 }</style>
  <body><div id="block" style="height: 100px"></div>`;

/** Runs in the remote. Returns the microseconds of one call, each awaited before the next. */
async function timeCalls(total) {
  const start = performance.now();
  let sum = 0;
  for (let done = 0; done < total; done++) sum = await add(sum, 1);
  if (sum !== total) throw new Error(`The calls added up to ${sum}.`);
  return ((performance.now() - start) * 1000) / total;
}

async function callTime({ frame }) {
  await eventually(frame, () => "add" in window);
  await frame.evaluate(timeCalls, calls);
  return frame.evaluate(timeCalls, calls);
}

/** Milliseconds from a change in the remote to the host's first frame with the new height. Date is one clock for both. */
async function resizeTime({ page, frame }) {
  await eventually(page, () => slot.offsetHeight === 100);
  await page.evaluate(() => {
    window.seen = {};
    new ResizeObserver(() => Object.assign(seen, { [slot.offsetHeight]: Date.now() })).observe(slot);
  });
  const times = [];
  for (let change = 1; change <= changes; change++) {
    const height = (change % 2 ? 300 : 100) + change;
    // At no fixed point between two frames, and with the driver idle.
    const delay = 100 + Math.random() * 50;
    await frame.evaluate(
      ([pixels, ms]) =>
        void setTimeout(() => {
          window.changedAt = Date.now();
          block.style.height = `${pixels}px`;
        }, ms),
      [height, delay],
    );
    await sleep(delay + 100);
    times.push((await eventually(page, (pixels) => seen[pixels], height)) - (await frame.evaluate(() => changedAt)));
  }
  return median(times);
}

const contenders = [...new Set([...CALLERS, ...RESIZERS])];
const files = { "host.html": "<!doctype html><style>iframe { width: 100%; border: 0 }</style><body>" };
for (const [index, { hostImports, host, remoteImports = "", remote }] of contenders.entries()) {
  files[`host${index}.js`] = await bundle(`${hostImports}; window.setUp = ${host}`);
  files[`remote${index}.js`] = await bundle(`${remoteImports}; (${remote})()`);
  files[`remote${index}.html`] = `${PAGE}<script src="remote${index}.js"></script>`;
}
const root = makeFolder(files);
const caddy = await startCaddy({
  plain: `root * ${root}\nfile_server`,
  components: `remote_components {\nroot ${root}\n}`,
});
const context = await launchChromium();

/** The host is on another site than the remotes, so each has a process of its own. */
async function open(contender) {
  const index = contenders.indexOf(contender);
  const [page] = context.pages();
  await page.goto(`${caddy.origins.plain.replace("127.0.0.1", "localhost")}/host.html`);
  await page.addScriptTag({ url: `host${index}.js` });
  const src = `${caddy.origins[contender.hasRuntime ? "components" : "plain"]}/remote${index}.html`;
  await page.evaluate(async (url) => void Object.assign(window, { slot: await setUp(url) }), src);
  return { page, frame: page.frames().at(-1) };
}

async function compare(title, pair, measure) {
  const results = await takeTurns(rounds, pair, async (contender) => measure(await open(contender)));
  for (const [index, all] of results.entries()) {
    const [middle, least, most] = [median(all), Math.min(...all), Math.max(...all)].map((each) => each.toFixed(1));
    printRow(title, `\`${pair[index].name}\``, middle, `${least} to ${most}`);
  }
}

try {
  printHead(context, rounds, "Measure", "Library", "Median", "Rounds");
  await compare("A call's round trip, µs", CALLERS, callTime);
  await compare("Content change to resized slot, ms", RESIZERS, resizeTime);
} finally {
  caddy.stop();
  await context.close();
}
