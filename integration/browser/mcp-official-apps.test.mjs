// Three of the official example servers, unmodified, in the stock client and under the default settings.
import assert from "node:assert/strict";
import path from "node:path";
import { after, before, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { launchChromium } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import { until } from "./support/processes.mjs";
import { hostSite, startTlsCaddy } from "./support/sandbox.mjs";

const HOST = `
  import { AppRenderer } from "@mcp-ui/client";
  import { createElement } from "react";
  import { createRoot } from "react-dom/client";

  window.problems = [];
  window.showApp = ({ url, ...props }) =>
    createRoot(document.body.appendChild(document.createElement("div"))).render(
      createElement(AppRenderer, {
        ...props,
        sandbox: { url: new URL(url) },
        onCallTool: (params) => callTool(params),
        onLoggingMessage: ({ level, data }) => level === "error" && problems.push(data),
      }),
    );`;

let caddy;
let context;

before(async () => {
  const proxy = (domain, more = "") =>
    `scf_origin {\ndomain ${domain}\nmcp_apps {\nframe_ancestors https://app.test\n${more}\n}\n}`;
  caddy = await startTlsCaddy({
    "app.test": hostSite(await bundle(HOST)),
    "*.sandbox.test": proxy("sandbox.test"),
    "*.strict.test": proxy("strict.test", "allow_eval off"),
  });
  context = await launchChromium([...caddy.flags, "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]);
});

after(async () => {
  caddy?.stop();
  await context?.close();
});

/** Calls the server's first tool with its default arguments, and shows its view. */
async function openApp(t, name, domain = "sandbox.test") {
  const { createServer } = await import(`@modelcontextprotocol/server-${name}`);
  const client = new Client({ name: "host", version: "1" });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([createServer().connect(far), client.connect(near)]);
  const [tool] = (await client.listTools()).tools;
  const [resource] = (await client.readResource({ uri: tool._meta.ui.resourceUri })).contents;
  const defaults = Object.entries(tool.inputSchema.properties).map(([key, schema]) => [key, schema.default]);
  const toolInput = Object.fromEntries(defaults);
  const toolResult = await client.callTool({ name: tool.name, arguments: toolInput });

  const page = await context.newPage();
  t.after(async () => {
    const { SCREENSHOTS } = process.env;
    if (SCREENSHOTS) await page.screenshot({ path: path.join(SCREENSHOTS, `${name}-${domain}.png`) });
    await page.close();
  });
  await page.exposeFunction("callTool", (params) => client.callTool(params));
  await page.goto("https://app.test");
  const url = `https://${"0".repeat(32)}.${domain}/mcp-apps`;
  await page.evaluate((props) => showApp(props), {
    url,
    html: resource.text,
    toolName: tool.name,
    toolInput,
    toolResult,
  });
  return { view: page.frameLocator("iframe").frameLocator("iframe"), problems: () => page.evaluate(() => problems) };
}

/** Runs in the view. A WebGL canvas can be read only in the frame that drew it. */
async function centreColour(canvas) {
  await new Promise(requestAnimationFrame);
  const pixel = new OffscreenCanvas(1, 1).getContext("2d");
  pixel.drawImage(canvas, canvas.width / 2, canvas.height / 2, 1, 1, 0, 0, 1, 1);
  return [...pixel.getImageData(0, 0, 1, 1).data];
}

test("threejs draws its green cube", async (t) => {
  const { view, problems } = await openApp(t, "threejs");
  await until("a green pixel", async () => {
    const [red, green] = await view.locator("canvas").evaluate(centreColour);
    return green > red + 20;
  });
  assert.deepEqual(await problems(), []);
});

test("under allow_eval off, the host hears why threejs fails", async (t) => {
  const { view, problems } = await openApp(t, "threejs", "strict.test");
  await view.getByText("'unsafe-eval'").waitFor();
  await until("the report", async () => (await problems()).some(({ setting }) => setting === "allow_eval"));
});

test("budget-allocator shows the tool's result, and follows a slider", async (t) => {
  const { view, problems } = await openApp(t, "budget-allocator");
  await view.getByRole("slider").first().fill("0");
  await view.getByText(/^0\.0%/).waitFor();
  assert.deepEqual(await problems(), []);
});

test("cohort-heatmap shows what it asks its server for", async (t) => {
  const { view, problems } = await openApp(t, "cohort-heatmap");
  await view.getByText("M11", { exact: true }).waitFor();
  assert.deepEqual(await problems(), []);
});
