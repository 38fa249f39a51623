// web/ as an npm package, and the embedding example, which uses it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { launchChromium } from "./support/browsers.mjs";
import { inRepository, installPackage, npm } from "./support/npm.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { caddyProgram, freePorts } from "./support/servers.mjs";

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
    installPackage(host);
    fs.writeFileSync(
      path.join(app, "types.tsx"),
      `import type {} from "caddy-widgets/widget-frame";
      document.createElement("widget-frame").reload();
      import type {} from "caddy-widgets/page";
      rc.overlay({ kind: "dialog", html: "" }).close();
      // @ts-expect-error
      document.createElement("remote-component").loading = "soon";

      import { connect } from "caddy-widgets/sdk";
      connect().then((client) => client.storage.get<number>("count")).then((count) => count?.toFixed());
      // @ts-expect-error
      connect().then((client) => client.storage.get(1));

      import { useRef } from "react";
      import type { RemoteComponentElement } from "caddy-widgets";
      import { RemoteComponent, useProps } from "caddy-widgets/react";
      interface Weather { city: string }
      export function Typed({ weather }: { weather: Weather }) {
        const ref = useRef<RemoteComponentElement>(null);
        // @ts-expect-error
        useProps<Weather>().city.length;
        // @ts-expect-error
        <RemoteComponent netwrok="none" />;
        return <RemoteComponent ref={ref} props={weather} html={new ReadableStream<string>()} onLink={(e) => e.detail.url} />;
      }`,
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

  test("and so does the same app on React 18", async () => {
    const older = path.join(host, "react-18");
    const alias = { react: "react-18", "react-dom": "react-dom-18" };
    await build({
      absWorkingDir: app,
      entryPoints: ["app.tsx"],
      alias,
      bundle: true,
      outdir: path.join(older, "dist"),
    });
    fs.copyFileSync(path.join(app, "index.html"), path.join(older, "index.html"));
    await (await countsClicks("/react-18/")).getByText("The counter is ready.").waitFor();
  });

  test("a provider refuses a misspelt setting", async () => {
    const entry = pathToFileURL(path.join(host, "node_modules/caddy-widgets/lib/react/index.js"));
    const { RemoteComponentProvider } = await import(entry);
    assert.throws(
      () => RemoteComponentProvider({ netwrok: "none" }),
      /no setting "netwrok"; use sandbox, allow, network/,
    );
  });

  test("the bare element has JSX types through tsconfig.json alone", () => {
    const bare = path.join(host, "bare");
    const { compilerOptions } = JSON.parse(fs.readFileSync(path.join(app, "tsconfig.json")));
    fs.mkdirSync(bare);
    fs.writeFileSync(
      path.join(bare, "tsconfig.json"),
      JSON.stringify({ compilerOptions: { ...compilerOptions, types: ["caddy-widgets/react"] } }),
    );
    fs.writeFileSync(
      path.join(bare, "app.tsx"),
      `<remote-component src="/a" frameTitle="A" props={{ a: 1 }} onready={() => {}} onerror={({ detail }) => detail.code} />;
      // @ts-expect-error
      <remote-component loading="soon" />;`,
    );
    execFileSync(inRepository("node_modules/.bin/tsc"), { cwd: bare, stdio: "inherit" });
  });

  test("every entry can be imported on a server", () => {
    const { exports } = JSON.parse(fs.readFileSync(inRepository("web/package.json")));
    const scripts = Object.keys(exports).filter((entry) => !entry.endsWith(".css"));
    const imports = scripts.map((entry) => `await import("${path.posix.join("caddy-widgets", entry)}");`);
    const script = `${imports.join("")} console.log("rc" in globalThis)`;
    assert.equal(
      execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: host, encoding: "utf8" }),
      "false\n",
    );
  });

  test("a page that imports useProps does not get the element", async () => {
    async function bundled(name) {
      const stdin = { contents: `export { ${name} } from "caddy-widgets/react"`, resolveDir: host };
      const { outputFiles } = await build({ stdin, bundle: true, format: "esm", external: ["react"], write: false });
      return outputFiles[0].text;
    }
    assert.match(await bundled("RemoteComponent"), /customElements\.define/);
    assert.ok((await bundled("useProps")).length < 2000);
  });

  test("a bundler keeps the SDK's listener and its styles, though nothing of them is named", async () => {
    const stdin = { contents: 'import "caddy-widgets/sdk"; import "caddy-widgets/sdk.css"', resolveDir: host };
    const { outputFiles } = await build({ stdin, bundle: true, minify: true, outdir: "out", write: false });
    assert.match(outputFiles[0].text, /addEventListener\("message"/);
    assert.match(outputFiles[1].text, /--am-accent/);
  });

  test("each module with a hook is marked as client code", () => {
    const folder = path.join(host, "node_modules/caddy-widgets/lib/react");
    const withHooks = fs
      .readdirSync(folder)
      .map((name) => fs.readFileSync(path.join(folder, name), "utf8"))
      .filter((code) => code.includes('from "react"'));
    assert.deepEqual(
      withHooks.map((code) => code.split("\n")[0]),
      Array(3).fill('"use client";'),
    );
  });

  test("it has its licence, and a bundle keeps the notices of what it includes", () => {
    assert.ok(fs.existsSync(path.join(host, "node_modules/caddy-widgets/LICENSE")));
    assert.match(
      fs.readFileSync(path.join(app, "dist/app.js"), "utf8"),
      /@floating-ui\/dom \d[\s\S]*tabbable \d[\s\S]*Permission is hereby granted/,
    );
  });
});
