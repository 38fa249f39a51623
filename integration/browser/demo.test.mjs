// The demo shows what its page says that it shows. It runs from a copy, since some tests edit its packages.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium } from "./support/browsers.mjs";
import { findProgram, makeFolder, startProcess, until } from "./support/processes.mjs";
import { listen } from "./support/servers.mjs";

const inRepository = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));

describe("the demo", () => {
  const demo = makeFolder();
  let caddy;
  let context;
  let page;
  let port;

  const inside = (selector) => page.frameLocator(`${selector} iframe`);
  const shows = (scope, text) => scope.getByText(text).waitFor();

  async function probeResults(selector) {
    await page.locator(selector).scrollIntoViewIfNeeded();
    const rows = inside(selector).locator("tr");
    return until("the probe to finish", async () => {
      const cells = await rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
      return cells.length > 0 && cells.every(([, outcome]) => outcome !== "trying") && Object.fromEntries(cells);
    });
  }

  before(async () => {
    fs.cpSync(inRepository("examples/demo"), demo, { recursive: true });
    const placeholder = net.createServer();
    port = await listen(placeholder);
    await once(placeholder.close(), "close");

    const home = makeFolder();
    const program = findProgram("CADDY", [inRepository("bin/caddy")]);
    const env = { PORT: port, XDG_DATA_HOME: home, XDG_CONFIG_HOME: home };
    caddy = startProcess("sh", ["-c", 'cd "$0" && exec "$1" run', demo, program], env);
    await until("Caddy to listen", () => caddy.assertRunning() ?? fetch(`http://127.0.0.1:${port}/`).catch(() => {}));

    context = await launchChromium();
    page = context.pages()[0];
    await page.goto(`http://localhost:${port}/`);
  });

  after(async () => {
    caddy?.stop();
    await context?.close();
  });

  test("a publisher's widget gets props on its hashed origin, and calls the host", async () => {
    const widget = inside("#publisher");
    await shows(widget, "A table for 2: Terrace");
    assert.equal(
      await widget.locator("body").evaluate(() => origin),
      `http://qivthlmhyfekbiqklot42xv4vj.widgets.localhost:${port}`,
    );

    await page.getByLabel("Place").fill("Garden");
    await shows(widget, "A table for 2: Garden");
    await widget.getByRole("button", { name: "19:30" }).click();
    await shows(page, 'was called with "19:30".');
    await shows(widget, "The host confirmed booking 1.");
  });

  test("the approved widget runs, opaque, at its keyed address", async () => {
    const widget = inside("#approved");
    await widget.getByRole("button", { name: "Roll" }).click();
    await shows(widget, /^[1-6] and [1-6]$/);
    const place = await widget.locator("body").evaluate(() => origin + location.pathname);
    assert.match(place, /^null\/globex\.dice\/[0-9a-f]{64}\/[0-9a-f]{32}\/$/);
  });

  test("the probe is blocked by the policy, and by nothing else", async () => {
    const confined = await probeResults("#confined");
    const unconfined = await probeResults("#unconfined");
    const having = (results, outcome) => Object.keys(results).filter((name) => results[name] === outcome);
    assert.deepEqual(having(confined, "reached"), ["Load an image of its own", "Call the listed API"]);
    assert.deepEqual(having(unconfined, "blocked"), ["Read the host page"]);
    assert.deepEqual(Object.keys(confined), Object.keys(unconfined));
    assert.equal(having(confined, "blocked").length, 7);
  });

  test("the page fits a phone", async () => {
    await page.setViewportSize({ width: 340, height: 700 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });

  test("the refusal is the gate's, and follows the files", async () => {
    const reason = /HTTP 409 This widget has changed since it was approved/;
    await shows(page.locator("#refused"), reason);
    assert.equal(await page.locator("#refused iframe").count(), 0);

    const clock = path.join(demo, "packages/globex.clock/index.html");
    fs.writeFileSync(clock, fs.readFileSync(clock, "utf8").replace(/.*\n$/, ""));
    fs.appendFileSync(path.join(demo, "packages/globex.dice/index.html"), "<p>Edited.</p>");
    await until("the gate to notice both edits", async () => {
      await page.reload();
      await page.locator("#refused figcaption:not(:empty)").waitFor();
      await page.locator("#approved figcaption:not(:empty)").waitFor();
      return (await page.locator("#refused .refusal, #approved remote-component").count()) === 0;
    });
    await shows(page.locator("#approved"), reason);
    await page.locator("#refused").scrollIntoViewIfNeeded();
    await shows(inside("#refused"), /\d:\d\d/);
  });
});
