// web/ as an npm package, and the embedding example, which uses it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium } from "./support/browsers.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { caddyProgram, freePorts } from "./support/servers.mjs";

const inRepository = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const npm = (cwd, ...args) => execFileSync("npm", [...args, "--silent"], { cwd, encoding: "utf8" }).trim();

describe("the npm package", () => {
  const example = makeFolder();
  const host = path.join(example, "host");
  const app = path.join(host, "react");
  let caddy;
  let context;
  let port;

  before(async () => {
    const filter = (source) => path.basename(source) !== "node_modules";
    fs.cpSync(inRepository("examples/embedding"), example, { recursive: true, filter });
    // The app finds the package one folder up and its other dependencies two, so no registry is needed.
    fs.symlinkSync(inRepository("node_modules"), path.join(example, "node_modules"));
    fs.writeFileSync(path.join(host, "package.json"), "{}");
    const tarball = npm(inRepository("web"), "pack", "--pack-destination", host);
    npm(host, "install", "--offline", "--no-audit", `./${tarball}`);
    fs.writeFileSync(
      path.join(app, "types.ts"),
      `import type {} from "caddy-widgets/widget-frame";
      document.createElement("widget-frame").reload();
      import type {} from "caddy-widgets/page";
      rc.overlay({ kind: "dialog", html: "" }).close();
      // @ts-expect-error
      document.createElement("remote-component").loading = "soon";`,
    );
    npm(app, "run", "build");

    [port] = await freePorts(1);
    const home = makeFolder();
    const env = { PORT: port, XDG_DATA_HOME: home, XDG_CONFIG_HOME: home };
    caddy = startProcess("sh", ["-c", 'cd "$0" && exec "$1" run', example, caddyProgram()], env);
    await until("Caddy to listen", () => caddy.assertRunning() ?? fetch(`http://127.0.0.1:${port}/`).catch(() => {}));
    context = await launchChromium();
  });

  after(async () => {
    caddy?.stop();
    await context?.close();
  });

  async function countsClicks(address) {
    const [page] = context.pages();
    await page.goto(`http://localhost:${port}${address}`);
    await page.locator("[data-rc-status=ready]").waitFor();
    const counter = page.frameLocator("iframe").frameLocator("iframe");
    for (const count of [0, 1]) await counter.getByText(`Clicked ${count} times`).press("Enter");
    await counter.getByText("Clicked 2 times").waitFor();
    return page;
  }

  test("the plain page passes props and a callback", () => countsClicks("/"));

  test("so does the React app, with the element in its own bundle", async () => {
    await (await countsClicks("/react/")).getByText("The counter is ready.").waitFor();
  });

  test("it has its licence, and a bundle keeps the notices of what it includes", () => {
    assert.ok(fs.existsSync(path.join(host, "node_modules/caddy-widgets/LICENSE")));
    assert.match(
      fs.readFileSync(path.join(app, "dist/app.js"), "utf8"),
      /@floating-ui\/dom \d[\s\S]*tabbable \d[\s\S]*Permission is hereby granted/,
    );
  });
});
