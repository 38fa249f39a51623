// The system's browsers: Chromium through Playwright, and stock Chromium or Firefox through a page that reports by itself.
import { findProgram, makeFolder, startProcess, until } from "./processes.mjs";
import { sendHtml, serve } from "./servers.mjs";

export const BROWSERS = ["chromium", "firefox"];

const chromiumProgram = () => findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1",
];

function chromiumProfile() {
  // Some distributions block third-party storage and preconnection by default, which would hide a leak.
  const preferences = {
    profile: { cookie_controls_mode: 0 },
    net: { network_prediction_options: 0 },
    download: { default_directory: makeFolder() },
  };
  return makeFolder({ "Default/Preferences": JSON.stringify(preferences) });
}

/** Returns a Playwright browser context. */
export async function launchChromium(moreFlags = []) {
  const { chromium } = await import("playwright-core"); // slow to load, and many tests do without
  const context = await chromium.launchPersistentContext(chromiumProfile(), {
    executablePath: chromiumProgram(),
    ignoreDefaultArgs: ["--hide-scrollbars"],
    args: [...CHROMIUM_FLAGS, ...moreFlags],
  });
  context.setDefaultTimeout(20_000);
  return context;
}

/** Not through Playwright, which switches off storage partitioning and other features that policies meet. */
function openInChromium(url, moreFlags = []) {
  const profile = chromiumProfile();
  const flags = [
    ...CHROMIUM_FLAGS,
    ...moreFlags,
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    "--headless",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // Each would start a renderer for a part of the window that no one sees.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI",
    "--disable-popup-blocking",
    "--allow-loopback-in-peer-connection",
    `--user-data-dir=${profile}`,
  ];
  return startProcess(chromiumProgram(), [...flags, url], { TMPDIR: profile });
}

async function openInFirefox(url) {
  const program = findProgram("FIREFOX", ["firefox-esr", "firefox"]);
  // Loopback bypasses a proxy, so this swallows only what Firefox itself would send to the internet.
  const deadEnd = await serve((request) => request.destroy());
  const prefs = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": deadEnd.port,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": deadEnd.port,
    "network.proxy.failover_direct": false,
    "network.proxy.allow_bypass": false,
    "network.manage-offline-status": false,
    "media.peerconnection.ice.loopback": true,
    "dom.disable_open_during_load": false,
    // A popup must not push the test's page into the background, where timers slow down.
    "browser.tabs.loadDivertedInBackground": true,
    // These would start a process for pages that no one sees.
    "browser.aboutwelcome.enabled": false,
    "browser.newtabpage.enabled": false,
    "browser.newtab.preload": false,
  };
  const lines = Object.entries(prefs).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`);
  const profile = makeFolder({ "user.js": lines.join("\n") });
  return startProcess(program, ["--headless", "--no-remote", "--profile", profile, url], { HOME: profile });
}

/** Runs in the page: fetches each job, and posts its outcome with the request for the next. */
async function runJobs() {
  window.addFrame = (src) => document.body.appendChild(Object.assign(document.createElement("iframe"), { src }));
  // Resolves to what the page in a new frame posts as {report}, or to null if it loads and stays silent.
  window.reportFrom = (src, silenceMs = 15_000) =>
    new Promise((resolve) => {
      const frame = addFrame(src);
      frame.onload = () => setTimeout(resolve, silenceMs, null);
      addEventListener("message", ({ source, data }) => {
        if (source === frame.contentWindow && data?.report !== undefined) resolve(data.report);
      });
    });
  for (let outcome = {}; ; ) {
    const { id } = await (await fetch("/next", { method: "POST", body: JSON.stringify(outcome) })).json();
    outcome = await import(`/job/${id}`)
      .then((job) => job.default())
      .then(
        (value) => ({ id, value }),
        (error) => ({ id, error: String(error) }),
      );
  }
}

/**
 * Prepares a host page on localhost, which is another site than the servers on 127.0.0.1.
 * Once it is open, `evaluate(fn, ...args)` runs `fn` in it. Arguments and results are JSON.
 */
export async function reportingPage() {
  const jobs = [];
  const outcomes = new Map();
  let waiting;
  let browser;
  const { port } = await serve(async (request, response) => {
    if (request.url === "/next") {
      const outcome = JSON.parse(Buffer.concat(await request.toArray()));
      outcomes.set(outcome.id, outcome);
      waiting = response;
    } else if (request.url.startsWith("/job/")) {
      response.writeHead(200, { "content-type": "text/javascript" }).end(jobs[request.url.slice("/job/".length)]);
    } else {
      // Frames are stacked in view: one that is not rendered loads no backgrounds, media or objects.
      sendHtml(
        response,
        `<!doctype html><style>iframe { position: fixed; top: 0 }</style><body><script>(${runJobs})()</script>`,
      );
    }
  });
  const origin = `http://localhost:${port}`;

  async function evaluate(fn, ...args) {
    const response = await until("the page to ask for a job", () => waiting);
    waiting = undefined;
    const id = jobs.push(`export default () => (${fn})(...${JSON.stringify(args)})`) - 1;
    response.end(JSON.stringify({ id }));
    const { value, error } = await until("the page to report", () => outcomes.get(id));
    if (error) throw new Error(`In the page: ${error}`);
    return value;
  }

  return {
    origin,
    evaluate,
    reportFrom: (...args) => evaluate((...given) => reportFrom(...given), ...args),
    async open(name, chromiumFlags) {
      browser = await (name === "firefox" ? openInFirefox : openInChromium)(origin, chromiumFlags);
    },
    close: () => browser?.stop(),
  };
}
