// Writes the documents that the host shows itself.

import { type Network, networkPolicy } from "./network.ts";
import { normalize } from "./normalize.ts";

/** The text of rc-runtime.js, which the build puts in. */
declare const RUNTIME_SOURCE: string;

const quote = (value: string): string => `"${value.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;

/** `base` is what relative URLs resolve against, and `own` is where the page may load its files from. */
export function writeDocument(html: string, network: Network, base: string | undefined, own: string[]): string {
  return normalize(
    html,
    `<meta http-equiv="Content-Security-Policy" content=${quote(networkPolicy(network, own))}>` +
      (network === "public" ? "" : '<meta http-equiv="x-dns-prefetch-control" content="off">') +
      `<script>${RUNTIME_SOURCE}</script>` +
      (base ? `<base href=${quote(base)}>` : ""),
  );
}

const RELAY = `onmessage = ({ source, data, ports }) => {
  if (source === parent) frames[0].postMessage(data, "*", [...ports]);
  else if (source === frames[0]) parent.postMessage(data, "*");
}`;

/** Puts `page` in a frame of a document that relays the handshake. Only a parent's frame-src stops a navigation. */
export function enclose(page: string): string {
  return (
    `<!doctype html><meta http-equiv="Content-Security-Policy" content="frame-src 'none'">` +
    `<meta name="color-scheme" content="light dark"><script>${RELAY}</script>` +
    `<iframe title="Content" style="position: fixed; inset: 0; width: 100%; height: 100%; border: 0" srcdoc=${quote(page)}></iframe>`
  );
}
