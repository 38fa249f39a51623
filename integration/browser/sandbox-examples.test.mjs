// The two sandbox examples do what their pages say, over plain http on localhost.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium } from "./support/browsers.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { caddyProgram, freePorts } from "./support/servers.mjs";

let context;

before(async () => {
  context = await launchChromium();
});
after(() => context?.close());

async function openExample(t, name) {
  const [port] = await freePorts(1);
  const home = makeFolder();
  const folder = fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
  const env = { PORT: port, XDG_DATA_HOME: home, XDG_CONFIG_HOME: home };
  const caddy = startProcess("sh", ["-c", 'cd "$0" && exec "$1" run', folder, caddyProgram()], env);
  t.after(caddy.stop);
  await until("Caddy to listen", () => caddy.assertRunning() ?? fetch(`http://127.0.0.1:${port}`).catch(() => false));
  const page = await context.newPage();
  await page.goto(`http://localhost:${port}/`);
  return page;
}

test("the shim example keeps storage by salt, with no network", async (t) => {
  const page = await openExample(t, "shim");
  const shows = (text) => page.frameLocator("iframe").getByText(text).waitFor();
  await shows("Visit 1 with this salt. The network is closed.");
  await page.getByRole("button").click();
  await shows("Visit 2");
  await page.getByLabel("Salt", { exact: true }).fill("second");
  await page.getByRole("button").click();
  await shows("Visit 1");
  assert.match(await page.getByRole("status").textContent(), /^Shown at http:\/\/\w{50}-h1\.sandbox\.localhost/);
});

test("the MCP Apps example completes a tool call", async (t) => {
  const page = await openExample(t, "mcp-apps");
  const view = page.frameLocator("iframe").frameLocator("iframe");
  await view.getByRole("button").click();
  assert.match(await view.locator("output:not(:empty)").textContent(), /^You rolled [1-6]\.$/);
});
