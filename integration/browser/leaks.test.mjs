// A closed policy leaves a page no way to another server: by its headers alone in a plain frame, and in each mode of the element.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import {
  BEYOND_CSP,
  BY_DOCUMENT,
  CHANNELS,
  NAVIGATION,
  PROBE_FILES,
  probeWith,
  startCollector,
  workingIn,
} from "./support/channels.mjs";
import { shimBase, shimSite } from "./support/components.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { startCaddy } from "./support/servers.mjs";

/** Runs in the host. Resolves, once every probe has started, to the channels that they name. */
async function showInElements(module, probes) {
  await import(module);
  const show = ([channel, settings]) =>
    new Promise((resolve) => {
      addEventListener("message", ({ data }) => data?.report === channel && resolve(channel));
      const element = Object.assign(document.createElement("remote-component"), { timeout: 60_000, ...settings });
      // All in view: a frame that is not rendered loads no backgrounds, media or objects.
      element.style.cssText = "position: fixed; top: 0; width: 300px";
      document.body.append(element);
    });
  return Promise.all(probes.map(show));
}

// The element removes a page that tries to leave, and with it a message that is still on its way to the parent.
const toTop = (html) => html.replace("parent.postMessage", "top.postMessage");

for (const browser of BROWSERS) {
  describe(`ways out in ${browser}`, () => {
    // What only Connection-Allowlist closes.
    const withoutAllowlist = (channels) => (browser === "chromium" ? [] : channels);
    let caddy;
    let page;

    async function inPlainFrames(site, channels = CHANNELS) {
      const collector = await startCollector();
      const urls = channels.map((channel) => collector.probeUrl(site, channel));
      const started = await page.evaluate((sources) => Promise.all(sources.map((src) => reportFrom(src))), urls);
      assert.deepEqual(started, channels);
      return collector;
    }

    /** `settingsFor` makes an element's settings of a probe's query. */
    async function inElements(channels, settingsFor) {
      const collector = await startCollector();
      const probes = channels.map((channel) => [channel, settingsFor(collector.probeUrl("", channel))]);
      assert.deepEqual(await page.evaluate(showInElements, `${caddy.origins.unset}/rc-host.js`, probes), channels);
      return collector;
    }

    /** A leak has had its time once probes that started later have all got through, however slow the machine. */
    async function proveThatTheyWork(channels) {
      await (await inPlainFrames(`${caddy.origins.open}/`, channels)).allReached(workingIn(browser, channels));
      await sleep(500);
      await page.evaluate(() => document.body.replaceChildren());
    }

    before(async () => {
      const root = makeFolder({ ...PROBE_FILES, "top.html": toTop(PROBE_FILES["index.html"]) });
      // Firefox replaces an empty 404 with a page of its own, from which nothing can be borrowed.
      const files = `root * ${root}\nfile_server\nhandle_errors {\nrespond "Not found" 404\n}`;
      caddy = await startCaddy({
        open: files,
        unset: `${files}\nremote_components`,
        closed: `${files}\nremote_components {\nnetwork none\n}`,
        public: `remote_components {\nroot ${root}\nnetwork public\n}`,
        gate: approvedWidgets({ "test.probe": PROBE_FILES }),
        shim: shimSite(),
        openShim: shimSite("network public"),
      });
      page = await reportingPage();
      await page.open(browser);
    });

    after(async () => {
      caddy?.stop();
      await page?.close();
    });

    test("network none and an approved widget have them closed", async (t) => {
      const underNone = await inPlainFrames(`${caddy.origins.closed}/`);
      const inWidget = await inPlainFrames(caddy.origins.gate + (await caddy.widgetPath("test.probe")));
      await proveThatTheyWork(CHANNELS);
      for (const each of [underNone, inWidget]) each.assertOnly(t, withoutAllowlist([...BEYOND_CSP, ...NAVIGATION]));
    });

    const byUrl = (site, more) => (query) => ({ src: `${caddy.origins[site]}/top.html${query}`, ...more });
    const byHtml = (more) => (query) => ({ html: toTop(probeWith(query)), ...more });

    test("with no settings, a page in the element has them closed", async (t) => {
      const collector = await inElements(CHANNELS, byUrl("unset"));
      await proveThatTheyWork(CHANNELS);
      collector.assertOnly(t, withoutAllowlist(BEYOND_CSP));
    });

    test("with no settings, so has an opaque page, html, and a Safe Content Frame", async (t) => {
      const isolated = { isolation: "scf", scf: { base: shimBase(caddy.origins.shim) }, instanceId: "one process" };
      const opaque = await inElements(
        BY_DOCUMENT,
        byUrl("unset", { sandbox: "allow-scripts allow-forms allow-popups" }),
      );
      const html = await inElements(BY_DOCUMENT, byHtml());
      const scf = await inElements(BY_DOCUMENT, byHtml(isolated));
      const inOpenShim = await inElements(
        BY_DOCUMENT,
        byHtml({ ...isolated, scf: { base: shimBase(caddy.origins.openShim) } }),
      );
      await proveThatTheyWork(BY_DOCUMENT);
      for (const each of [opaque, scf]) each.assertOnly(t, withoutAllowlist(BEYOND_CSP));
      for (const each of [html, inOpenShim]) each.assertOnly(t, BEYOND_CSP); // no header closes these two
    });

    test("a page can navigate away only if both its server and its host say public", async (t) => {
      const byServer = await inElements(NAVIGATION, byUrl("public"));
      const byHost = await inElements(NAVIGATION, byUrl("unset", { network: "public" }));
      await (await inElements(NAVIGATION, byUrl("public", { network: "public" }))).allReached(NAVIGATION);
      await (await inElements(NAVIGATION, byHtml({ network: "public" }))).allReached(NAVIGATION);
      for (const each of [byServer, byHost]) each.assertOnly(t, []);
    });
  });
}
