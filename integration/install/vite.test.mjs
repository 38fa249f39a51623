// The packed package in a new Vite app. scripts/test-install runs this, since it needs the npm registry.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium } from "../browser/support/browsers.mjs";
import { makeFolder, startProcess, until } from "../browser/support/processes.mjs";
import { freePorts, startCaddy } from "../browser/support/servers.mjs";

const CREATE_VITE = "create-vite@9.4.1";
const components = fileURLToPath(new URL("../../examples/embedding/components", import.meta.url));

const host = (src) => `
import "./style.css";
import { configure } from "caddy-widgets";

configure({ timeout: 30_000 });
const app = document.querySelector("#app")!;
app.innerHTML = "<h1>A Vite app</h1><p>Its count is <output></output>.</p>";

const counter = document.createElement("remote-component");
function render(count: number): void {
  app.querySelector("output")!.value = String(count);
  counter.props = { count, onIncrement: () => render(count + 1) };
}
counter.src = "${src}";
render(0);
app.append(counter);
`;

describe("a new Vite app", () => {
  const folder = makeFolder();
  const app = path.join(folder, "app");
  const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, stdio: ["ignore", "inherit", "inherit"] });
  let caddy;
  let context;

  before(async () => {
    caddy = await startCaddy({ widgets: `remote_components {\nroot ${components}\nnetwork none\n}` });
    npm(folder, "exec", "--yes", "--", CREATE_VITE, "app", "--template", "vanilla-ts", "--no-interactive");
    npm(app, "install", "--no-audit", "--no-fund", process.env.PACKAGE);
    fs.writeFileSync(path.join(app, "src/main.ts"), host(`${caddy.origins.widgets}/counter.html`));
    npm(app, "run", "build");
    context = await launchChromium();
  });

  after(async () => {
    caddy?.stop();
    await context?.close();
  });

  for (const script of ["preview", "dev"]) {
    test(`passes props and a callback under npm run ${script}`, async (t) => {
      const [port] = await freePorts(1);
      const vite = startProcess("npm", ["--prefix", app, "run", script, "--", "--host=127.0.0.1", `--port=${port}`]);
      t.after(vite.stop);
      await until("Vite to listen", () => vite.assertRunning() ?? fetch(`http://127.0.0.1:${port}/`).catch(() => {}));

      const page = await context.newPage();
      await page.goto(`http://localhost:${port}/`);
      await page.locator("[data-rc-status=ready]").waitFor();
      const counter = page.frameLocator("iframe").frameLocator("iframe");
      for (const count of [0, 1]) await counter.getByText(`Clicked ${count} times`).press("Enter");
      await counter.getByText("Clicked 2 times").waitFor();
      assert.equal(await page.locator("output").textContent(), "2");
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `vite-${script}.png`) });
    });
  }
});
