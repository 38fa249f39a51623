// Pages made with well-known software, none of which knows that it is a component.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { build } from "esbuild";
import { BROWSERS } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import { componentFixture, eventually } from "./support/components.mjs";
import { inRepository } from "./support/npm.mjs";
import { makeFolder, startProcess, until } from "./support/processes.mjs";
import { freePorts, serve, startCaddy } from "./support/servers.mjs";
import { shownPages, URL_MODES } from "./support/shown-pages.mjs";

const ROUTER_APP = await bundle(`
  import { createElement as h } from "react";
  import { createRoot } from "react-dom/client";
  import { HashRouter, Link, Route, Routes, useNavigate, useParams } from "react-router";

  function Order() {
    const navigate = useNavigate();
    return h("button", { onClick: () => navigate(window.back) }, "Order " + useParams().id);
  }
  const routes = { "/orders": h(Link, { to: "/orders/7" }, "Orders"), "/orders/:id": h(Order), "*": "Not found" };
  const routed = Object.entries(routes).map(([path, element]) => h(Route, { path, element }));
  createRoot(document.getElementById("root")).render(h(HashRouter, null, h(Routes, null, ...routed)));`);

for (const browser of BROWSERS) {
  describe(`React Router's HashRouter in ${browser}`, () => {
    const rig = shownPages(browser);
    async function shows(text, hash) {
      let seen;
      await until(
        () => `${text} at ${hash}, and saw ${seen}`,
        async () => {
          seen = await rig.page(() => `${root.textContent} at ${location.hash}`);
          return seen === `${text} at ${hash}`;
        },
      );
    }
    const click = () => rig.page(() => root.firstChild.click());

    for (const mode of URL_MODES) {
      test(`${mode}: it starts at the route in src, follows a link and returns`, async () => {
        rig.publish(ROUTER_APP, "router.js");
        await rig.show(mode, '<div id="root"></div><script src="router.js"></script>', "#/orders");
        await shows("Orders", "#/orders");
        await click();
        await shows("Order 7", "#/orders/7");
        // Even in a plain frame, Firefox does not go back in an opaque page, nor WebKit in a Blob.
        await rig.page((back) => void Object.assign(window, { back }), browser === "chromium" ? -1 : "/orders");
        await click();
        await shows("Orders", "#/orders");
        assert.deepEqual(await rig.host(() => events), [{ type: "ready" }]);
      });
    }
  });
}

const TILE = `<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256">
  <rect width="256" height="256" fill="#cde8c4" stroke="#678"/></svg>`;

const mapPage = (tiles) => `<!doctype html>
<link rel="stylesheet" href="leaflet.css">
<script src="leaflet.js"></script>
<div id="map" style="height:100vh"></div>
<script>
  const view = L.map("map").setView([38.72, -9.14], 12);
  L.tileLayer("${tiles}/{z}/{x}/{y}.svg").addTo(view);
  L.marker([38.72, -9.14]).addTo(view);
</script>`;

const VITE_APP = {
  "index.html": '<!doctype html><p></p><input><script type="module" src="/main.js"></script>',
  "main.js": `import "./style.css";
    import { text } from "./text.js";
    const show = (module) => (document.querySelector("p").textContent = module.text);
    show({ text });
    import.meta.hot.accept("./text.js", show);`,
  "text.js": 'export const text = "First";',
  "style.css": "p { color: rgb(1, 1, 1) }",
};

const HYDRATING_APP = `
  import { createElement as h, useState, version } from "react";
  import { hydrateRoot } from "react-dom/client";

  function Page() {
    const [text, setText] = useState("Served");
    const button = h("button", { onClick: () => setText("Hydrated by " + version) }, text);
    return h("html", { lang: "en" }, h("head", null, h("title", null, "A page")), h("body", null, button));
  }
  window.errors = [];
  hydrateRoot(document, h(Page), { onRecoverableError: ({ message }) => errors.push(message) });`;

const servedPage = (script) =>
  `<!DOCTYPE html><html lang="en"><head><title>A page</title></head><body><button>Served</button><script src="${script}"></script></body></html>`;

