// A document in the shim with no settings, and an MCP view that declares nothing, reach no other server.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import {
  BEYOND_CSP,
  BY_DOCUMENT,
  CHANNELS,
  NAVIGATION,
  probeWith,
  startCollector,
  workingIn,
} from "./support/channels.mjs";
import { behindProxy, PROXY_HOST, SHIM_HOST, startTlsCaddy } from "./support/sandbox.mjs";

// These need a file of the page's own, and a sandbox origin serves none.
const NEED_A_FILE = ["file-worker", "service-worker"];

// A Blob URL is no base for a path, so the probes get their origin as one.
const probeWithBase = (query) =>
  probeWith(query).replace(
    "<body>",
    `<body><script>document.head.appendChild(document.createElement("base")).href = origin</script>`,
  );

/** A view shares the proxy's origin, so it can make its attempt from the proxy's page. */
const inProxy = (html) =>
  `<script>parent.document.body.append(parent.document.createRange().createContextualFragment(${JSON.stringify(html).replaceAll("<", "\\u003c")}))</script>`;

// Each runs in the host page, and gives its frames all that a sandbox attribute can, so that the headers act alone.
// One salt or label for all channels keeps them in one process.
function inShim(pages, domain, write) {
  const options = { domain, write, salt: "s", sandbox: ["allow-forms", "allow-popups"] };
  return Promise.all(pages.map(async (content) => (await render({ content, ...options })).report));
}

function inApp(pages, domain) {
  const sandbox = "allow-scripts allow-same-origin allow-forms allow-popups";
  return Promise.all(
    pages.map(async (page) => {
      // Chromium ends the process of an inner frame that tries WebRTC under an allowlist.
      // So that probe has a site of its own, and every probe reports before it tries.
      const site = page.includes("channel=webrtc") ? `apart-${domain}` : domain;
      const proxy = openProxy({ html: page.replace("attempt();", "onmessage = attempt;"), domain: site, sandbox });
      const channel = await proxy.outcome();
      proxy.send({ method: "go" });
      return channel;
    }),
  );
}

// The second of each pair has the policy of the first, so it tries what depends on the kind of document.
const PLACES = {
  "a Blob in the shim": { show: inShim, write: false, channels: CHANNELS },
  "a document written into the shim": { show: inShim, write: true, channels: BY_DOCUMENT },
  "an MCP view": { show: inApp, channels: CHANNELS },
  "an MCP view that acts as the proxy": { show: inApp, wrap: inProxy, channels: BY_DOCUMENT },
};

// More would outlast the wait for a page on a busy machine.
const FRAMES_AT_ONCE = 7;

let caddy;

async function probe(page, { show, write, channels, wrap = (html) => html }, domain) {
  const collector = await startCollector((port) => `https://${port}.collector.test`);
  for (let start = 0; start < channels.length; start += FRAMES_AT_ONCE) {
    const some = channels.slice(start, start + FRAMES_AT_ONCE);
    const pages = some.map((channel) => wrap(probeWithBase(collector.probeUrl("", channel))));
    assert.deepEqual(await page.evaluate(show, pages, domain, write), some);
  }
  return collector;
}

before(async () => {
  const pages = (domain) =>
    `scf_origin {\ndomain ${domain}\nshim {\nframe_ancestors any\n}\nmcp_apps {\nframe_ancestors any\n}\n}`;
  const stripped = ["-Content-Security-Policy", "-Connection-Allowlist", "-X-DNS-Prefetch-Control"];
  const sites = ["", "apart-"].flatMap((prefix) => [
    [`*.${prefix}closed.test`, pages(`${prefix}closed.test`)],
    [`*.${prefix}open.test`, behindProxy(stripped, pages(`${prefix}open.test`))],
  ]);
  // WebKit counts even loopback as mixed content.
  sites.push(["*.collector.test", "reverse_proxy 127.0.0.1:{labels.2}"]);
  // Over HTTP/2, a malformed URL gets no page to borrow from.
  caddy = await startTlsCaddy(Object.fromEntries(sites), "h1");
});

after(() => caddy?.stop());

for (const browser of BROWSERS) {
  describe(`sandbox origins in ${browser}`, () => {
    let page;

    before(async () => {
      page = await reportingPage();
      await page.open(browser, caddy);
      await page.run(await bundle(`${SHIM_HOST}\n${PROXY_HOST}`));
    });
    after(() => page?.close());

    for (const [name, place] of Object.entries(PLACES)) {
      test(`${name} has no way out`, async (t) => {
        await page.evaluate(() => document.body.replaceChildren());
        const closed = await probe(page, place, "closed.test");
        // A leak has had its time once the same probes, started later with no policy, have all got through.
        const impossible = [...NEED_A_FILE, browser === "firefox" && "prefetch"]; // which Firefox does not do for a Blob
        const working = workingIn(browser, place.channels).filter((each) => !impossible.includes(each));
        await (await probe(page, place, "open.test")).allReached(working);
        await sleep(300);
        // In WebKit, a Blob that navigates to a data: URL leaves its policy behind.
        const leaving = browser === "webkit" ? [...NAVIGATION, "data-navigation"] : NAVIGATION;
        closed.assertOnly(t, browser === "chromium" ? [] : [...BEYOND_CSP, ...leaving]);
      });
    }
  });
}
