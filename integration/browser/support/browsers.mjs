// The system's browsers: Chromium through Playwright, and each of the three engines through a page that reports by itself.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import { findProgram, makeFolder, startProcess, until } from "./processes.mjs";
import { sendHtml, serve } from "./servers.mjs";

/** `ENGINE=webkit` picks one, for a run by hand. */
export const BROWSERS = ["chromium", "firefox", "webkit"].filter((name) => name.match(process.env.ENGINE ?? ""));

const chromiumProgram = () => findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1",
];

/** Each would start a renderer for a part of the window that no one sees. */
const UNSEEN_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI";
/** Playwright switches these off, but Chromium reads only the last such list. */
const UNDRIVEN_FEATURES = [
  "AvoidCorsURLLoaderRestartOnRedirect",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "PaintHolding",
  "ThirdPartyStoragePartitioning",
].join();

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
    args: [...CHROMIUM_FLAGS, `--disable-features=${UNSEEN_FEATURES},${UNDRIVEN_FEATURES}`, ...moreFlags],
  });
  context.setDefaultTimeout(20_000);
  return context;
}

/** Not through Playwright, which switches off storage partitioning and other features that policies meet. */
function openInChromium(url, tls) {
  const profile = chromiumProfile();
  const flags = [
    ...CHROMIUM_FLAGS,
    ...(tls?.flags ?? []),
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    "--headless",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    `--disable-features=${UNSEEN_FEATURES}`,
    "--disable-popup-blocking",
    "--allow-loopback-in-peer-connection",
    `--user-data-dir=${profile}`,
  ];
  return startProcess(chromiumProgram(), [...flags, url], { TMPDIR: profile });
}

/** A proxy that leads every `*.test` name to the port of `tls`, and swallows what a browser itself would send to the internet. */
async function startProxy(tls) {
  const { server, port } = await serve((request) => request.destroy());
  server.on("connect", ({ url }, client) => {
    if (!tls || !url.endsWith(".test:443")) return client.destroy();
    const upstream = net.connect(tls.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    upstream.unref().on("error", () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  return port;
}

async function openInFirefox(url, tls) {
  const program = findProgram("FIREFOX", ["firefox-esr", "firefox"]);
  const proxyPort = await startProxy(tls); // loopback bypasses it
  const prefs = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": proxyPort,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": proxyPort,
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
    "dom.ipc.processPrelaunch.enabled": false,
    // The next test's frame can then use the process of this one's.
    "dom.ipc.processReuse.unusedGraceMs": 20_000,
  };
  const lines = Object.entries(prefs).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`);
  const profile = makeFolder({ "user.js": lines.join("\n") });
  if (tls) {
    const trust = ["-A", "-d", `sql:${profile}`, "-n", "Caddy", "-t", "C,,", "-i", tls.rootCertificate];
    execFileSync(findProgram("CERTUTIL", ["certutil"]), trust);
  }
  return startProcess(program, ["--headless", "--no-remote", "--profile", profile, url], { HOME: profile });
}

/** WebKitGTK's sample browser has no headless mode, so it gets a display of its own. */
async function openInWebKit(url, tls) {
  const installed = fs.readdirSync("/usr/lib").map((folder) => `/usr/lib/${folder}/webkit2gtk-4.1/MiniBrowser`);
  const program = findProgram("WEBKIT", ["MiniBrowser", ...installed]);
  const screen = ["-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp", "-nolisten", "unix"];
  const display = startProcess(findProgram("XVFB", ["Xvfb"]), screen);
  const [number] = await until("a display", () => display.assertRunning() ?? /\d+(?=\n)/.exec(display.output()));
  const flags = ["--javascript-can-open-windows-automatically=true", "--enable-webrtc=true", "--ignore-tls-errors"];
  const direct = ["localhost", "127.0.0.1"].map((host) => `--ignore-host=${host}`);
  const browser = startProcess(
    program,
    [...flags, `--proxy=http://127.0.0.1:${await startProxy(tls)}`, ...direct, url],
    {
      DISPLAY: `:${number}`,
      GDK_BACKEND: "x11",
      HOME: makeFolder(),
      NO_AT_BRIDGE: "1",
      WEBKIT_DISABLE_COMPOSITING_MODE: "1",
      ...(process.getuid?.() === 0 && { WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS: "1" }),
    },
  );
  return { stop: () => browser.stop() ?? display.stop() };
}

const OPENERS = { chromium: openInChromium, firefox: openInFirefox, webkit: openInWebKit };

/** Runs in the page: fetches each job, and posts its outcome with the request for the next. */
async function runJobs() {
  window.addFrame = (src, sandbox) =>
    document.body.appendChild(Object.assign(document.createElement("iframe"), sandbox && { sandbox }, { src }));
  // Resolves to what the page in a new frame posts as {report}, or to null if it loads and stays silent.
  window.reportFrom = (src, silenceMs = 15_000, sandbox = undefined) =>
    new Promise((resolve) => {
      const frame = addFrame(src, sandbox);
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
    } else if (request.url === "/jobs.js") {
      response.writeHead(200, { "content-type": "text/javascript" }).end(`(${runJobs})()`);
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
    /** Runs a classic script in the page. */
    run: (script) =>
      evaluate((text) => void document.head.append(Object.assign(document.createElement("script"), { text })), script),
    reportFrom: (...args) => evaluate((...given) => reportFrom(...given), ...args),
    /**
     * `tls` is a Caddy from `startTlsCaddy`, whose names the browser is to find.
     * A page at another `url` must load /jobs.js, and have that, /next and /job/* lead here.
     */
    async open(name, tls, url = origin) {
      browser = await OPENERS[name](url, tls);
    },
    close: () => browser?.stop(),
  };
}
