// The tutorial and the README's three uses work as they are written.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { json } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { makeZip } from "./support/packages.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { startTlsCaddy } from "./support/sandbox.mjs";
import { caddyProgram, freePorts, sendHtml, serve } from "./support/servers.mjs";

const read = (name) => fs.readFileSync(new URL(`../../${name}`, import.meta.url), "utf8");

/** Returns the fenced blocks under each heading, in order. A block's `lead` is the line that introduces it. */
function blocksByHeading(markdown) {
  const sections = markdown.split(/^#{2,3} /m).map((section) => {
    const blocks = section.matchAll(/(?<lead>.*)\n\n```(?<language>\w+)\n(?<code>[\s\S]*?)^(?=```$)/gm);
    return [section.split("\n")[0], Array.from(blocks, ({ groups }) => groups)];
  });
  return new Map(sections);
}

/** Someone with a terminal and an editor, in an empty folder. */
function newReader() {
  const bin = makeFolder();
  fs.symlinkSync(caddyProgram(), path.join(bin, "caddy"));
  const home = makeFolder();
  let cwd = home;
  let env = { PATH: bin + path.delimiter + process.env.PATH, HOME: home, TMPDIR: home };
  const reader = {
    home,
    printed: "",
    /** The last command that was left running. */
    running: undefined,
    follow({ lead, language, code }) {
      if (language === "sh") return code.trim().split("\n").forEach(type);
      const [, verb, name] = /^(Save|Add) this .* `(.+)`:$/.exec(lead) ?? assert.fail(`no file is named in: ${lead}`);
      fs.writeFileSync(path.join(cwd, name), code, { flag: verb === "Add" ? "a" : "w" });
    },
  };

  function type(command) {
    if (/^caddy (run|widgets dev)/.test(command)) {
      reader.running = startProcess("sh", ["-c", `exec ${command}`], env, { cwd });
      return;
    }
    // The next command starts in the folder, and with the variables, that this one leaves.
    const script = `${command} && printf '\\0' && env -0`;
    const { status, stdout, stderr } = spawnSync("sh", ["-c", script], { cwd, env, encoding: "utf8" });
    assert.deepEqual({ command, status, stderr }, { command, status: 0, stderr: "" });
    const [printed, ...variables] = stdout.split("\0");
    env = Object.fromEntries(variables.filter(Boolean).map((variable) => variable.split(/=(.*)/s)));
    cwd = env.PWD;
    reader.printed = printed.trim();
  }
  return reader;
}

test("the tutorial leads from an empty folder to an approved widget in the reader's page", async (t) => {
  const [port] = await freePorts(1);
  const tutorial = read("docs/tutorial.md").replaceAll(":8080", `:${port}`);
  const blocks = [...blocksByHeading(tutorial).values()].flat();
  const reader = newReader();
  t.after(() => reader.running?.stop());
  /** Follows the tutorial as far as the next block that has `text`. */
  function followThrough(text) {
    const last = blocks.findIndex(({ code }) => code.includes(text));
    assert.notEqual(last, -1, `the tutorial has no further ${text}`);
    blocks.splice(0, last + 1).forEach(reader.follow);
  }
  const context = await launchChromium();
  t.after(() => context.close());
  const [page] = context.pages();
  const widget = page.frameLocator("iframe:not([hidden])").frameLocator("iframe");
  const note = widget.getByLabel("Note");
  const showsNote = (text) => until(`the note "${text}"`, async () => (await note.inputValue()) === text);

  followThrough("caddy widgets dev");
  const dev = reader.running;
  const [devUrl] = await until("its address", () => dev.assertRunning() ?? /^http.*(?=\n)/.exec(dev.output()));
  await page.goto(devUrl);
  await widget.getByRole("button", { name: "Count" }).waitFor();
  followThrough('"version": "1.0.0"');
  await page.getByText("acme.notes 1.0.0").waitFor();
  await note.fill("A draft");
  await page.locator("#storage li", { hasText: "A draft" }).waitFor();
  await dev.interrupt();

  followThrough("caddy run");
  const answers = () => fetch(`http://127.0.0.1:${port}`).catch(() => false);
  await until("Caddy to listen", () => reader.running.assertRunning() ?? answers());
  followThrough("#token=");
  const approver = await context.newPage();
  await approver.goto(reader.printed);
  await approver.getByRole("link", { name: "Notes" }).click();
  await approver.getByRole("button", { name: "Approve", exact: true }).click();
  await approver.getByRole("link", { name: "Open the running version" }).waitFor();

  followThrough("<widget-frame");
  await page.goto(`http://localhost:${port}/`);
  const saved = page.waitForResponse((response) => response.request().postData()?.includes("Buy milk"));
  await note.fill("Buy milk");
  await saved;
  await page.reload();
  await showsNote("Buy milk");

  followThrough("caddy widgets install");
  await approver.getByRole("navigation").getByRole("link", { name: "Waiting" }).click();
  await approver.getByRole("link", { name: "Notes" }).click();
  await approver.getByRole("listitem").filter({ hasText: "See your name" }).getByText("New").waitFor();
  assert.equal(await widget.getByRole("heading").textContent(), "My notes");
  await approver.getByRole("button", { name: "Approve", exact: true }).click();
  await widget.getByRole("heading", { name: "Notes for Ada" }).waitFor();
  await showsNote("Buy milk");

  followThrough("caddy widgets disable");
  await page.locator("widget-frame[data-status=stopped]").waitFor();
  followThrough("caddy widgets enable");
  await page.locator("widget-frame[data-status=ready]").waitFor();
  await showsNote("Buy milk");
  assert.deepEqual(blocks, [], "every block is followed");
});

