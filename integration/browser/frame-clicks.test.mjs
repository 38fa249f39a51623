// What needs real input, or a clock that the test holds, and so Playwright.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { openHost, puppet, startGate } from "./support/frames.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { sendHtml, serve } from "./support/servers.mjs";

const MANIFEST = {
  permissions: ["files", "clipboard:write", "links:open"],
  contributes: { panes: [{ name: "main", label: "Main" }], commands: [{ id: "go", title: "Go" }] },
};

describe("<widget-frame> with real input", () => {
  let gate;
  let host;
  let tab;

  const inside = ({ selector }) => tab.frameLocator(`${selector} iframe`).frameLocator("iframe");
  const outcome = (frame) => frame.widget(() => window.outcome);

  /** Clicks the widget's button, whose handler is `fn(client, ...args)`. */
  async function click(frame, fn, ...args) {
    await frame.widget(
      (client, code, given) => {
        const run = new Function(`return (${code})`)();
        window.outcome = new Promise((resolve) => {
          document.querySelector("button").onclick = () => resolve(run(client, ...given));
        });
      },
      String(fn),
      args,
    );
    await inside(frame).getByRole("button").click();
  }

  before(async () => {
    gate = await startGate({
      "test.puppet": puppet(MANIFEST),
      "test.mute": { "index.html": '<script>onmessage = () => top.postMessage("offered", "*")</script>' },
    });
    host = await openHost("playwright", gate);
    tab = host.tab;
  });
  afterEach(() => host.clear());
  after(async () => {
    gate?.stop();
    await host?.close();
  });

  // First, while the page has had no click.
  test("commands and files need a real activation", async () => {
    const frame = await host.add("test.puppet");
    const refusals = await frame.widget(({ files }) => Promise.all([files.pick(), files.save("a", "b")].map(refusal)));
    assert.deepEqual(refusals, Array(2).fill({ code: 1005, name: "unavailable" }));

    await frame.element((element) => {
      window.outcomes = [];
      const button = Object.assign(document.createElement("button"), { textContent: "Run" });
      button.onclick = () => {
        for (const args of [["go", "status"], ["go"], ["undeclared"]]) {
          try {
            outcomes.push(element.runCommand(...args) ?? "sent");
          } catch ({ name }) {
            outcomes.push(name);
          }
        }
      };
      document.body.appendChild(button).click();
    });
    const outcomes = () => host.evaluate(() => window.outcomes.splice(0));
    assert.deepEqual(await outcomes(), ["NotAllowedError", "NotAllowedError", "NotFoundError"]);
    await tab.getByRole("button", { name: "Run" }).click();
    assert.deepEqual(await outcomes(), ["sent", "sent", "NotFoundError"]);

    // The widget listens only now, so the SDK has had to keep them.
    const commands = await frame.widget(async (client) => {
      await client.meta.get();
      const [first, second] = [[], []];
      for (const list of [first, second]) client.on("command", (command) => list.push(command));
      await client.meta.get();
      return [first, second];
    });
    const sent = ["status", "palette"].map((source) => ({ id: "go", source }));
    assert.deepEqual(commands, [sent, []]);
  });

  test("a command that is run while the widget loads waits for it", async () => {
    await tab.mouse.click(700, 600);
    const index = await host.evaluate(
      (session) => {
        const added = addWidget(session);
        frameList[added].addEventListener("commands", ({ target }) => target.runCommand("go"), { once: true });
        return added;
      },
      await gate.session("test.puppet"),
    );
    const command = await host.handle(index).widget((client) => new Promise((got) => client.on("command", got)));
    assert.deepEqual(command, { id: "go", source: "palette" });
  });

  test("header actions and the menu work by mouse and keyboard, and focus is reported", async () => {
    const frame = await host.add("test.puppet");
    await click(frame, async ({ ui }) => {
      await ui.setHeaderActions([{ id: "add", icon: "plus", title: "Add" }]);
      await ui.setContextMenu(["a", "b", "c"].map((id) => ({ id, label: id, disabled: id === "b" })));
    });
    await frame.heard("focus");
    await tab.getByRole("button", { name: "Add" }).click();
    await tab.getByRole("button", { name: "Menu" }).click();
    await tab.keyboard.press("ArrowDown");
    await tab.keyboard.press("Enter");
    assert.deepEqual(await frame.heard("action", 2), [
      { id: "add", source: "header" },
      { id: "c", source: "menu" },
    ]);
    assert.equal(await tab.getByRole("menu").count(), 0);
    await assert.rejects(
      frame.element((element) => element.runAction("b", "menu")),
      /NotFoundError/,
    );

    await tab.mouse.click(700, 600);
    assert.deepEqual(await frame.heard("focus", 2), [{ focused: true }, { focused: false }]);
    await frame.element((element) => element.toggleAttribute("bare"));
    assert.equal(await tab.getByRole("button", { name: "Add" }).count(), 0);
  });

  test("files are picked, up to 25 MB", async () => {
    const frame = await host.add("test.puppet");
    async function pick(choose) {
      const chooser = tab.waitForEvent("filechooser");
      await click(frame, ({ files }) =>
        files.pick({ accept: [".bin", ".txt"], multiple: true }).then(
          (picked) => picked.map((file) => [file.name, file.type, file.size, [...file.bytes()]]),
          ({ name }) => name,
        ),
      );
      await choose(await chooser);
      return outcome(frame);
    }
    const file = (buffer) => ({ name: "a.bin", mimeType: "application/x-test", buffer });
    const small = await pick(async (chooser) => {
      assert.deepEqual([chooser.isMultiple(), await chooser.element().getAttribute("accept")], [true, ".bin,.txt"]);
      await chooser.setFiles(file(Buffer.from([0, 255])));
    });
    assert.deepEqual(small, [["a.bin", "application/x-test", 2, [0, 255]]]);
    const tooLarge = (input) => {
      const chosen = new DataTransfer();
      for (const name of ["a", "b"]) chosen.items.add(new File([new Uint8Array(13 << 20)], name));
      Object.assign(input, { files: chosen.files }).dispatchEvent(new Event("change"));
    };
    assert.equal(await pick((chooser) => chooser.element().evaluate(tooLarge)), "limit_exceeded");
    assert.equal(await pick((chooser) => chooser.element().dispatchEvent("cancel")), "cancelled");
  });

  test("the largest file that can be picked can be saved", async () => {
    const frame = await host.add("test.puppet");
    const chooser = tab.waitForEvent("filechooser");
    await click(frame, async ({ files }) => void Object.assign(window, { picked: await files.pick() }));
    const content = randomBytes(25 << 20);
    await (await chooser).setFiles(path.join(makeFolder({ "a.bin": content }), "a.bin"));
    await outcome(frame);
    const save = ({ files }) => files.save("b.bin", picked[0].bytes());
    const [saved] = await Promise.all([tab.waitForEvent("download"), click(frame, save)]);
    assert.ok(fs.readFileSync(await saved.path()).equals(content));
  });

  test("a file is saved through the host, or by the widget's own link", async () => {
    const frame = await host.add("test.puppet");
    async function download(fn) {
      const [saved] = await Promise.all([tab.waitForEvent("download"), click(frame, fn)]);
      return [saved.suggestedFilename(), fs.readFileSync(await saved.path(), "utf8"), await outcome(frame)];
    }
    assert.deepEqual(await download(({ files }) => files.save("a/é.txt", "née", "text/plain")), [
      "a_é.txt",
      "née",
      true,
    ]);
    const byLink = ({ meta }) => {
      const href = URL.createObjectURL(new Blob(["own"]));
      Object.assign(document.createElement("a"), { href, download: "own.txt" }).click();
      return meta.get();
    };
    assert.deepEqual(await download(byLink), ["own.txt", "own", {}]);
  });

  test("text is copied to the clipboard", async () => {
    await tab.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    const frame = await host.add("test.puppet");
    await click(frame, ({ clipboard }) => clipboard.writeText("copied"));
    await outcome(frame);
    assert.equal(await tab.evaluate(() => navigator.clipboard.readText()), "copied");
  });

  test("a link opens with no opener or referrer, and only if it is http(s)", async () => {
    const { origin } = await serve((_request, response) => sendHtml(response, "<p>Opened"));
    const frame = await host.add("test.puppet");
    const opening = tab.context().waitForEvent("page");
    const urls = ["javascript:alert(1)", "data:text/html,x", "/relative", `${origin}/`];
    await click(frame, ({ ui }, all) => Promise.all(all.map((url) => ui.openUrl(url).catch(({ code }) => code))), urls);
    const opened = await opening;
    await opened.waitForURL(`${origin}/`);
    assert.deepEqual(await opened.evaluate(() => [opener, document.referrer]), [null, ""]);
    await opened.close();
    assert.deepEqual(await outcome(frame), [-32602, -32602, -32602, {}]);
  });

  test("the theme follows the system unless the host sets one", async () => {
    const frame = await host.add("test.puppet");
    await frame.widget(() => {});
    await tab.emulateMedia({ colorScheme: "dark" });
    assert.equal((await frame.heard("theme"))[0].mode, "dark");
  });

  test("it works in a host with a strict policy, and names what a stricter one lacks", async () => {
    const session = JSON.stringify(await gate.session("test.puppet"));
    const { origin } = await serve((request, response) => {
      const frames = request.url === "/with-frames" ? gate.origins.gate : "'none'";
      const policy = `default-src 'none'; script-src 'nonce-n'; connect-src ${gate.origins.gate}; frame-src ${frames}`;
      const html = `<widget-frame></widget-frame><script nonce=n>document.body.firstChild.session = ${session}</script>
        <script nonce=n type=module src=${gate.url}/_widgets/host.js></script>`;
      sendHtml(response, html, { "content-security-policy": policy });
    });
    const strict = await tab.context().newPage();
    await strict.goto(`${origin}/with-frames`);
    await strict.locator("[data-status=ready]").waitFor();
    await strict.goto(origin);
    assert.match(await strict.getByRole("alert").textContent(), /frame-src must allow http:/);
    await strict.close();
  });

  // Last, since the clock cannot be given back.
  test("a widget has 10 s for hello", async () => {
    await tab.clock.install();
    await tab.clock.pauseAt(Date.now() + 60_000);
    const status = (frame) => frame.element((element) => element.error?.reason ?? element.status);

    await host.evaluate(() => addEventListener("message", ({ data }) => Object.assign(window, { said: data })));
    const frame = await host.add("test.mute");
    await until("the port to be offered", () => host.evaluate(() => window.said === "offered"));
    await tab.clock.runFor(9000);
    assert.equal(await status(frame), "loading");
    await tab.clock.runFor(1000);
    assert.equal(await status(frame), "timeout");
  });
});