describe("in Chromium", () => {
  const fixture = componentFixture();
  const project = makeFolder(VITE_APP);
  let caddy;
  let vite;

  before(async () => {
    const [port] = await freePorts(1);
    vite = startProcess(inRepository("node_modules/.bin/vite"), [project, "--host=127.0.0.1", `--port=${port}`]);
    const tiles = await serve((_, response) => response.writeHead(200, { "content-type": "image/svg+xml" }).end(TILE));
    const map = makeFolder({ "index.html": mapPage(tiles.origin) });
    fs.cpSync(inRepository("node_modules/leaflet/dist"), map, { recursive: true });
    caddy = await startCaddy({
      map: `remote_components {\nroot ${map}\nresources ${tiles.origin}\n}`,
      vite: `remote_components\nreverse_proxy 127.0.0.1:${port}`,
    });
    await until("Vite to listen", () => vite.assertRunning() ?? fetch(`http://127.0.0.1:${port}/`).catch(() => {}));
  });

  after(() => {
    vite?.stop();
    caddy?.stop();
  });

  test("Leaflet in a 100vh div has the default height, or the host's", async () => {
    const frame = await fixture.show({ src: `${caddy.origins.map}/` });
    const isDrawnAt = (height) => {
      const covered = [...document.querySelectorAll(".leaflet-tile-loaded")].map((tile) =>
        tile.getBoundingClientRect(),
      );
      const reachesEdges = covered.some(({ top }) => top <= 0) && covered.some(({ bottom }) => bottom >= height);
      const centre = view.latLngToContainerPoint([38.72, -9.14]).y;
      return (
        innerHeight === height && view.getSize().y === height && reachesEdges && Math.abs(centre - height / 2) <= 1
      );
    };
    await eventually(frame, isDrawnAt, 400);
    assert.equal(await fixture.page.evaluate(() => element.offsetHeight), 400);
    if (process.env.SCREENSHOTS) await fixture.page.screenshot({ path: path.join(process.env.SCREENSHOTS, "map.png") });
    for (const height of [650, 200]) {
      await fixture.page.evaluate((pixels) => element.style.setProperty("height", `${pixels}px`), height);
      await eventually(frame, isDrawnAt, height);
    }
    assert.deepEqual(await fixture.errors(), []);
  });

  test("a Vite dev server updates modules and styles in place, and reloads for the rest", async () => {
    const edit = (name, from, to) => fs.writeFileSync(path.join(project, name), VITE_APP[name].replace(from, to));
    const connected = fixture.page.waitForEvent("console", (line) => line.text() === "[vite] connected.");
    const frame = await fixture.show({ src: `${caddy.origins.vite}/` });
    await connected;
    await frame.getByText("First").waitFor();
    await frame.locator("input").fill("typed");

    edit("text.js", "First", "Second");
    await frame.getByText("Second").waitFor();
    edit("style.css", "1, 1, 1", "2, 2, 2");
    await eventually(frame, () => getComputedStyle(document.querySelector("p")).color === "rgb(2, 2, 2)");
    assert.equal(await frame.locator("input").inputValue(), "typed");

    edit("index.html", "<input>", "<h1>Reloaded</h1>");
    await eventually(fixture.page, () => events.length > 1);
    await (await fixture.frame()).getByText("Reloaded").waitFor();
    assert.deepEqual(await fixture.page.evaluate(() => events), [{ type: "ready" }, { type: "ready" }]);
  });

  for (const [version, suffix] of [
    [18, "-18"],
    [19, ""],
  ]) {
    test(`React ${version} hydrates the whole document with no error`, async () => {
      const { outputFiles } = await build({
        stdin: { contents: HYDRATING_APP, resolveDir: inRepository(".") },
        alias: suffix ? { react: `react${suffix}`, "react-dom": `react-dom${suffix}` } : {},
        define: { "process.env.NODE_ENV": '"production"' },
        bundle: true,
        write: false,
      });
      const frame = await fixture.show({
        src: fixture.publish(servedPage(fixture.publish(outputFiles[0].text, "js"))),
      });
      await frame.getByText("Served").press("Enter");
      await frame.getByText(`Hydrated by ${version}.`).waitFor();
      assert.deepEqual([await frame.evaluate(() => errors), await fixture.errors()], [[], []]);
    });
  }
});
