// Two approvers at once, on a bad day: what each of them is told.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { approverOn, startConsole, tabTo, tabToAndPress, watchForErrors } from "./support/console.mjs";
import { makeRoot, makeZip, newKey, widgetsCommand } from "./support/packages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { serve } from "./support/servers.mjs";

describe("two approvers", () => {
  const key = newKey();
  let server;
  let context;
  let first;
  let second;

  /** Adds to an approver's tab what these tests do. */
  async function approver(page, credentials) {
    const self = { ...approverOn(page, credentials), page, errors: watchForErrors(page) };
    await self.signIn();
    const dialog = page.getByRole("dialog");
    return {
      ...self,
      dialog,
      button: (name) => page.getByRole("button", { name, exact: typeof name === "string" }),
      notice: (text) => page.locator(".notice").filter({ hasText: text }),
      pick: (zip) => page.locator("input[type=file]").setInputFiles(zip),
      isTold: (text) => self.sees(text, self.region("Decision")),
      async confirmWith(name, reason) {
        await self.press(name);
        await dialog.getByLabel("Reason").fill(reason);
        await self.press(name, dialog);
      },
      /** With no refresh to notice a change, it is the server that must refuse. */
      async goStale(address) {
        await self.open(address);
        const { widgets } = await server.call("GET", "widgets");
        await page.route("**/api/widgets", (route) => route.fulfill({ json: { widgets } }));
      },
      /** Holds back a request, or with `isSent` only its answer. Resolves to the function that lets it go on. */
      hold: (pattern, isSent = false) =>
        new Promise((resolve) => {
          const handle = async (route) => {
            const response = isSent && (await pass(route));
            resolve(() => (response ? route.fulfill({ response }) : route.continue()));
          };
          page.route(pattern, handle, { times: 1 });
        }),
    };
  }

  /** Sends a page's request from here, since only the browser resolves its host name. */
  function pass(route) {
    const url = new URL(route.request().url());
    url.hostname = "127.0.0.1";
    return route.fetch({ url: url.href, headers: { authorization: `Bearer ${server.token}` } });
  }

  before(async () => {
    const root = makeRoot({ "shelf.folder": {} });
    const lined = widgetsCommand("hash", makeZip("lined.one")).hash;
    const catalog = makeFolder();
    widgetsCommand("catalog", makeZip("offers.chart", { key }), "--key", key.file, "--out", catalog);
    const { origin } = await serve(({ url }, response) => response.end(fs.readFileSync(path.join(catalog, url))));
    server = await startConsole({
      gate: `root ${root}\napprove lined.one ${lined}`,
      settings: `catalog ${origin}/index.json ${key.publicKey}`,
    });
    context = await launchChromium();
    first = await approver(context.pages()[0], server);
    second = await approver(await context.newPage(), server.second);
  });

  afterEach(async () => {
    for (const { page, errors } of [first, second]) {
      await page.unrouteAll();
      assert.deepEqual(errors.splice(0), []);
    }
  });

  after(async () => {
    server?.stop();
    await context?.close();
  });

  test("an approval after another's decline is refused, for an upload and for a folder", async () => {
    await server.upload("team.declined");
    for (const id of ["team.declined", "shelf.folder"]) {
      await first.goStale(`widgets/${id}`);
      await second.open(`widgets/${id}`);
      await second.confirmWith("Decline", "It <b>tracks</b> people");
      await second.sees(`${id} 1.0.0 is declined.`);
      await first.press("Approve");
      await first.isTold(/Nothing was approved\..*second declined 1\.0\.0 at .*It <b>tracks<\/b> people/);
      assert.equal((await server.widget(id)).running, null);
    }

    await server.upload("team.declined", { version: "1.0.1" });
    await second.open("widgets/team.declined");
    await second.sees(/Uploaded by ci on .*\d/, second.page.locator("header.widget-head"));
    await second.sees(/Another version, 1\.0\.0, was declined by second on .*tracks/);
  });

  test("a stale page stops and removes no version that it did not show", async () => {
    await server.run("team.stale");
    await server.upload("team.stale", { version: "2.0.0" });
    await first.goStale("widgets/team.stale");
    await second.open("widgets/team.stale");
    await second.press("Approve");
    await second.sees("2.0.0 is running.");
    for (const [action, act] of Object.entries({
      Revoke: first.confirm,
      Disable: first.press,
      Remove: first.confirm,
    })) {
      await act(action);
      await first.isTold(new RegExp(`Nothing was ${action.toLowerCase()}d\\..*second approved 2\\.0\\.0 at`));
    }
    assert.equal((await server.widget("team.stale")).running.version, "2.0.0");

    await server.call("POST", "widgets/team.stale/disable");
    await second.refresh();
    await second.isTold("This widget has changed since you opened it. reviewer disabled 2.0.0.");
  });

  test("a changed key is replaced with the approval by keyboard, and a stale page cannot forget the new one", async () => {
    const next = newKey();
    await server.run("keyed.one", { key });
    await server.upload("keyed.one", { key: next, version: "2.0.0" });
    await first.open("keys");
    await second.open("widgets/keyed.one");
    await tabToAndPress(second.region("Warnings").getByLabel("Replace the remembered key"), "Space");
    await tabToAndPress(second.button("Approve"));
    await second.sees("Its key is now the remembered one.");
    await second.sees(`second approved 2.0.0 and pinned its key in place of ${key.fingerprint}`);

    await first.press("Forget the key of keyed");
    await first.press("Forget key");
    await first.notice(/Nothing was forgotten\..*second approved 2\.0\.0 of keyed\.one and pinned the key/).waitFor();
    await first.sees(next.fingerprint, first.page.getByRole("main"));
  });

  test("a bad release is revoked and rolled back by keyboard, and the trail finds both", async () => {
    const id = "team.bad";
    const good = (await server.run(id, { key, files: { "a.js": "good()\n" } })).running;
    await server.upload(id, { key, version: "2.0.0", files: { "a.js": "bad()\n" } });
    const session = await server.call("POST", `widgets/${id}/sessions`, '{"user": "u"}');
    const check = { method: "POST", headers: { authorization: `Bearer ${session.token}` } };
    const sessionStatus = async () =>
      (await fetch(session.call_url, { ...check, body: '{"jsonrpc": "2.0", "id": 1, "method": "session.check"}' }))
        .status;
    assert.equal(await sessionStatus(), 200);
    await second.open(`widgets/${id}`);
    await second.page.getByLabel("Stop open copies").press("Space");
    await tabToAndPress(second.button("Approve"));
    await second.sees("2.0.0 is running.");
    assert.equal(await sessionStatus(), 401);

    await tabToAndPress(second.button("Revoke"));
    await second.page.keyboard.type("It loses drafts");
    await tabToAndPress(second.dialog.getByRole("button", { name: "Revoke" }));
    await second.sees(`${id} is revoked.`);
    await first.open("");
    assert.equal(await first.page.getByRole("link", { name: id }).count(), 0);
    await first.open(`widgets/${id}`);
    await first.sees(/This version was revoked by second on .*It loses drafts/);
    assert.equal(await first.button("Approve").count(), 0);

    await server.upload(id, { key, version: "3.0.0", files: { "a.js": "better()\n" } });
    await first.open(`widgets/${id}`);
    await first.sees("good()");
    await first.confirm("Decline");
    await first.sees("3.0.0 was declined.");
    const versions = first.region("Versions").getByRole("listitem");
    assert.match((await versions.allInnerTexts()).join("|"), /^2\.0\.0\s+Revoked.*by second.*\|1\.0\.0\s+Earlier/s);
    assert.equal(await first.button(/Roll back/).count(), 1);

    await second.goStale(`widgets/${id}`);
    const saving = first.page.waitForEvent("download");
    await tabToAndPress(first.page.getByRole("link", { name: "Download 1.0.0" }));
    const zip = path.join(makeFolder(), (await saving).suggestedFilename());
    await (await saving).saveAs(zip);
    const saved = widgetsCommand("verify", zip);
    assert.deepEqual([saved.hash, saved.fingerprint], [good.hash, key.fingerprint]);
    await tabToAndPress(first.button(/Roll back to 1\.0\.0/));
    await tabToAndPress(first.dialog.getByRole("button", { name: "Roll back" }));
    await first.sees("1.0.0 is running.");
    await first.sees("reviewer rolled back to 1.0.0 in place of 2.0.0", first.region("Decisions"));
    assert.equal((await fetch(good.url)).status, 200);
    await second.button(/Roll back/).click();
    await second.press("Roll back", second.dialog);
    await second.isTold(/Nothing was rolled back to 1\.0\.0\..*reviewer rolled back to 1\.0\.0/);

    const { page } = first;
    await tabToAndPress(page.getByRole("link", { name: "Search them in the audit trail" }));
    await tabTo(page.getByLabel("Who"));
    for (const text of ["Second", "Rev", "010120201200A"]) {
      await page.keyboard.type(text);
      await page.keyboard.press("Tab");
    }
    await tabToAndPress(first.button("Search"));
    await page.waitForURL(/#\/audit\?id=team\.bad&who=Second&action=revoke&since=20/);
    await second.open(new URL(page.url()).hash.slice(2));
    const found = second.page.getByRole("listitem");
    assert.match(
      (await found.allInnerTexts()).join("|"),
      /^[^|]*second revoked team\.bad 2\.0\.0: It loses drafts[^|]*$/,
    );
    assert.equal(await second.page.getByLabel("From").inputValue(), "2020-01-01T00:00");
    const exporting = second.page.waitForEvent("download");
    await tabToAndPress(second.page.getByRole("link", { name: "Export what matches" }));
    assert.equal(JSON.parse(fs.readFileSync(await (await exporting).path())).reason, "It loses drafts");
    await second.open("audit?widget=team.bad");
    await second.sees('"widget" is not a parameter');
  });

  test("a slow install leaves an open review where it is", async () => {
    await server.upload("team.open");
    const installs = {
      "team.slow": async () => {
        await first.open("");
        await first.pick(makeZip("team.slow"));
      },
      "offers.chart": async () => {
        await first.open("catalog");
        await first.press("Install offers.chart");
      },
    };
    for (const [id, begin] of Object.entries(installs)) {
      const held = first.hold(/\?replaces=/);
      await begin();
      const release = await held;
      await first.open("widgets/team.open");
      await release();
      await first.notice(`${id} is installed.`).getByRole("link", { name: "Review" }).waitFor();
      assert.equal(await first.page.locator("h1").innerText(), "team.open");
      assert.equal(await first.notice("Installing").count(), 0);
    }
  });

  test("an install over a waiting version asks first, flags a downgrade, and needs no mouse", async () => {
    const id = "offers.chart";
    const waiting = async () => (await server.widget(id)).waiting.version;
    await server.upload(id, { version: "3.0.0" });
    await first.open("catalog");
    await tabToAndPress(first.button(`Install ${id}`));
    await first.sees(
      "3.0.0 from ci is waiting for a decision. Installing 1.0.0 deletes it. This is a downgrade",
      first.dialog,
    );
    await first.page.keyboard.press("Enter"); // on Cancel
    await first.button(`Install ${id}`).and(first.page.locator(":focus")).waitFor();
    assert.equal(await waiting(), "3.0.0");

    // An approver who has moved on gets no dialog.
    await second.open("");
    const held = second.hold(/\?replaces=/);
    await second.pick(makeZip(id, { version: "2.0.0" }));
    const release = await held;
    await second.open("keys");
    await release();
    await tabToAndPress(second.notice("is not installed yet").getByRole("button", { name: "Choose…" }));
    await second.dialog.press("Escape");
    await second.page.locator("h1:focus").waitFor();
    await second.pick(makeZip(id, { version: "2.0.0" }));
    await tabToAndPress(second.button("Replace"));
    await second.sees("This is a downgrade.", second.region("Warnings"));
    await second.sees("second installed 2.0.0 in place of 3.0.0", second.region("Decisions"));
    assert.equal(await waiting(), "2.0.0");
  });

  test("removing a widget that has an approve line says what stays", async () => {
    await server.upload("lined.one");
    await first.open("widgets/lined.one");
    await first.sees("Approved by a line in the Caddyfile.", first.region("Versions"));
    await first.press("Remove");
    assert.doesNotMatch(await first.dialog.innerText(), /its approval/);
    await first.sees(
      "Its approve line in the Caddyfile stays, so it runs again as soon as anyone uploads",
      first.dialog,
    );
    await first.press("Remove", first.dialog);
    await first.sees("lined.one is removed. Its approve line stays.");
  });

  test("an answer that is cut off or slow gives no false word", async () => {
    const cutOff = async (route) => {
      await pass(route);
      await route.abort();
    };
    const upload = /\?replaces=/;
    const zip = { name: "cut.zip", mimeType: "application/zip", buffer: fs.readFileSync(makeZip("team.cut")) };
    await first.open("");
    await first.page.route(upload, cutOff);
    await first.pick(zip);
    await first.notice("It is not known whether cut.zip was installed.").waitFor();
    await first.page.unroute(upload);
    await first.page.route(upload, cutOff, { times: 1 });
    await first.press("Try again");
    await first.sees("team.cut is installed.");
    assert.equal(await first.notice(/not known|not installed/).count(), 0);

    // The approval has been made, and only its answer hangs.
    const held = first.hold("**/approve", true);
    await first.press("Approve");
    const release = await held;
    await first.confirm("Decline");
    await first.notice(/Nothing was declined\..*reviewer approved 1\.0\.0/).waitFor();
    await release();
    await first.sees("1.0.0 is running.");

    await first.page.route("**/disable", cutOff);
    await first.press("Disable");
    await first.isTold("It is not known whether team.cut was disabled.");
    assert.equal(await first.notice("Nothing was declined").count(), 0);
    await first.press("Look again");
    await first.sees("1.0.0 is approved, but disabled.");

    await first.page.route("**/api/session", (route) => route.abort(), { times: 1 });
    await first.press("Sign out");
    await first.notice("The server cannot be reached").waitFor();
    await first.refresh();
    await first.notice("The server cannot be reached").waitFor({ state: "detached" });
  });

  test("Back leads to the same place in a searched, scrolled list", async () => {
    const { page } = first;
    const real = await server.run("many.w1150", { name: "Many" });
    const widgets = Array.from({ length: 2000 }, (_, index) => ({ ...real, id: `many.w${index}` }));
    await page.route("**/api/widgets", (route) => route.fulfill({ json: { widgets } }));
    await first.open("widgets");
    await page.getByRole("searchbox").fill("many.w1 w1");
    await page.getByLabel("State").selectOption("Running");
    await first.press("Show more");
    await first.press("Show more");
    const link = page.locator('a[href="#/widgets/many.w1150"]');
    await link.scrollIntoViewIfNeeded();
    const place = async () => [
      await link.boundingBox(),
      await page.getByRole("searchbox").inputValue(),
      await page.getByLabel("State").inputValue(),
    ];
    const left = await place();
    await link.click();
    await first.sees("1.0.0 is running.");
    await page.goBack();
    await page.locator('a[href="#/widgets/many.w1150"]:focus').waitFor();
    assert.deepEqual(await place(), left);
  });
});
