// Times 40 elements on a page against 40 plain iframes, and prints a Markdown table.
// No driver is attached, since one does work of its own in each frame.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { reportingPage } from "../../integration/browser/support/browsers.mjs";
import { startElements } from "./element-cases.mjs";
import { median, printRow, readCounts, takeTurns } from "./report.mjs";

const { rounds, count } = readCounts({ rounds: 5, count: 40 });
const MS_PER_TICK = 10;
/** Long enough for the browser to end the processes of the frames that were removed. */
const REST_MS = 1000;

/** Returns the processor time of each process that this one has started, at any remove, by its id. */
function processorTimes() {
  const all = new Map();
  for (const id of fs.readdirSync("/proc").filter(Number)) {
    try {
      const fields = fs.readFileSync(`/proc/${id}/stat`, "utf8").split(") ").at(-1).split(" ");
      all.set(id, { parent: fields[1], ms: (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK });
    } catch {
      // It has ended.
    }
  }
  const isOurs = ({ parent } = {}) => parent === String(process.pid) || (parent && isOurs(all.get(parent)));
  return new Map([...all].filter(([, each]) => isOurs(each)).map(([id, { ms }]) => [id, ms]));
}

const { elements, stop } = await startElements();
const page = await reportingPage();

async function measure({ module, run, argumentFor }) {
  if (module) await page.evaluate((url) => import(url).then(() => {}), module);
  const argument = await argumentFor({ count });
  const before = processorTimes();
  const wall = await page.evaluate(run, argument);
  const processor = [...processorTimes()].reduce((sum, [id, ms]) => sum + ms - (before.get(id) ?? 0), 0);
  await page.evaluate(() => document.body.replaceChildren());
  await sleep(REST_MS);
  return { wall, processor };
}

try {
  await page.open("chromium");
  await page.evaluate(() => document.querySelector("style").remove()); // it would stack the frames
  await takeTurns(1, elements, measure); // fills the caches
  const results = await takeTurns(rounds, elements, measure);
  const [plain] = results;
  const cells = (result, field) => [
    median(result.map((each) => each[field])).toFixed(0),
    `${median(result.map((each, round) => each[field] / plain[round][field])).toFixed(2)}x`,
  ];
  printRow(`${count} on a page`, "Until ready, ms", "Of plain", "Processor time, ms", "Of plain");
  console.log(`|${"---|".repeat(5)}`);
  for (const [index, { name }] of elements.entries()) {
    printRow(name, ...cells(results[index], "wall"), ...cells(results[index], "processor"));
  }
} finally {
  page.close();
  stop();
}
