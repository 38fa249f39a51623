// The demo shows what its page says that it shows. It runs from a copy, since some tests edit its packages.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium } from "./support/browsers.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { caddyProgram, listen } from "./support/servers.mjs";

const inRepository = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));

describe("the demo", () => {
  const demo = makeFolder();
  let caddy;
  let context;
  let page;
  let port;
  let printed;

  const state = makeFolder();
  const run = () => startProcess(path.join(demo, "run"), [caddyProgram(), state], { PORT: port });

  async function start() {
    caddy = run();
    const pattern = /Console +(?<link>\S+)\s+API key +(?<apiKey>\S+)\n/;
    printed = (await until("the demo to start", () => caddy.assertRunning() ?? pattern.exec(caddy.output()))).groups;
  }

  const inside = (selector) => page.frameLocator(`${selector} iframe`).frameLocator("iframe");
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

    await start();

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

  test("the widget opens a popover and a dialog, and follows the theme switch", async () => {
    const widget = page.frameLocator("#publisher .box iframe >> nth=0").frameLocator("iframe");
    // The driver never hears back from a frame that its own click removes.
    const clickSoon = (button) => void setTimeout(() => button.click(), 50);
    const overlay = page.frameLocator("[part~=overlay].ready iframe").frameLocator("iframe");
    await widget.getByRole("button", { name: "Occasion" }).press("Enter");
    await overlay.getByRole("button", { name: "Birthday" }).evaluate(clickSoon);
    await shows(widget, "Birthday ▾");
    await widget.getByRole("button", { name: "Starters" }).press("Enter");
    await overlay.getByLabel("Grilled sardines").press("Space");
    await overlay.getByRole("button", { name: "Order" }).evaluate(clickSoon);
    await shows(widget, "Starters: sardines.");

    await page.getByLabel("Dark").check();
    const color = () => widget.locator("h1").evaluate((heading) => getComputedStyle(heading).color);
    await until("the widget to turn dark", async () => (await color()) === "rgb(231, 235, 232)");
  });

  test("a model's answer streams in and works, and a broken one says why", async () => {
    await page.locator("#answers").scrollIntoViewIfNeeded();
    await page.locator("#streamed [data-rc-status=ready]").waitFor();
    await inside("#streamed").getByRole("button").press("Enter");
    await shows(inside("#streamed"), "112 bookings");
    await shows(page.locator("#broken"), "add https://cdn.example/chart.js to resources on the element");
    await shows(page.locator("#broken"), /Chart is not defined \(html:4:/);
  });

  test("in no mode does the probe reach the host, and only an opaque page has no storage", async () => {
    const own = ["Use storage of its own"];
    for (const [mode, expected] of Object.entries({ "#own-origin": own, "#opaque": [], "#scf": own })) {
      await page.locator(`${mode} [data-rc-status=ready]`).waitFor();
      const results = await probeResults(mode);
      assert.equal(Object.keys(results).length, 6);
      assert.deepEqual(
        Object.keys(results).filter((name) => results[name] === "reached"),
        expected,
      );
    }
    await shows(page.locator("#scf"), /origin: http:..\w{50}-h/);
  });

  test("the approved widget runs, opaque, at its keyed address", async () => {
    const widget = inside("#approved");
    await page.locator("#approved").scrollIntoViewIfNeeded();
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

  test("the printed link signs in, and the update that waits runs once approved", async () => {
    await page.goto(printed.link);
    await page.getByRole("link", { name: "Focus timer" }).click();
    await shows(page.locator(".permissions .added"), "net:https://log.acme.example");
    await shows(page.locator(".lines .added"), "await client.net.fetch(");
    await page.getByRole("button", { name: "Approve" }).click();
    await shows(page, "1.1.0 is running.");
    await page.goto(await page.getByRole("link", { name: "Open the running version" }).getAttribute("href"));
    await shows(page, "25:00");
  });

  test("a second demo refuses the port, and a later one starts afresh with new tokens", async () => {
    const rival = run();
    await assert.rejects(
      until("the second demo to end", () => rival.assertRunning()),
      /is in use/,
    );

    const list = (apiKey) => {
      const env = { CADDY_WIDGETS_CONSOLE: new URL(printed.link).origin, CADDY_WIDGETS_TOKEN: apiKey };
      return execFileSync(caddyProgram(), ["widgets", "list", "--json"], { env, stdio: "pipe" });
    };
    const timer = () => JSON.parse(list(printed.apiKey)).widgets.find(({ id }) => id === "acme.timer");
    const first = printed;
    assert.equal(timer().waiting, null);

    assert.equal(await caddy.interrupt(), 0);
    await start();
    assert.equal(timer().waiting.version, "1.1.0");
    assert.notEqual(printed.link, first.link);
    assert.throws(() => list(first.apiKey), /401/);
  });
});
