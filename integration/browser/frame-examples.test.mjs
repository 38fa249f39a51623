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
import { caddyProgram, listen, sendHtml, serve } from "./support/servers.mjs";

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

  const refuse = (route) =>
    route.fulfill({
      json: { error: { code: 1099, message: "Refused." } },
      headers: { "access-control-allow-origin": "*" },
    });

  /** Holds back the next call of a method. The function that it returns waits for the call, and answers it. */
  async function hold(method) {
    let caught;
    await page.route("**/_widgets/call", (route) => {
      if (caught || !route.request().postData()?.includes(method)) return route.fallback();
      caught = route;
    });
    return async (answer) => answer(await until(`a call of ${method}`, () => caught));
  }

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
    const pattern = /Help desk +(?<app>\S+)\s+Console +(?<console>\S+)\n/;
    printed = (await until("the demo to start", () => demo.assertRunning() ?? pattern.exec(demo.output()))).groups;

    context = await launchChromium();
    page = context.pages()[0];
    // Chromium does not draw a widget that is scrolled out of view, and a click waits until it is drawn.
    await page.setViewportSize({ width: 1100, height: 1300 });
    await page.goto(printed.app);
  });
  after(async () => {
    demo?.stop();
    await context?.close();
  });

  test("a widget reads the open ticket, asks its publisher with a secret and an identity, and comments", async () => {
    const answers = inside("example.answers");
    await shows(answers, "Clear the filters");
    await page.getByRole("link", { name: "Invoice has the old address" }).click();
    await shows(answers, /For ticket 103\. The publisher knows you only as [0-9a-f]{8}/);
    await answers.getByRole("button", { name: "Add as a comment" }).dblclick();
    await shows(answers, "Added");
    await page.getByRole("textbox", { name: "Comment" }).fill("Sent <b>today</b>.");
    await press(page, "Comment");
    await shows(page.locator("#comments"), "Sent <b>today</b>.");
    await page.reload();
    await shows(page.locator("#comments"), "You, through example.answers");
    assert.equal(await page.locator("#comments li").count(), 2);

    const inWidget = (id, run) =>
      inside(id)
        .locator("body")
        .evaluate(new Function(`return import("/_widgets/sdk.js").then((sdk) => sdk.connect()).then(${run})`));
    const withoutIdentity = async ({ net, info }) => {
      const api = info.permissions.at(-1).slice("net:".length);
      return (await net.fetch(`${api}/answers`, { method: "POST", body: "{}" })).text();
    };
    assert.match(await inWidget("example.answers", withoutIdentity), /^send a current identity token/);
    const pry = async (client) => [client.context, await client.call("ticket.addComment").catch(({ name }) => name)];
    assert.deepEqual(await inWidget("example.notes", pry), [{}, "permission_denied"]);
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

  test("a double click adds or deletes one note, and typing during a save stays", async () => {
    const notes = inside("example.notes");
    const input = notes.getByLabel("Note");
    const listed = () => notes.locator("li span").allTextContents();
    const release = await hold("storage.set");
    await input.fill("One");
    await notes.getByRole("button", { name: "Add" }).dblclick();
    await input.fill("Two");
    await release((route) => route.continue());
    await shows(notes, "One");
    await press(notes, "Add");
    await shows(element("example.notes"), "Notes (2)");
    assert.deepEqual(await listed(), ["Two", "One"]);

    // The first note is gone before the second click.
    await notes.getByRole("button", { name: "Delete" }).first().click();
    await shows(element("example.notes"), "Notes (1)");
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await input.fill("Three");
    await press(notes, "Add");
    await shows(notes, "Three");
    assert.deepEqual(await listed(), ["Three", "One"]);
  });

  test("a refused save or message keeps its text, and what was typed meanwhile", async () => {
    for (const [id, label, button, method] of [
      ["example.notes", "Note", "Add", "storage.set"],
      ["example.messenger", "Message", "Send", "agents.send"],
    ]) {
      const input = inside(id).getByLabel(label);
      const release = await hold(method);
      await input.fill("Before");
      await press(inside(id), button);
      await input.fill("during");
      await release(refuse);
      await shows(element(id), "Refused.");
      assert.match(await input.inputValue(), /^Before\sduring$/);
    }
  });

  test("a failure at load is shown, and can be tried again", async () => {
    const releases = [await hold("storage.entries"), await hold("agents.list")];
    await page.reload();
    for (const release of releases) await release(refuse);
    await shows(inside("example.notes"), "Your notes could not be read: Refused.");
    assert.equal(await inside("example.notes").getByText("No notes yet.").isVisible(), false);
    for (const id of ["example.notes", "example.messenger"]) await press(inside(id), "Try again");
    await shows(inside("example.notes"), "Three");
    await inside("example.messenger").locator("button.primary:enabled").waitFor();
  });

  test("someone who arrives by a link from another site is the same user", async () => {
    const { origin } = await serve((_request, response) => sendHtml(response, `<a href="${printed.app}">Open</a>`));
    await page.goto(origin);
    await page.getByRole("link").click();
    await shows(inside("example.notes"), "Three");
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
    await page.setViewportSize({ width: 1100, height: 1300 });
  });

  test("the starter counts in two frames at once, and remembers", async () => {
    const root = makeFolder();
    const { dir } = widgetsCommand("init", "example.counter", "--root", root);
    const { file, hash } = widgetsCommand("pack", dir, "--out", path.join(root, "counter.zip"));
    await callConsole("", [...fs.readFileSync(file)]);
    await callConsole("/example.counter/approve", { hash, fingerprint: "" });
    const session = await callConsole("/example.counter/sessions", { user: "one" });
    await page.evaluate((given) => {
      const frames = ["first", "second"].map((name) => {
        const frame = Object.assign(document.createElement("widget-frame"), { session: given });
        frame.dataset.widget = name;
        return frame;
      });
      document.querySelector("main").replaceChildren(...frames);
    }, session);

    const count = (name) => inside(name).locator("button:enabled").press("Enter");
    const release = await hold("storage.set");
    await count("first");
    await release(async (route) => {
      await count("second");
      await shows(inside("second"), /^1$/);
      await route.continue();
    });
    for (const name of ["first", "second"]) await shows(inside(name), /^2$/);
    await element("first").evaluate((frame) => frame.parentNode.append(frame));
    assert.equal(await inside("first").locator("output:not(:empty)").textContent(), "2");
  });
});
