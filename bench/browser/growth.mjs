// Times the elements and the console's views at a usual size and at ten times that, and prints a Markdown table.
import { launchChromium } from "../../integration/browser/support/browsers.mjs";
import { consoleCases } from "./console-cases.mjs";
import { elementCases } from "./element-cases.mjs";
import { median, printHead, printRow, readCounts, takeTurns } from "./report.mjs";

const { rounds } = readCounts({ rounds: 3 });
const context = await launchChromium();
const [page] = context.pages();

try {
  printHead(context, rounds, "Until ready", "Usual size", "Usual, ms", "Ten times, ms", "Growth");
  // Each case has `time(scale)`, which returns milliseconds and throws unless all that it asked for is shown.
  for (const cases of [elementCases, consoleCases]) {
    for await (const { name, usual, time } of cases(page)) {
      await time(1); // fills the caches
      const [small, large] = (await takeTurns(rounds, [1, 10], time)).map(median);
      printRow(name, usual, small.toFixed(0), large.toFixed(0), `${(large / small).toFixed(1)}x`);
    }
  }
} finally {
  await context.close();
}
