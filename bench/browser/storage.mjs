// Times a widget's storage calls, from the SDK to SQLite and back, and prints a Markdown table.
import { openHost, puppet, startGate } from "../../integration/browser/support/frames.mjs";
import { median, printHead, printRow, readCounts, takeTurns } from "./report.mjs";

const { rounds, delay } = readCounts({ rounds: 5, delay: 100 });

/** Each runs in a widget whose user has 100 notes. `times` makes calls without waiting between them. */
const CASES = {
  "One `get`": ({ storage }) => storage.get("note/1"),
  "One `set`": ({ storage }) => storage.set("draft", "text"),
  "One `update`": ({ storage }) => storage.update("count", (count) => count + 1),
  "100 `get`": ({ storage }) => times(100, (n) => storage.get(`note/${n}`)),
  "`entries` of 100 notes": ({ storage }) => storage.entries("note/"),
  "200 `set` of one key": ({ storage }) => times(200, (n) => storage.set("draft", n)),
  "100 `update` of one key": ({ storage }) => times(100, () => storage.update("count", (count) => count + 1)),
  "10,000 `set` of different keys": ({ storage }) => times(10_000, (n) => storage.set(`key/${n}`, n)),
  "One `set` of 1 MB": ({ storage }) => storage.set("large", "x".repeat(1_000_000)),
};

const gate = await startGate({ "bench.notes": puppet({ permissions: ["storage"] }) });
const host = await openHost("playwright", gate);

try {
  const frame = await host.add("bench.notes");
  await frame.widget(async ({ storage }) => {
    window.times = (length, call) => Promise.all(Array.from({ length }, (_, n) => call(n)));
    for (let n = 0; n < 100; n++) await storage.set(`note/${n}`, "A note. ".repeat(25));
  });

  async function time(run, milliseconds) {
    await host.evaluate((wait) => {
      calls.length = 0;
      window.intercept = wait ? (_call, send) => new Promise((go) => setTimeout(go, wait)).then(send) : undefined;
    }, milliseconds);
    const took = await frame.widget(async (client, code) => {
      const start = performance.now();
      await new Function(`return (${code})`)()(client);
      return performance.now() - start;
    }, String(run));
    return { took, requests: await host.evaluate(() => calls.length) };
  }

  printHead(host.tab.context(), rounds, "Calls", "Requests", "Loopback, ms", `${delay} ms a round trip, ms`);
  for (const [name, run] of Object.entries(CASES)) {
    const results = await takeTurns(rounds, [0, delay], (milliseconds) => time(run, milliseconds));
    const medians = results.map((all) => median(all.map(({ took }) => took)).toFixed(1));
    printRow(name, median(results.flat().map(({ requests }) => requests)), ...medians);
  }
} finally {
  gate.stop();
  await host.close();
}
