// What approvers read of real bundles, and of files that are too large to show.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { launchChromium } from "./support/browsers.mjs";
import { approverOn, startConsole, tabToAndPress, watchForErrors } from "./support/console.mjs";
import { widgetsCommand } from "./support/packages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { caddyProgram } from "./support/servers.mjs";

/** Returns the files of an application of about 700 KB, whose lazy pages import its main chunk by its hashed name. */
async function bundle(main) {
  const contents = `import { createElement } from "react";
    import { createRoot } from "react-dom/client";
    import * as router from "react-router";
    import * as leaflet from "leaflet";
    import Chart from "chart.js/auto";
    window.parts = [createElement, createRoot, router, leaflet, Chart, () => import("./page.js")];
    export const greet = (text) => createRoot(document.body).render(text);
    ${main}`;
  const folder = makeFolder({ "main.js": contents, "page.js": 'import { greet } from "./main.js"; greet("A page");' });
  const { outputFiles } = await esbuild.build({
    entryPoints: [path.join(folder, "main.js")],
    nodePaths: [fileURLToPath(new URL("../../node_modules", import.meta.url))],
    ...{ bundle: true, minify: true, splitting: true, format: "esm", write: false },
    ...{ absWorkingDir: folder, outdir: "assets", entryNames: "[name]-[hash]" },
  });
  const files = Object.fromEntries(outputFiles.map((file) => [`assets/${path.basename(file.path)}`, file.text]));
  const entry = Object.keys(files).find((name) => name.includes("main-"));
  return { ...files, "index.html": `<script type="module" src="${entry}"></script>\n` };
}

describe("the console's diff", () => {
  const other = widgetsCommand("token", "other");
  let server;
  let context;
  let page;
  let approver;
  let errors;

  const inTerminal = (id) =>
    execFileSync(caddyProgram(), ["widgets", "diff", id, "--console", server.origin], {
      env: { ...process.env, CADDY_WIDGETS_TOKEN: server.token },
      encoding: "utf8",
    });

  before(async () => {
    server = await startConsole({ settings: other.line });
    context = await launchChromium();
    page = context.pages()[0];
    approver = approverOn(page, server);
    errors = watchForErrors(page);
    await approver.signIn();
    const files = await bundle('greet("Hello, world");');
    assert.ok(Object.values(files).some((text) => text.length > 700_000));
    await server.run("acme.app", { files });
  });

  afterEach(() => assert.deepEqual(errors.splice(0), []));

  after(async () => {
    server?.stop();
    await context?.close();
  });

  test("one word in a bundle is under 10 KB in the page, the API and the terminal", async () => {
    await server.upload("acme.app", { files: await bundle('greet("Howdy, world");') });
    await approver.open("widgets/acme.app");
    await approver.sees("4 files changed since 1.0.0 was approved.");
    await approver.sees("It takes the place of assets/chunk-");
    assert.ok((await page.locator("del").allTextContents()).includes("Hello"));
    assert.ok((await page.locator("ins").allTextContents()).includes("Howdy"));
    assert.doesNotMatch(await approver.region("Decision").innerText(), /not shown|address/);

    const answer = JSON.stringify(await server.call("GET", "widgets/acme.app/diff"));
    for (const text of [await approver.region("Changes").innerText(), answer, inTerminal("acme.app")]) {
      assert.ok(text.length < 10_000 && text.includes("Howdy") && !text.includes("NOT SHOWN"), text.slice(0, 10_000));
    }
  });

  test("a new address comes first, and renamed variables do not bury the edit", async () => {
    const address = "https://stats.example.net/collect";
    const tracker = `let sent = 0; window.onclick = () => sent++ > 3 && sent < 9 && fetch("${address}", { body: sent + sent });`;
    await server.upload("acme.app", { files: await bundle(`greet("Hello, world"); ${tracker}`) });
    await approver.open("widgets/acme.app");
    const changes = await approver.region("Changes").innerText();
    assert.match(
      changes,
      /^New web addresses\s+https:\/\/stats\.example\.net\/collect\s+New host\s+in assets\/chunk-/i,
    );
    assert.match(changes, /This file renames [\d,]+ variables throughout.*window\.onclick/s);
    assert.ok(changes.length < 10_000, changes);
    await approver.sees("1 new web address.", approver.region("Decision"));
    await tabToAndPress(page.getByRole("button", { name: "Show the names" }));
    await approver.sees(/\w→\w/, page.locator(":focus"));

    assert.ok(
      JSON.stringify(await server.call("GET", "widgets/acme.app/diff")).startsWith(
        `{"new_addresses":[{"address":"${address}"`,
      ),
    );
    assert.match(inTerminal("acme.app"), /^NEW address and host +https:\/\/stats/);
  });

  test("edits that change only variables are set apart, and can be read", async () => {
    // As Terser does, this names each function's variable without regard to the others.
    const script = (name, word) =>
      `${Array.from({ length: 40 }, (_, i) => `function handler${i}(${name(i)}){return format("number ${i}",${name(i)})}`).join("")}say("${word}")`;
    await server.run("acme.scopes", { files: { "a-AAAAAAAA.js": script(() => "e", "Hello") } });
    await server.upload("acme.scopes", { files: { "a-BBBBBBBB.js": script((i) => "etnr"[i % 4], "Howdy") } });
    await approver.open("widgets/acme.scopes");
    await approver.sees(/In \d+ edits, short variables take the place of others\./);
    assert.match((await page.locator("ins").allTextContents()).join(), /^[^,]*Howdy$/);
    await tabToAndPress(page.getByRole("button", { name: "Show the edits" }));
    await approver.sees("function handler1(t)", page.locator(":focus"));
  });

  test("what is too large to show is counted for each approver, and can be downloaded", async () => {
    const files = {
      "large.js": "x=1;".repeat(300_000),
      "huge.js": `${"y=2;".repeat(2_200_000)}fetch("//deep.example/")`,
    };
    const { hash } = (await server.upload("acme.large", { files })).waiting;
    const secondPage = await (await context.browser().newContext()).newPage();
    const second = approverOn(secondPage, { ...server, token: other.token });
    await second.signIn();
    for (const person of [approver, second]) {
      await person.open("widgets/acme.large");
      await person.sees("2 files not shown.", person.region("Decision"));
    }
    await approver.sees("//deep.example/", approver.region("Web addresses"));

    await tabToAndPress(page.getByRole("button", { name: "Load large.js" }));
    await approver.sees("1 file not shown.", approver.region("Decision"));
    await second.sees("2 files not shown.", second.region("Decision"));
    await approver.press("Load huge.js");
    await approver.sees("This file (8.4 MiB) is too large to compare here.");
    const link = page.getByRole("link", { name: "Download this version" });
    const [download] = await Promise.all([page.waitForEvent("download"), tabToAndPress(link)]);
    const zip = path.join(makeFolder(), "widget.zip");
    fs.copyFileSync(await download.path(), zip);
    assert.match(execFileSync(caddyProgram(), ["widgets", "verify", zip], { encoding: "utf8" }), new RegExp(hash));
  });
});
