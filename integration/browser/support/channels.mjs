// The ways in which a page can reach another server, and a server that notices each.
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
    popup: () => window.open(url),
    webrtc() {
      window.peer = new RTCPeerConnection({ iceServers: [{ urls: `stun:127.0.0.1:${udpPort}` }] });
      peer.createDataChannel("probe");
      return peer.setLocalDescription();
    },
  };
}

export const CHANNELS = Object.keys(attempts({}));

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

/** `reached` collects the channels that got through; `probeUrl` addresses a probe that aims here. */
export async function startCollector() {
  const reached = new Set();
  const { server, origin } = await serve((request, response) => {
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
    /** Waits until each of `channels` has got through. */
    async allReached(channels = CHANNELS) {
      const missing = () => channels.filter((channel) => !reached.has(channel));
      await until(
        () => `${missing()} to get through`,
        () => missing().length === 0,
      );
    },
    probeUrl: (site, channel) =>
      `${site}?${new URLSearchParams({ channel, url: `${origin}/${channel}`, tcpPort, udpPort })}`,
  };
}
