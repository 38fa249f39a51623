// caddy-widgets/react, packed, in a React Router app that renders on a server and hydrates under StrictMode.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, beforeEach, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { createRequestHandler } from "react-router";
import { launchChromium } from "./support/browsers.mjs";
import { eventually } from "./support/components.mjs";
import { inRepository, installPackage } from "./support/npm.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { sendHtml, serve, startCaddy } from "./support/servers.mjs";

const COUNTER = `<button></button> <a href="https://elsewhere.test/">Leave</a> <a download="a.txt" href="data:,a">Save</a>
<script>
  const button = document.querySelector("button");
  rc.addEventListener("props-changed", () => (button.textContent = "Clicked " + rc.props.count + " times"));
  button.onclick = () => rc.props.onIncrement();
</script>`;

const app = path.join(makeFolder(), "app");
let caddy;
let collector;
let context;
let page;
let requests;
let complaints;

/** Builds with React's development code, without which StrictMode does nothing and hydration hides mismatches. */
async function buildApp() {
  fs.mkdirSync(app);
  installPackage(app);
  fs.cpSync(inRepository("integration/browser/testdata/react-router"), app, { recursive: true });
  const env = { ...process.env, NODE_ENV: "development" };
  execFileSync(inRepository("node_modules/.bin/react-router"), ["build", "--mode=development"], { cwd: app, env });
  const render = createRequestHandler(await import(pathToFileURL(path.join(app, "build/server/index.js"))));
  return serve(async (request, response) => {
    const rendered = await render(new Request(`http://${request.headers.host}${request.url}`));
    response.writeHead(rendered.status, Object.fromEntries(rendered.headers)).end(await rendered.text());
  });
}

before(async () => {
  const renderer = await buildApp();
  collector = await serve((request, response) => {
    requests.push(request.url);
    response.end();
  });
  const pages = await serve((request, response) => {
    // The element may also fetch a page, to read its policy.
    if (request.headers["sec-fetch-dest"] === "iframe") requests.push(request.url);
    const leak = `<body><script>
      fetch("${collector.origin}/leak" + location.search, { mode: "no-cors" }).finally(() => document.body.append("Tried"));
    </script>`;
    sendHtml(response, request.url.startsWith("/leaky") ? leak : COUNTER);
  });
  const site = `root * ${app}/build/client\nfile_server /assets/*\n@page not path /assets/*\nreverse_proxy @page ${renderer.origin}`;
  caddy = await startCaddy({
    host: site,
    appAsPage: `remote_components\n${site}`,
    closed: `remote_components\nreverse_proxy ${pages.origin}`,
    open: `remote_components {\nnetwork ${collector.origin}\n}\nreverse_proxy ${pages.origin}`,
  });
  context = await launchChromium();
});

