// A closed policy leaves a page no way to another server. The frames have no sandbox attribute, so the headers act alone.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { CHANNELS, PROBE_FILES, startCollector } from "./support/channels.mjs";
import { approvedWidgets } from "./support/packages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { startCaddy } from "./support/servers.mjs";

// Firefox has no header that closes these.
const MAY_STAY_OPEN = { chromium: [], firefox: ["navigation", "refresh", "preconnect", "webrtc"] };

for (const browser of BROWSERS) {
  describe(`ways out in ${browser}`, () => {
    let caddy;
    let page;
    let underNone;
    let inWidget;

    /** Returns, once every probe has started, their collector. */
    async function probe(site) {
      const collector = await startCollector();
      const urls = CHANNELS.map((channel) => collector.probeUrl(site, channel));
      const started = await page.evaluate((sources) => Promise.all(sources.map((src) => reportFrom(src))), urls);
      assert.deepEqual(started, CHANNELS);
      return collector;
    }

    const proveAllChannelsWork = async () => (await probe(`${caddy.origins.open}/`)).allReached();

    before(async () => {
      const root = makeFolder(PROBE_FILES);
      // Firefox replaces an empty 404 with a page of its own, from which nothing can be borrowed.
      const files = `root * ${root}\nfile_server\nhandle_errors {\nrespond "Not found" 404\n}`;
      caddy = await startCaddy({
        open: files,
        closed: `${files}\nremote_components {\nnetwork none\n}`,
        gate: approvedWidgets({ "test.probe": PROBE_FILES }),
      });
      page = await reportingPage();
      await page.open(browser);

      await proveAllChannelsWork();
      await page.evaluate(() => document.body.replaceChildren());
      underNone = await probe(`${caddy.origins.closed}/`);
      inWidget = await probe(caddy.origins.gate + (await caddy.widgetPath("test.probe")));
      // A leak has had its time once probes that started later have all got through, however slow the machine.
      await proveAllChannelsWork();
      await sleep(500);
    });

    after(async () => {
      caddy?.stop();
      await page?.close();
    });

    function assertClosed(t, { reached }) {
      t.diagnostic(`${reached.size} of ${CHANNELS.length} open ${[...reached].sort().join(" ")}`);
      assert.deepEqual(
        [...reached].filter((channel) => !MAY_STAY_OPEN[browser].includes(channel)),
        [],
      );
    }

    test("network none closes them", (t) => assertClosed(t, underNone));
    test("an approved widget has them closed", (t) => assertClosed(t, inWidget));
  });
}
