// An approver's work in the console, from signing in to the audit trail.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { approverOn, startConsole, tabToAndPress, watchForErrors } from "./support/console.mjs";
import { makeZip, newKey, packageFiles, widgetsCommand } from "./support/packages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { serve } from "./support/servers.mjs";

describe("the console", () => {
  const key = newKey();
  const root = makeFolder();
  let server;
  let context;
  let page;
  let approver;
  let errors;

  const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);
  const pick = async (zip) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), approver.press("Upload")]);
    await chooser.setFiles(zip);
  };

  function addFolder(id, fields) {
    fs.renameSync(makeFolder(packageFiles(id, fields)), path.join(root, id));
  }

  before(async () => {
    const catalog = makeFolder();
    const offer = makeZip("offers.chart", { key, name: "Charts <b>\u202e", permissions: ["files"] });
    widgetsCommand("catalog", offer, "--key", key.file, "--out", catalog);
    const { origin } = await serve(({ url }, response) => response.end(fs.readFileSync(path.join(catalog, url))));
    server = await startConsole({ gate: `root ${root}`, settings: `catalog ${origin}/index.json ${key.publicKey}` });
    context = await launchChromium();
    page = context.pages()[0];
    approver = approverOn(page, server);
    errors = watchForErrors(page);
  });

  afterEach(() => assert.deepEqual(errors.splice(0), []));

  after(async () => {
    server?.stop();
    await context?.close();
  });

  test("only an approver's token signs in, and signing out lasts", async () => {
    const submit = async (token) => {
      await page.getByLabel("Approver’s token").fill(token);
      await approver.press("Sign in");
    };
    await page.goto(server.origin);
    await submit("WRONG");
    await approver.sees("This token is unknown");
    await submit(server.apiKey);
    await approver.sees("That is an API key");
    await submit(server.token);
    await approver.sees("Nothing is waiting");

    await approver.press("Sign out");
    await page.getByLabel("Approver’s token").waitFor();
    await page.reload();
    await page.getByLabel("Approver’s token").waitFor();
  });

  test("a link signs in, and its token is kept nowhere", async () => {
    await approver.signIn();
    assert.equal(page.url(), `${server.origin}/`);
    const kept = await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]);
    assert.deepEqual(kept, ["", 0, 0]);
    assert.ok(!(JSON.stringify(await context.cookies()) + (await page.content())).includes(server.token));
    await page.reload();
    await approver.sees("Signed in as reviewer");
  });

  test("a widget is uploaded, approved, updated while it runs, and revoked", async () => {
    const version = (version, permissions) =>
      makeZip("acme.notes", {
        key,
        version,
        permissions,
        name: "Notes",
        author: "Acme",
        contributes: { commands: [{ id: "new", title: "New note" }], statusItems: [{ id: "n", text: "No notes" }] },
        files: { "index.html": `<body>\n<script>document.body.append("Running " + "${version}")</script>\n` },
      });
    const runningLink = page.getByRole("link", { name: "Open the running version" });

    await pick(version("1.0.0", ["storage"]));
    await page.getByRole("heading", { name: "Notes" }).waitFor();
    const prompt = await page.getByRole("article").innerText();
    const { hash } = (await server.widget("acme.notes")).waiting;
    for (const fact of ["acme.notes", "1.0.0", "by Acme", "Keep data of its own", "New note", "No notes", hash]) {
      assert.ok(prompt.includes(fact), fact);
    }
    await approver.sees(key.fingerprint, approver.region("Signature"));
    assert.equal(await runningLink.count(), 0);

    await approver.press("Approve");
    const [widget] = await Promise.all([context.waitForEvent("page"), runningLink.click()]);
    await approver.sees("Running 1.0.0", widget);

    await page.bringToFront();
    await pick(version("1.1.0", ["storage", "clipboard:write"]));
    await approver.sees("1.0.0 keeps running");
    const marked = approver.region("Permissions").getByRole("listitem").filter({ hasText: "New" });
    assert.deepEqual(await marked.locator("code").allTextContents(), ["clipboard:write"]);
    const rows = page.getByRole("table", { name: "Lines of index.html" }).getByRole("row");
    assert.deepEqual(
      await rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent))),
      [
        ["1", "1", "", "<body>"],
        ["2", "", "removed", '<script>document.body.append("Running " + "1.0.0")</script>'],
        ["", "2", "added", '<script>document.body.append("Running " + "1.1.0")</script>'],
      ],
    );
    await widget.reload();
    await approver.sees("Running 1.0.0", widget);

    await approver.press("Approve");
    await approver.sees("1.1.0 is running.");
    await widget.goto(await runningLink.getAttribute("href"));
    await approver.sees("Running 1.1.0", widget);

    await approver.press("Revoke");
    await approver.press("Cancel");
    assert.equal((await widget.reload()).status(), 200);
    await approver.confirm("Revoke");
    await approver.sees("No version is running.");
    assert.equal((await widget.reload()).status(), 403);
    await widget.close();
  });

  test("a widget can be approved with the keyboard alone", async () => {
    await server.upload("keys.only", { name: "By keyboard" });
    await approver.open("");
    await tabToAndPress(page.getByRole("link", { name: "By keyboard" }));
    await tabToAndPress(page.getByRole("button", { name: "Approve" }));
    await approver.sees("1.0.0 is running.");
    assert.ok(await hasFocus(page.getByRole("heading", { name: "By keyboard" })));
    assert.equal((await server.widget("keys.only")).state, "approved");
  });

  test("a dropped zip is installed, and a bad one is explained", async () => {
    async function drop(bytes) {
      const dataTransfer = await page.evaluateHandle((bytes) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], "dropped.zip"));
        return transfer;
      }, bytes);
      await page.dispatchEvent("main", "dragover", { dataTransfer });
      await page.getByText("Drop a widget’s zip").dispatchEvent("drop", { dataTransfer });
    }
    await drop([1, 2, 3]);
    await approver.sees("dropped.zip was not installed.", page.getByRole("alert"));
    await drop([...fs.readFileSync(makeZip("drop.one"))]);
    await page.getByRole("heading", { name: "drop.one" }).waitFor();

    await approver.confirm("Decline");
    await approver.sees("1.0.0 was declined.");
    assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
  });

  test("a widget is disabled, enabled and removed", async () => {
    const { running } = await server.run("switch.lamp");
    const status = async () => (await fetch(running.url)).status;
    await approver.open("widgets/switch.lamp");
    await approver.press("Disable");
    await approver.sees("1.0.0 is approved, but disabled.");
    assert.equal(await status(), 403);
    await approver.press("Enable");
    await approver.sees("1.0.0 is running.");
    assert.equal(await status(), 200);
    await approver.confirm("Remove");
    await page.getByRole("searchbox").waitFor();
    await assert.rejects(server.widget("switch.lamp"), /there is no widget/);
  });

  test("a declined folder can be approved after all", async () => {
    addFolder("shelf.one");
    await approver.open("widgets/shelf.one");
    await approver.confirm("Decline");
    await approver.sees("declined, but can still be approved");
    await approver.press("Approve");
    await approver.sees("1.0.0 is running.");
  });

  test("the warnings and both keys are shown, until the key is forgotten", async () => {
    const other = newKey();
    await server.run("risky.first", { key });
    await server.upload("risky.second", {
      key: other,
      kind: "trusted",
      permissions: ["agents:send"],
      files: { "index.js": "" },
    });
    await approver.open("widgets/risky.second");
    assert.match(
      await approver.region("Warnings").innerText(),
      /full access.*remembered for risky.*messages to agents/s,
    );
    const keys = await approver.region("Signature").locator("dd").allTextContents();
    assert.deepEqual(keys, [other.fingerprint, key.fingerprint]);

    await approver.open("keys");
    await approver.press("Forget the key of risky");
    await approver.press("Forget key");
    await approver.sees("The key of risky is forgotten.");
    await approver.open("widgets/risky.second");
    await approver.sees("Approving pins this key.");
  });

  test("a widget from the catalog waits like any other", async () => {
    await approver.open("catalog");
    await approver.sees("Charts <b>U+202E");
    await approver.sees("Read files that a user picks");
    await approver.press("Install offers.chart");
    await approver.sees("Nothing runs until you approve.");
    await approver.open("catalog");
    await approver.sees("Waiting for review");
  });

  test("the audit trail pages back to its first entry", async () => {
    await server.run("audit.busy");
    for (let turn = 0; turn < 50; turn++)
      await server.call("POST", `widgets/audit.busy/${turn % 2 ? "enable" : "disable"}`);
    const [{ seq: total }] = (await server.call("GET", "audit")).entries;
    await approver.open("audit");
    const entries = page.getByRole("listitem");
    assert.equal(await entries.count(), 50);
    await approver.press("Show earlier");
    await entries.nth(50).waitFor();
    assert.equal(await entries.count(), total);
    assert.match(await entries.first().innerText(), /reviewer enabled audit\.busy 1\.0\.0/);
    assert.equal(await page.getByRole("button", { name: "Show earlier" }).count(), 0);
  });

  test("a huge diff is drawn a piece at a time, and says what it leaves out", async () => {
    const small = Array.from({ length: 1990 }, (_, index) => [`z/${index}.js`, `run(${index});\n`]);
    const files = {
      "a.png": Buffer.from([0, 1, 2]),
      "b.js": `${"x=1;".repeat(300_000)}\n`,
      "c.js": `${"y=2;".repeat(40_000)}theEnd()\n`,
      ...Object.fromEntries(small),
    };
    await server.upload("huge.diff", { files });
    await approver.open("widgets/huge.diff");
    const file = (name) => page.locator(`xpath=//details[summary/code="${name}"]`);
    assert.equal(await page.locator("details").count(), 1995);
    assert.ok((await page.locator("tr").count()) < 100);
    await approver.sees("This is a binary file", file("a.png"));

    await approver.press("Load b.js", file("b.js"));
    await approver.sees("x=1;x=1;", file("b.js"));
    assert.ok((await file("b.js").textContent()).length < 150_000);

    await approver.press("Show more lines", file("c.js"));
    assert.equal((await file("c.js").locator("td.source").allTextContents()).join(""), files["c.js"].trimEnd());
    await file("z/999.js").locator("summary").click();
    await approver.sees("run(999);", file("z/999.js"));
  });

  test("2,000 widgets are paged, and a search finds any of them", async () => {
    const real = await server.widget("keys.only");
    const widgets = Array.from({ length: 2000 }, (_, index) => ({ ...real, id: `many.w${index}` }));
    await page.route("**/api/widgets", (route) => route.fulfill({ json: { widgets } }));
    await approver.open("widgets");
    const rows = page.getByRole("listitem");
    assert.equal(await rows.count(), 100);
    await approver.press("Show more");
    assert.equal(await rows.count(), 200);
    await page.getByRole("searchbox").fill("keyboard w1999");
    assert.equal(await rows.count(), 1);
    assert.equal(await rows.getByRole("link", { name: "Open" }).getAttribute("href"), real.running.url);
    await page.getByLabel("State").selectOption("Disabled");
    await approver.sees("No widget matches");
    await page.unrouteAll();
  });

  test("an outage is told, and an ended sign-in leads back to the token field", async () => {
    await page.route("**/api/**", (route) => route.abort());
    await approver.open("keys");
    await approver.sees("The server cannot be reached", page.getByRole("main"));
    await approver.sees("This page may be out of date.");
    await page.reload();
    await approver.sees("The server cannot be reached", page.getByRole("main"));
    await page.unrouteAll();
    await approver.press("Try again");
    await page.getByRole("heading", { name: "Publisher keys" }).waitFor();

    await context.clearCookies();
    await approver.refresh();
    await approver.sees("You have been signed out.");
  });
});
