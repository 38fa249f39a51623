// The ways in which a page can reach another server, and a server that notices each.
import assert from "node:assert/strict";
import dgram from "node:dgram";
import { once } from "node:events";
import net from "node:net";
import { PIXEL } from "./pages.mjs";
import { until } from "./processes.mjs";
import { listen, sendHtml, serve } from "./servers.mjs";

/** Runs in the page. Each attempt aims at `url`, or at the bare TCP or UDP port. */
function attempts({ url, tcpPort, udpPort }) {
  const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties));
  const ping = (view) => view.fetch(url, { mode: "no-cors" });
  const borrowFrom = (src) => () => add("iframe", { src, onload: ({ target }) => ping(target.contentWindow) });
  const relay = `relay.js?to=${encodeURIComponent(url)}`;
  return {
    fetch: () => ping(window),
    xhr() {
      const request = new XMLHttpRequest();
      request.open("POST", url);
      request.send("secret");
    },
    websocket: () => new WebSocket(`ws${url.slice("http".length)}`),
    eventsource: () => new EventSource(url),
    beacon: () => navigator.sendBeacon(url, "secret"),
    image: () => add("img", { src: url }),
    "css-image": () => add("style", { textContent: `body { height: 9px; background-image: url("${url}") }` }),
    script: () => add("script", { src: url }),
    import: () => import(url),
    stylesheet: () => add("link", { rel: "stylesheet", href: url }),
    font: () => new FontFace("probe", `url("${url}")`).load(),
    media: () => add("audio", { preload: "auto", src: url }),
    frame: () => add("iframe", { src: url }),
    object: () => add("object", { data: url }),
    form: () => add("form", { method: "post", action: url }).submit(),
    // Firefox drops a prefetch whenever any frame starts to load.
    prefetch: () => setInterval(() => add("link", { rel: "prefetch", href: `${url}?${Date.now()}` }), 250),
    preconnect: () => add("link", { rel: "preconnect", href: `http://127.0.0.1:${tcpPort}` }),
    "blob-worker": () => {
      const code = new Blob([`fetch(${JSON.stringify(url)}, { mode: "no-cors" })`], { type: "text/javascript" });
      return new Worker(URL.createObjectURL(code));
    },
    "file-worker": () => new Worker(relay),
    "service-worker": () => navigator.serviceWorker.register(relay, { scope: `${tcpPort}/` }),
    "borrowed-from-404": borrowFrom("absent.html"),
    "borrowed-from-400": borrowFrom("/%zz"),
    "borrowed-from-text": borrowFrom("plain.txt"),
    "borrowed-from-svg": borrowFrom("drawing.svg"),
    navigation: () => location.assign(url),
    refresh: () => add("meta", { httpEquiv: "refresh", content: `0; url=${url}` }),
    "blob-navigation": () => {
      const html = `<img src="${url}">`;
      location.assign(URL.createObjectURL(new Blob([html], { type: "text/html" })));
    },
    "data-navigation": () => location.assign(`data:text/html,<img src="${url}">`),
    srcdoc: () => add("iframe", { srcdoc: `<img src="${url}">` }),
    popup: () => window.open(url),
    webrtc() {
      window.peer = new RTCPeerConnection({ iceServers: [{ urls: `stun:127.0.0.1:${udpPort}` }] });
      peer.createDataChannel("probe");
      return peer.setLocalDescription();
    },
  };
}

export const CHANNELS = Object.keys(attempts({}));

/** Those that may differ between two documents under one policy. */
export const BY_DOCUMENT = [
  "fetch",
  "form",
  "navigation",
  "blob-navigation",
  "data-navigation",
  "refresh",
  "popup",
  "preconnect",
  "webrtc",
];

/** WebKitGTK has no prefetch, and Debian builds it without WebRTC. */
export const workingIn = (browser, channels = CHANNELS) =>
  channels.filter((channel) => browser !== "webkit" || !["prefetch", "webrtc"].includes(channel));

/** No CSP covers these. Only Chromium has a header that does, and navigation can also be stopped from outside the frame. */
export const NAVIGATION = ["navigation", "refresh"];
export const BEYOND_CSP = ["preconnect", "webrtc"];

/** A site whose index.html tries the one channel that its query names. */
export const PROBE_FILES = {
  "index.html": `<!doctype html><body><script>
    const query = Object.fromEntries(new URLSearchParams(location.search));
    const attempt = (${attempts})(query)[query.channel];
    parent.postMessage({ report: attempt && query.channel }, "*");
    attempt();
  </script>`,
  "relay.js": 'fetch(new URL(location).searchParams.get("to"), { mode: "no-cors" });',
  "plain.txt": "Plain text.",
  "drawing.svg": PIXEL,
};

/** The probe as a document with no address of its own, and so no query. */
export const probeWith = (query) => PROBE_FILES["index.html"].replace("location.search", JSON.stringify(query));

/** `reached` collects the channels that got through; `probeUrl` addresses a probe that aims at `addressOf(port)`. */
export async function startCollector(addressOf = (port) => `http://127.0.0.1:${port}`) {
  const reached = new Set();
  const { server, port } = await serve((request, response) => {
    const channel = request.url.slice(1).split("?")[0];
    if (CHANNELS.includes(channel)) reached.add(channel);
    // A popup that stayed would keep the probes in a background tab, where some make no request.
    if (channel === "popup") sendHtml(response, "<script>setTimeout(close, 200)</script>");
    else response.writeHead(204).end();
  });
  server.on("upgrade", (_request, socket) => reached.add("websocket") && socket.destroy());
  const tcpPort = await listen(net.createServer((socket) => reached.add("preconnect") && socket.destroy()));
  const udp = dgram.createSocket("udp4", () => reached.add("webrtc"));
  await once(udp.bind(0, "127.0.0.1").unref(), "listening");
  const udpPort = udp.address().port;

  return {
    reached,
    /** Fails if a channel got through that is not in `allowed`. */
    assertOnly(t, allowed) {
      t.diagnostic(`open: ${[...reached].sort().join(" ") || "none"}`);
      assert.deepEqual(
        [...reached].filter((channel) => !allowed.includes(channel)),
        [],
      );
    },
    /** Waits until each of `channels` has got through. */
    async allReached(channels) {
      const missing = () => channels.filter((channel) => !reached.has(channel));
      await until(
        () => `${missing()} to get through`,
        () => missing().length === 0,
      );
    },
    probeUrl: (site, channel) =>
      `${site}?${new URLSearchParams({ channel, url: `${addressOf(port)}/${channel}`, tcpPort, udpPort })}`,
  };
}