beforeEach(async () => {
  requests = [];
  complaints = [];
  page = await context.newPage();
  page.on("console", (line) => line.type() === "error" && complaints.push(line.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
});

afterEach(() => page.close());

after(async () => {
  caddy?.stop();
  await context?.close();
});

const open = (route, query = {}) =>
  page.goto(`${caddy.origins.host.replace("127.0.0.1", "localhost")}/${route}?${new URLSearchParams(query)}`);
const hydrated = (target = page) => eventually(target, () => window.mounts === 2);
const remote = (selector = "remote-component") => page.locator(selector).frameLocator("iframe").frameLocator("iframe");
const eventsAre = (text) => page.locator("output").getByText(text, { exact: true }).waitFor();

/** Opens a route, and stops once the element is defined but React has not hydrated. */
async function openUnhydrated(route, query) {
  await open(route, { ...query, wait: "" });
  await eventually(page, () => Boolean(window.hydrate && customElements.get("remote-component")));
}

async function countsClicks() {
  await page.locator("[data-rc-status=ready]").waitFor();
  for (const count of [0, 1]) await remote().getByText(`Clicked ${count} times`).press("Enter");
  await remote().getByText("Clicked 2 times").waitFor();
}

describe("RemoteComponent", () => {
  test("the server sends the fallback, and hydration loads src once", async () => {
    await openUnhydrated("host", { src: `${caddy.origins.closed}/counter` });
    assert.equal(await page.locator("remote-component.counter[data-rc-status=idle]").innerText(), "Loading…");
    await page.evaluate(() => hydrate());
    await hydrated();
    await countsClicks();
    await eventsAre("ready");
    assert.deepEqual(requests, ["/counter"]);
    assert.equal(await page.evaluate(() => element.props.count), 2);
    assert.deepEqual(complaints, []);
  });

  test("html and props survive hydration, and the latest handlers are called", async () => {
    await open("host", { html: COUNTER });
    await countsClicks();
    assert.deepEqual(complaints, []);
    await remote().getByText("Leave").press("Enter");
    await eventsAre("ready, link https://elsewhere.test/ at 2");
    await remote().getByText("Save").press("Enter");
    await eventsAre("ready, link https://elsewhere.test/ at 2, download a.txt");
  });

  test("onError hears of a setting that is refused at once", async () => {
    await open("host", { html: COUNTER, timeout: "soon" });
    await eventsAre("error load");
  });

  test("no page starts before the provider's settings, as a bare element's does", async () => {
    await openUnhydrated("confined", { src: `${caddy.origins.open}/leaky`, network: collector.origin });
    await remote("#bare").getByText("Tried").waitFor();
    assert.deepEqual(requests, ["/leaky?bare", "/leak?bare"]);

    await page.evaluate(() => hydrate());
    for (const id of ["#inherits", "#own"]) await remote(id).getByText("Tried").waitFor();
    assert.deepEqual(requests.slice(2).sort(), ["/leak?own", "/leaky?inherits", "/leaky?own"]);
    assert.equal(await page.locator("#inherits").getAttribute("allow"), "fullscreen");
    const scf = await page.locator("#own").evaluate((element) => element.scf);
    assert.deepEqual(scf, { base: "https://sandbox.test", salt: "instance" });
  });

  test("a stream goes on through StrictMode and later renders", async () => {
    await open("stream");
    await hydrated();
    await page.getByText("Ask").click();
    const write = (text) => page.evaluate((given) => answer.write(given), text);
    await write("<script>window.runs = (window.runs ?? 0) + 1</script><p>First</p>");
    await remote().getByText("First").waitFor();
    await page.getByText("Render").click();
    await write("<p>Second</p>");
    await page.evaluate(() => answer.close());
    await remote().getByText("Second").waitFor();
    const seen = () =>
      remote()
        .locator("body")
        .evaluate(() => [runs, rc.props.renders].join());
    await until("the new props", async () => (await seen()) === "1,1");
  });
});

describe("a keyed card that moves", () => {
  const IDS = ["a", "b", "c"];
  const allReady = () => eventually(page, () => document.querySelectorAll("[data-rc-status=ready]").length === 3);

  /** Types each card's id into it, reorders the cards, and returns their texts from top to bottom. */
  async function textsAfterMoves(query) {
    await open("cards", query);
    await allReady();
    for (const id of IDS) await remote(`#${id}`).locator("input").fill(id);
    // React appends for the first, and inserts for the second.
    for (const button of ["Reverse", "Swap"]) await page.getByText(button).click();
    await allReady();
    const top = (id) => page.locator(`#${id}`).evaluate((element) => element.offsetTop);
    const cards = await Promise.all(
      IDS.map(async (id) => [await top(id), await remote(`#${id}`).locator("input").inputValue()]),
    );
    return cards.sort(([a], [b]) => a - b).map(([, text]) => text);
  }

  test("keeps its text, which a bare element loses", async () => {
    assert.ok((await textsAfterMoves({ bare: "" })).includes(""));
    assert.deepEqual(await textsAfterMoves(), ["b", "c", "a"]);
  });

  test("in a browser without moveBefore, keeps it if CSS does the ordering", async () => {
    await page.addInitScript(() => delete Element.prototype.moveBefore);
    assert.ok((await textsAfterMoves()).includes(""));
    assert.deepEqual(await textsAfterMoves({ order: "" }), ["b", "c", "a"]);
  });
});

describe("useProps", () => {
  test("a page that a server rendered hydrates, and a component that mounts late has the props", async () => {
    await open("host", { src: `${caddy.origins.appAsPage}/page` });
    await countsClicks();
    await remote().getByText("Mount").press("Enter");
    await remote().getByText("Late sees 2").waitFor();
    assert.deepEqual(complaints, []);
  });

  test("a page that is opened directly has none, with the runtime or without", async () => {
    for (const origin of [caddy.origins.appAsPage, caddy.origins.host]) {
      await page.goto(`${origin}/page`);
      await hydrated();
      await page.getByText("Mount").click();
      await page.getByText("Late sees nothing").waitFor();
      assert.equal(await page.evaluate(() => customElements.get("remote-component")), undefined);
    }
    assert.deepEqual(complaints, []);
  });
});
