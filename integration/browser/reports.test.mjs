// What a browser blocks under report_violations turns up in the log, from every kind of page.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { hostSite, PROXY_HOST, SHIM_HOST, startTlsCaddy } from "./support/sandbox.mjs";

const blockedFetch = (name) => `<script>fetch("https://api.test/${name}?token=secret")</script>`;
const ACME = "https://qivthlmhyfekbiqklot42xv4vj.sandbox.test";

let caddy;
let context;
let page;

const frame = (src) =>
  page.evaluate((src) => void document.body.append(Object.assign(document.createElement("iframe"), { src })), src);

async function reportOf(name) {
  const find = () =>
    caddy
      .log()
      .split("\n")
      .find((line) => line.includes(`"blocked":"https://api.test/${name}"`));
  const report = JSON.parse(await until(`a report from ${name}`, find, 10_000));
  assert.equal(report.directive, "connect-src");
  return report;
}

before(async () => {
  const closed = "network none\nreport_violations";
  const root = makeFolder({ "ui/index.html": blockedFetch("component"), "acme/index.html": blockedFetch("publisher") });
  const gate = approvedWidgets({ "test.blank": { "index.html": blockedFetch("widget") } });
  caddy = await startTlsCaddy({
    "app.test": hostSite(await bundle(`${SHIM_HOST}\n${PROXY_HOST}`)),
    "components.test": `remote_components /ui/* {\nroot ${root}\nruntime_base /_rc/\nopaque\n${closed}\n}`,
    "gate.test": `remote_components {\nreport_violations\n}\n${gate.replace("{\n", "{\npublic\n")}`,
    "*.sandbox.test": `file_server\nscf_origin {\ndomain sandbox.test\nroot ${root}\n${closed}
      shim {\nframe_ancestors any\n${closed}\n}\nmcp_apps {\nframe_ancestors any\n${closed}\n}\n}`,
  });
  context = await launchChromium(caddy.flags);
  page = await context.newPage();
  await page.goto("https://app.test");
});

after(async () => {
  caddy?.stop();
  await context?.close();
});

test("an opaque component behind a matcher", async () => {
  await frame("https://components.test/ui/");
  assert.equal((await reportOf("component")).document, "https://components.test/ui/");
});

test("a publisher's page", async () => {
  await frame(ACME);
  assert.equal((await reportOf("publisher")).document, `${ACME}/`);
});

test("an approved widget, whose key stays out of the log", async () => {
  await frame("https://gate.test/test.blank/");
  const { document } = await reportOf("widget");
  const address = await until("the widget", () =>
    page
      .frames()
      .find((f) => f.url().includes("gate.test"))
      ?.url(),
  );
  const key = address.split("/")[5];
  assert.equal(document, address.replace(key, "[key]"));
  assert.ok(!caddy.log().includes(key));
});

for (const write of [false, true]) {
  test(`a document in the shim, ${write ? "written in place" : "as a Blob"}`, async () => {
    const options = { content: blockedFetch(`shim-${write}`), write, silent: true };
    const { origin } = await page.evaluate((given) => render(given), options);
    assert.equal(`https://${(await reportOf(`shim-${write}`)).host}`, origin);
  });
}

test("an MCP view", async () => {
  await page.evaluate((html) => void openProxy({ html }), blockedFetch("view"));
  assert.equal((await reportOf("view")).host, `${"0".repeat(32)}.sandbox.test`);
});
