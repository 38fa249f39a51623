// The console's main path in Firefox and WebKit at once: two approvers, each on a node of their own, over HTTPS.
import fs from "node:fs";
import https from "node:https";
import { after, before, describe, test } from "node:test";
import { reportingPage } from "./support/browsers.mjs";
import { makeZip, newKey, widgetsCommand } from "./support/packages.mjs";
import { startPostgres } from "./support/postgres.mjs";
import { until } from "./support/processes.mjs";
import { startTlsCaddy } from "./support/sandbox.mjs";

/** Runs in the page, and returns whether what it was to act on is there yet. */
function act(verb, target, value) {
  const scope = document.querySelector("dialog") ?? document;
  const name = (element) => element.getAttribute("aria-label") ?? element.textContent;
  if (verb === "press") {
    const found = [...scope.querySelectorAll("a, button")].find((element) => new RegExp(target).test(name(element)));
    found?.click();
    return Boolean(found);
  }
  const field = scope.querySelector(target);
  if (field && verb === "fill") field.value = value;
  if (field && verb === "pick") {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(value)], "widget.zip"));
    field.files = transfer.files;
    field.dispatchEvent(new Event("change"));
  }
  return Boolean(field);
}

describe("the console in other engines", () => {
  const key = newKey();
  const tokens = { firefox: widgetsCommand("token", "firefox"), webkit: widgetsCommand("token", "webkit") };
  const approvers = {};
  const started = [];
  let postgres;

  async function startApprover(engine) {
    const page = await reportingPage();
    // The page keeps its own policy. Only its script's address also brings the one that takes the test's orders.
    const node = await startTlsCaddy({
      "console.test": `@jobs path /next /job/* /jobs.js
        handle @jobs {\nreverse_proxy ${page.origin.replace("localhost", "127.0.0.1")}\n}
        @script expression \`{uri} == "/console.js"\`
        handle @script {\nheader Content-Type text/javascript\nrespond \`import "/console.js?own"; import "/jobs.js"\`\n}
        handle {\nwidget_console {\n${tokens.firefox.line}\n${tokens.webkit.line}\n}\n}`,
      "widgets.test": `widget_approval {\npublic\ndatabase "${postgres.url}"\n}`,
    });
    started.push(node.stop, page.close);
    await page.open(engine, node, "https://console.test/");

    const get = (path) =>
      new Promise((resolve, reject) => {
        const options = { host: "127.0.0.1", port: node.port, servername: "widgets.test", path, agent: false };
        const trust = { ca: fs.readFileSync(node.rootCertificate), headers: { host: "widgets.test" } };
        https.get({ ...options, ...trust }, resolve).on("error", reject);
      });
    await until("the node to open its database", async () => (await get("/no.widget/")).resume().statusCode === 404);

    let text;
    const doing = (verb) => (target, value) =>
      until(`${engine} to ${verb} ${target}`, () => page.evaluate(act, verb, target, value));
    return {
      engine,
      press: doing("press"),
      fill: doing("fill"),
      upload: (zip) => doing("pick")("input[type=file]", [...fs.readFileSync(zip)]),
      // The page must not refresh by itself, so that it is the server which refuses.
      freeze: () => page.evaluate(() => void Object.defineProperty(document, "hidden", { value: true })),
      sees: (pattern) =>
        until(
          () => `${engine} to show ${pattern} in:\n${text}`,
          async () => {
            text = await page.evaluate(() => document.body.textContent);
            return pattern.test(text);
          },
        ),
      serves: (id, content) =>
        until(`the node of ${engine} to serve ${content}`, async () => {
          const { location } = (await get(`/${id}/`)).resume().headers;
          const file = location && (await get(new URL(location, `https://widgets.test/${id}/`).pathname));
          return file && `${Buffer.concat(await file.toArray())}`.includes(content);
        }),
    };
  }

  before(async () => {
    postgres = await startPostgres();
    await Promise.all(
      Object.keys(tokens).map(async (engine) => {
        const approver = await startApprover(engine);
        await approver.freeze();
        await approver.fill("#token", tokens[engine].token);
        await approver.press("^Sign in$");
        await approver.sees(/Nothing is waiting/);
        approvers[engine] = approver;
      }),
    );
  });

  after(async () => {
    for (const stop of started) stop();
    await postgres?.stop();
  });

  for (const [one, other] of [
    ["firefox", "webkit"],
    ["webkit", "firefox"],
  ]) {
    test(`${one} uploads, approves and rolls back, and ${other} is told, revokes and searches`, async () => {
      const [a, b] = [approvers[one], approvers[other]];
      const id = `${one}.notes`;
      for (const version of ["1.0.0", "2.0.0"]) {
        if (version === "1.0.0") await a.press("^Keys$");
        await a.sees(version === "1.0.0" ? /Publisher keys/ : /1\.0\.0 is running/);
        await a.upload(
          makeZip(id, { key, version, name: `${one} ☀️\u202e`, files: { "index.html": `<p>Page ${version}\n` } }),
        );
        await a.sees(new RegExp(`${one} ☀️U\\+202E.*Uploaded by ${one} on.*Page ${version}`, "s"));
        await a.press("^Approve$");
        await b.serves(id, `Page ${version}`);
      }
      await b.press("^Widgets$");
      await b.press(`^${one} `);
      await b.sees(/2\.0\.0 is running/);

      await a.press("^Roll back to 1");
      await a.fill("#reason", "It loses drafts");
      await a.press("^Roll back$");
      await a.sees(/1\.0\.0 is running/);
      await b.serves(id, "Page 1.0.0");

      await b.press("^Disable$");
      await b.sees(new RegExp(`Nothing was disabled.*${one} rolled back to 1\\.0\\.0.*It loses drafts`));
      await b.press("^Look again$");
      await b.press("^Revoke$");
      await b.fill("#reason", "So does this");
      await b.press("^Revoke$");
      await b.sees(new RegExp(`This version was revoked by ${other} on .*So does this`));

      await b.press("^Audit$");
      await b.fill("#who", one);
      await b.fill("#action", "rollback");
      await b.fill("#since", "2020-01-01T00:00");
      await b.press("^Search$");
      await b.sees(new RegExp(`Export what matches.*${one} rolled back to ${id} 1\\.0\\.0 in place of 2\\.0\\.0`, "s"));
    });
  }
});