describe("the README's uses", () => {
  const pages = makeFolder();
  const sections = blocksByHeading(read("README.md").replaceAll(".example", ".test").replaceAll("/srv/pages", pages));
  const embed = sections.get("Embed a publisher's page");
  const sandbox = sections.get("Show model-written HTML or an MCP app");
  const platform = sections.get("Run a plugin platform");
  const codeOf = (use, wanted) => use.filter(({ language }) => language === wanted).map(({ code }) => code);
  const reader = newReader();
  let caddy;
  let context;
  let page;
  let shown;
  let hostPage;

  function callConsole(tokenFile, route, body) {
    const token = fs.readFileSync(path.join(reader.home, tokenFile), "utf8").trim();
    const headers = { host: "console.test", authorization: `Bearer ${token}` };
    const options = { method: "POST", headers, ca: fs.readFileSync(caddy.rootCertificate), agent: false };
    return new Promise((resolve, reject) => {
      const url = `https://127.0.0.1:${caddy.port}/api/${route}`;
      https.request(url, options, resolve).on("error", reject).end(body);
    }).then(json);
  }

  async function open(use) {
    [hostPage] = codeOf(use, "html");
    await page.goto("https://app.test/");
  }

  before(async () => {
    const app = await serve(async ({ url }, response) => {
      if (url === "/answer") return sendHtml(response, "<p></p><script>document.body.append(origin)</script>");
      if (url !== "/session") return sendHtml(response, hostPage);
      response.end(JSON.stringify(await callConsole("app.token", "widgets/acme.notes/sessions", '{"user": "ada"}')));
    });
    fs.writeFileSync(path.join(pages, "weather.html"), codeOf(embed, "html")[1]);
    reader.follow(platform.find(({ language }) => language === "sh"));
    const sites = [embed, sandbox, platform]
      .flatMap((use) => codeOf(use, "caddyfile"))
      .map((caddyfile) => caddyfile.replace("keys.caddy", path.join(reader.home, "keys.caddy")))
      .flatMap((caddyfile) => Array.from(caddyfile.matchAll(/^(\S+) \{$(.*?)^\}/gms), (site) => site.slice(1)));
    caddy = await startTlsCaddy({ ...Object.fromEntries(sites), "app.test": `reverse_proxy ${app.origin}` });
    context = await launchChromium(caddy.flags);
    [page] = context.pages();
    shown = page.frameLocator("iframe:not([hidden])").frameLocator("iframe");
  });

  after(async () => {
    caddy?.stop();
    await context?.close();
  });

  test("a publisher's page gets its props and calls back", async () => {
    await open(embed);
    const logged = page.waitForEvent("console", (line) => line.text() === "Monday");
    await shown.getByRole("button", { name: "Lisbon" }).click();
    await logged;
  });

  test("a model's answer runs on a throwaway origin, and the MCP proxy is at its address", async () => {
    await open(sandbox);
    await shown.getByText(/^https:\/\/\w{50}-h\d+\.usercontent\.test$/).waitFor();

    const [, address] = /`(.+)`/.exec(codeOf(sandbox, "jsx")[0]);
    const addFrame = (src) => {
      addEventListener("message", ({ data }) => data.method && console.log(data.method));
      document.body.append(Object.assign(document.createElement("iframe"), { src }));
    };
    const ready = page.waitForEvent("console", (line) => line.text() === "ui/notifications/sandbox-proxy-ready");
    await page.evaluate(addFrame, address.replace(/\$\{label\}/, "0".repeat(32)));
    await ready;
  });

  test("an approved widget runs in a session", async () => {
    const zip = makeZip("acme.notes", { files: { "index.html": "<h1>Approved</h1>" } });
    const { hash } = (await callConsole("reviewer.token", "widgets", fs.readFileSync(zip))).waiting;
    await callConsole("reviewer.token", "widgets/acme.notes/approve", JSON.stringify({ hash, fingerprint: "" }));
    await open(platform);
    await shown.getByRole("heading", { name: "Approved" }).waitFor();
  });
});
