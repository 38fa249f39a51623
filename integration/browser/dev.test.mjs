// `caddy widgets init` and `dev`, as an author uses them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { inRepository, npm } from "./support/npm.mjs";
import { makeZip, widgetsCommand } from "./support/packages.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { caddyProgram, freePorts, serve } from "./support/servers.mjs";

describe("caddy widgets dev", () => {
  let context;
  let page;
  let widget;
  let dev;

  before(async () => {
    context = await launchChromium();
    [page] = context.pages();
    widget = page.frameLocator("iframe:not([hidden])").frameLocator("iframe");
  });
  after(async () => {
    dev?.stop();
    await context?.close();
  });

  async function open(source, ...flags) {
    await page.goto("about:blank");
    dev?.stop();
    dev = startProcess(caddyProgram(), ["widgets", "dev", source, "--port", "0", ...flags], { TMPDIR: makeFolder() });
    const [url] = await until("its address", () => dev.assertRunning() ?? /^http.*(?=\n)/.exec(dev.output()));
    await page.goto(url);
  }

  function edit(folder, name, from, to) {
    const file = path.join(folder, name);
    const text = fs.readFileSync(file, "utf8");
    assert.ok(text.includes(from));
    fs.writeFileSync(file, text.replace(from, to));
  }

  const listed = (kind, text) => page.locator(`#activity .${kind}`, { hasText: text }).first().waitFor();
  const inWidget = (fn, arg) => widget.locator("html").evaluate(fn, arg);

  async function countTo(count) {
    await widget.getByRole("button", { name: "Count" }).click();
    await widget.locator("output", { hasText: String(count) }).waitFor();
    await page.locator("#storage li", { hasText: `count${count}` }).waitFor();
  }

  async function chooseOwnOrigin() {
    await page.getByLabel("Own origin").check();
    await until("a frame on its own origin", async () => (await inWidget(() => origin).catch(() => "")).includes("."));
  }

  test("init and dev show a widget, which follows each save and outlives a broken one", async () => {
    const { dir } = widgetsCommand("init", "acme.counter", "--root", makeFolder());
    await open(dir);
    await countTo(1);
    await listed("call", "storage.update");

    edit(dir, "app.js", "async function start() {", "async function start() {{");
    await listed("error", /app\.js:\d+.*Unexpected/);
    edit(dir, "app.js", "{{", "{");
    edit(dir, "widget.json", '"storage"]', '"storage",]');
    await page.getByRole("alert").getByText("widget.json: line").waitFor();
    edit(dir, "widget.json", '"storage",]', '"storage"]');
    edit(dir, "index.html", "<h1>", "<h1>Saved ");
    await widget.getByText("Saved counter").waitFor();
    await countTo(2);
    assert.equal(await page.locator("#problems > *, #activity .error").count(), 0);

    await page.getByLabel("Dark").check();
    await widget.locator("html[data-am-theme=dark]").waitFor();
    await page.getByRole("button", { name: "Delete count" }).click();
    await widget.locator("output", { hasText: "0" }).waitFor();
  });

  test("a zip is confined in both modes, and the page shows what was refused and plays its host", async () => {
    let requests = 0;
    const other = await serve((_, response) => response.end(String(++requests)));
    const script = `import { connect } from "../../../_widgets/sdk.js";
      window.client = await connect();
      for (const name of ["command", "ticket.closed", "context"]) client.on(name, (params) => document.body.append(JSON.stringify(params)));
      document.body.append("Ticket " + client.context.ticket);`;
    const zip = makeZip("acme.tickets", {
      permissions: ["tickets:write"],
      contributes: { commands: [{ id: "sync", title: "<b>Sync</b>" }] },
      files: { "index.html": `<!doctype html><body><script type=module>${script}</script>` },
    });
    const host = makeFolder({
      "host.js": `export default (frame) => {
        frame.context = { ticket: 7 };
        frame.methods = {
          "ticket.addComment": { permission: "tickets:write", run: ({ text }) => ({ added: text }) },
          "ticket.delete": { permission: "tickets:admin", run() {} },
        };
      }`,
    });
    await open(zip, "--host-script", path.join(host, "host.js"));

    for (const storage of ["SecurityError", "works"]) {
      if (storage === "works") await chooseOwnOrigin();
      await widget.getByText("Ticket 7").waitFor();
      const tried = await inWidget(async (_, url) => {
        const outcome = (act) => Promise.try(act).catch((error) => error.name);
        return [
          await outcome(() => localStorage && "works"),
          await outcome(() => fetch(url, { mode: "no-cors" })),
          await outcome(() => top.document.title),
          await outcome(() => client.storage.get("key")),
          await outcome(() => client.call("ticket.delete")),
          await outcome(() => client.call("ticket.addComment", { text: "Hi" })),
        ];
      }, other.origin);
      const denied = "permission_denied";
      assert.deepEqual(tried, [storage, "TypeError", "SecurityError", denied, denied, { added: "Hi" }]);
      await listed("refusal", `connect-src ${other.origin}`);
      await listed("refusal", "was not granted storage");
      await listed("call", '{"added": "Hi"}');
      assert.equal(
        await page.locator("#call-count").innerText(),
        String(await page.locator("#activity .call").count()),
      );
    }
    assert.equal(await page.evaluate((url) => fetch(url, { mode: "no-cors" }).then(() => 1), other.origin), requests);

    await page.getByRole("button", { name: "<b>Sync</b>" }).press("Enter");
    await page.getByLabel("Context").fill('{"ticket": 8}');
    await page.getByRole("button", { name: "Set" }).press("Enter");
    await page.getByLabel("Event", { exact: true }).fill("ticket.closed");
    await page.getByLabel("The event's params").fill('{"by": "Ana"}');
    await page.keyboard.press("Enter");
    await widget.getByText('{"id":"sync","source":"palette"}{"context":{"ticket":8}}{"by":"Ana"}').waitFor();
    edit(host, "host.js", "ticket: 7", "ticket: 9");
    await widget.getByText("Ticket 9").waitFor();
  });

  describe("the Vite template", () => {
    let dir;

    // As `npm install` would leave it, with the tools that this repository has.
    before(() => {
      ({ dir } = widgetsCommand("init", "acme.vite", "--template", "vite", "--root", makeFolder()));
      const { dependencies, devDependencies } = JSON.parse(fs.readFileSync(path.join(dir, "package.json")));
      const modules = path.join(dir, "node_modules");
      fs.mkdirSync(modules);
      fs.symlinkSync(path.join(dir, dependencies["caddy-widgets"].replace("file:", "")), `${modules}/caddy-widgets`);
      for (const name of [".bin", ...Object.keys(devDependencies)]) {
        fs.symlinkSync(inRepository(`node_modules/${name}`), path.join(modules, name));
      }
    });

    test("npm run dev keeps its hot reload in both modes, and outlives a broken save", async (t) => {
      const [port] = await freePorts(1);
      await open(`http://localhost:${port}`);
      await page.getByText("nothing answers at").waitFor();
      const vite = startProcess("npm", ["--prefix", dir, "run", "dev", "--", "--port", port, "--strictPort"]);
      t.after(() => vite.stop());

      for (const count of [1, 2]) {
        if (count === 2) await chooseOwnOrigin();
        await countTo(count);
        await inWidget(() => Object.assign(window, { kept: true }));
        fs.appendFileSync(path.join(dir, "src/style.css"), `h1 { order: ${count} }`);
        const order = () => widget.locator("h1").evaluate((heading) => getComputedStyle(heading).order);
        await until("the new style", async () => (await order()) === String(count));
        assert.equal(await inWidget(() => window.kept), true);

        edit(dir, "src/main.ts", "  button.disabled = false;", `  button.disabled = false; button.append("${count}");`);
        await widget.getByRole("button", { name: `Count${count}`, disabled: false }).waitFor();
        assert.equal(await page.locator("#activity :is(.refusal, .error)").count(), 0);
      }
      assert.match(vite.output(), new RegExp(`caddy widgets dev http://localhost:${port}/`));

      await page.getByLabel("Opaque").check();
      await until("an opaque frame", async () => (await inWidget(() => origin).catch(() => "")) === "null");
      await countTo(3);
      edit(dir, "src/main.ts", "Promise<void> {", "Promise<void> {{");
      await listed("error", "Transform failed");
      await listed("error", "could not load src/main.ts");
      // The element would do this after ten seconds with no hello.
      await page.locator("widget-frame").evaluate((frame) => frame.stop());
      await until("the widget's page to go", () => page.frames().length === 1);
      edit(dir, "src/main.ts", "{{", "{");
      await countTo(4);
    });

    test("npm run build makes a package that runs in both modes", async () => {
      npm(dir, "run", "build");
      await open(widgetsCommand("pack", path.join(dir, "dist"), "--out", path.join(dir, "built.zip")).file);
      await countTo(1);
      await chooseOwnOrigin();
      await countTo(2);
      assert.equal(await widget.locator("output").evaluate((output) => getComputedStyle(output).fontWeight), "600");
      assert.equal(await page.locator("#activity :is(.refusal, .error)").count(), 0);
    });
  });
});
