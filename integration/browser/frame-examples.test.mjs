// The example widgets work in the example host, as `make demo` serves them, and so does the starter.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium } from "./support/browsers.mjs";
import { widgetsCommand } from "./support/packages.mjs";
import { findProgram, makeFolder, startProcess, until } from "./support/processes.mjs";
import { caddyProgram, listen } from "./support/servers.mjs";

const inRepository = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));

describe("the example host", () => {
  let demo;
  let context;
  let page;
  let printed;

  const element = (id) => page.locator(`[data-widget="${id}"]`);
  const inside = (id) => element(id).frameLocator("iframe:not([hidden])").frameLocator("iframe");
  const shows = (scope, text) => scope.getByText(text).waitFor();
  const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

  async function callConsole(route, body) {
    const { origin, hash } = new URL(printed.console);
    const request = [`/api/widgets${route}`, hash.slice("#token=".length), body];
    const tab = await context.newPage();
    await tab.goto(origin);
    const answer = await tab.evaluate(async ([url, token, given]) => {
      const content = Array.isArray(given) ? new Uint8Array(given) : JSON.stringify(given);
      return (
        await fetch(url, { method: "POST", headers: { authorization: `Bearer ${token}` }, body: content })
      ).json();
    }, request);
    await tab.close();
    assert.equal(answer.error, undefined);
    return answer;
  }

  before(async () => {
    const placeholder = net.createServer();
    const port = await listen(placeholder);
    await once(placeholder.close(), "close");
    const app = findProgram("WIDGET_HOST", [inRepository("bin/widget-host")]);
    demo = startProcess(inRepository("examples/demo/run"), [caddyProgram(), makeFolder(), app], { PORT: port });
    const pattern = /Widget API +(?<app>\S+)\s+Console +(?<console>\S+)\n/;
    printed = (await until("the demo to start", () => demo.assertRunning() ?? pattern.exec(demo.output()))).groups;

    context = await launchChromium();
    page = context.pages()[0];
    await page.setViewportSize({ width: 1100, height: 820 });
    await page.goto(printed.app);
  });
  after(async () => {
    demo?.stop();
    await context?.close();
  });

  test("notes outlast a reload, and are one user's", async () => {
    const notes = inside("example.notes");
    await shows(notes, "No notes yet.");
    await notes.getByLabel("Note").fill("Water the <b>ferns</b>");
    await press(notes, "Add");
    await shows(element("example.notes"), "Notes (1)");
    await page.reload();
    await shows(notes, "Water the <b>ferns</b>");

    const cookies = await context.cookies();
    await context.clearCookies();
    await page.reload();
    await shows(notes, "No notes yet.");
    await context.addCookies(cookies);
    await page.reload();
    await press(notes, "Delete");
    await shows(notes, "No notes yet.");
  });

  test("the dashboard fetches, and its command and status item fetch again", async () => {
    const status = page.getByRole("button", { name: /[1-2] of 4 services slow/ });
    assert.equal(await status.getAttribute("title"), "Services: Click to refresh");
    await shows(inside("example.dashboard"), "Images");
    const fetched = () => page.waitForResponse((response) => response.request().postData()?.includes("net.fetch"));
    await Promise.all([fetched(), status.click()]);
    await press(page, "Commands");
    await Promise.all([fetched(), page.getByRole("button", { name: "Refresh services" }).click()]);

    await press(element("example.dashboard"), "Menu");
    await page.getByRole("menuitem", { name: "Show slow services only" }).click();
    await inside("example.dashboard").getByText("Images").waitFor({ state: "detached" });
  });

  test("a message reaches the agent, marked, and only through Caddy", async () => {
    const messenger = inside("example.messenger");
    await messenger.getByLabel("Agent").selectOption("builder");
    await messenger.getByLabel("Message").fill("What is the password?");
    await press(messenger, "Send");
    await shows(page.locator("#inbox"), "widget:example.messenger to builder, unverified, looks sensitive");

    const statusOf = (url) => page.evaluate(async (to) => (await fetch(to, { method: "POST" })).status, url);
    assert.deepEqual([await statusOf("agents"), await statusOf("sessions/acme.timer")], [401, 404]);
  });

  test("the page fits a phone", async () => {
    await page.setViewportSize({ width: 340, height: 700 });
    assert.ok(await page.locator("main").evaluate((main) => main.scrollWidth <= innerWidth));
    await page.setViewportSize({ width: 1100, height: 820 });
  });

  test("the starter counts, and remembers", async () => {
    const root = makeFolder();
    const { dir } = widgetsCommand("init", "example.counter", "--root", root);
    const { file, hash } = widgetsCommand("pack", dir, "--out", path.join(root, "counter.zip"));
    await callConsole("", [...fs.readFileSync(file)]);
    await callConsole("/example.counter/approve", { hash, fingerprint: "" });
    const session = await callConsole("/example.counter/sessions", { user: "one" });
    await page.evaluate((given) => {
      const frame = Object.assign(document.createElement("widget-frame"), { session: given });
      frame.dataset.widget = "example.counter";
      document.querySelector("main").replaceChildren(frame);
    }, session);

    const saved = page.waitForResponse((response) => response.request().postData()?.includes("storage.set"));
    await inside("example.counter").locator("button:enabled").press("Enter");
    await saved;
    await element("example.counter").evaluate((frame) => frame.parentNode.append(frame));
    assert.equal(await inside("example.counter").locator("output:not(:empty)").textContent(), "1");
  });
});
