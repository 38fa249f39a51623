// What the browser benchmarks share: their flags, and how they sum up and head a table.
import assert from "node:assert/strict";
import os from "node:os";
import { parseArgs } from "node:util";

/** Reads the flags, each a count, that `defaults` names. */
export function readCounts(defaults) {
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: "string" }]));
  const counts = Object.entries({ ...defaults, ...parseArgs({ options }).values }).map(([name, value]) => {
    assert.match(String(value), /^[1-9]\d*$/, `--${name} takes a positive integer.`);
    return [name, Number(value)];
  });
  return Object.fromEntries(counts);
}

export const median = (numbers) => [...numbers].sort((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** Measures each subject once a round, and swaps their order each time. Returns the results in the order of `subjects`. */
export async function takeTurns(rounds, subjects, measure) {
  const results = new Map(subjects.map((subject) => [subject, []]));
  for (let round = 0; round < rounds; round++) {
    for (const subject of round % 2 ? [...subjects].reverse() : subjects)
      results.get(subject).push(await measure(subject));
  }
  return [...results.values()];
}

export const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function printHead(context, rounds, ...columns) {
  console.log(
    `Chromium ${context.browser().version()}, ${os.cpus().length} × ${os.cpus()[0].model}, ${rounds} rounds\n`,
  );
  printRow(...columns);
  console.log(`|${"---|".repeat(columns.length)}`);
}
