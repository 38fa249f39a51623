// Times each feature at a usual size and at ten times that, and prints a Markdown table.
import { launchChromium } from "../../integration/browser/support/browsers.mjs";
import { consoleCases } from "./console-cases.mjs";
import { devCases } from "./dev-cases.mjs";
import { elementCases } from "./element-cases.mjs";
import { median, printHead, printRow, readCounts, takeTurns } from "./report.mjs";
import { widgetCases } from "./widget-cases.mjs";

const { rounds } = readCounts({ rounds: 5 });
const context = await launchChromium();
const [page] = context.pages();

try {
  printHead(context, rounds, "What is timed", "Usual size", "Usual, ms", "Ten times, ms", "Growth");
  // Each case has `time(size)`, which returns milliseconds and throws unless all that it asked for is shown.
  for (const cases of [elementCases, widgetCases, consoleCases, devCases]) {
    for await (const { name, usual, unit, time } of cases(page)) {
      await time(usual); // fills the caches
      const [small, large] = (await takeTurns(rounds, [usual, 10 * usual], time)).map(median);
      const growth = `${(large / small).toFixed(1)}x`;
      printRow(name, `${usual.toLocaleString("en")} ${unit}`, small.toFixed(0), large.toFixed(0), growth);
    }
  }
} finally {
  await context.close();
}
