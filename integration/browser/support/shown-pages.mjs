// Pages in each mode of the element, in any engine. A test can run code in the page, and read all the element's events.
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before } from "node:test";
import { reportingPage } from "./browsers.mjs";
import { shimBase, shimSite } from "./components.mjs";
import { makeFolder } from "./processes.mjs";
import { serve, startCaddy } from "./servers.mjs";

export const MODES = ["own origin", "opaque", "html", "scf"];
export const URL_MODES = MODES.filter((mode) => mode !== "html");

/** Runs in the page: evaluates what the host sends. It is one line, so that the page's lines keep their numbers. */
const PUPPET = `<script>addEventListener("message", async ({ data, ports }) => data?.code && ports[0].postMessage(await (async () => eval(data.code))().catch(String)))</script>`;

/** Runs in the host. */
async function prepareHost(module) {
  await import(module);
  window.until = async (probe) => {
    for (
      const end = performance.now() + 25_000;
      performance.now() < end;
      await new Promise((go) => setTimeout(go, 20))
    ) {
      const found = await probe();
      if (found) return found;
    }
    throw new Error(`Gave up waiting for ${probe}; the events are ${JSON.stringify(events)}`);
  };
  window.mount = (settings) => {
    window.events = [];
    window.element = Object.assign(document.createElement("remote-component"), { timeout: 25_000, ...settings });
    for (const type of ["ready", "error", "link", "download"]) {
      element.addEventListener(type, ({ detail }) => events.push({ type, ...detail, message: detail?.message }));
    }
    document.body.replaceChildren(element);
  };
  window.count = (wanted) => events.filter(({ type }) => type === wanted).length;
  window.inPage = (code) =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => resolve(data);
      element.shadowRoot.querySelector("iframe").contentWindow[0].postMessage({ code }, "*", [port2]);
    });
}

/** Registers the hooks for a host page in `browser`, and Caddy with the default policy. */
export function shownPages(browser) {
  const root = makeFolder();
  let caddy;
  let count = 0;

  const rig = {
    /** The handlers of the application behind `rig.proxied`, by path. */
    application: {},

    publish(content, name = `${++count}.html`) {
      fs.writeFileSync(path.join(root, name), name.endsWith(".html") ? PUPPET + content : content);
      return `${rig.widgets}/${name}`;
    },

    /** The settings that show `html` in a mode. `fragment` is added to its URL. */
    settingsFor(mode, html, fragment = "") {
      if (mode === "html") return { html: PUPPET + html };
      const src = rig.publish(html) + fragment;
      if (mode === "scf") return { src, isolation: "scf", scf: rig.scf };
      return { src, ...(mode === "opaque" && { sandbox: "allow-scripts allow-forms" }) };
    },

    mount: (settings) => rig.host((given) => mount(given), settings),

    /** Waits for the element's `count`th event of a type, and returns it. */
    event: (type, nth = 1) =>
      rig.host((wanted, n) => until(() => events.filter((each) => each.type === wanted)[n - 1]), type, nth),

    async show(mode, html, fragment) {
      const settings = rig.settingsFor(mode, html, fragment);
      await rig.mount(settings);
      await rig.event("ready");
      return settings;
    },

    /** Runs `fn(...args)` in the shown page. */
    page: (fn, ...args) => rig.host((code) => inPage(code), `(${fn})(...${JSON.stringify(args)})`),
  };

  before(async () => {
    const application = await serve((request, response) =>
      (rig.application[request.url] ?? (() => response.writeHead(404).end()))(response),
    );
    caddy = await startCaddy({
      widgets: `remote_components {\nroot ${root}\n}`,
      proxied: `remote_components\nreverse_proxy /dead 127.0.0.1:1\nreverse_proxy ${application.origin}`,
      shim: ({ widgets }) => shimSite(`resources ${widgets}`),
    });
    Object.assign(rig, caddy.origins, { scf: { base: shimBase(caddy.origins.shim) } });
    const page = await reportingPage();
    Object.assign(rig, { host: page.evaluate, close: page.close });
    await page.open(browser);
    await rig.host(prepareHost, `${rig.widgets}/rc-host.js`);
  });

  afterEach(() => rig.host(() => document.body.replaceChildren()));

  after(async () => {
    caddy?.stop();
    await rig.close?.();
  });

  return rig;
}
