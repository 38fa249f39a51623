// The `network` setting, and the policy that it comes to. Test vectors hold both to the server's.

import { RemoteComponentError } from "../protocol/errors.ts";

/** The origins that a remote may reach; none if the list is empty. */
export type Network = "public" | string[];

const MAX_ORIGINS = 200;
const ORIGIN = /^(https?|wss?):\/\/(\*\.)?([^\s/?#@:*%\\[\]]+)(?::(\*|0*[1-9]\d*))?\/?$/i;
const HOST = /^[a-z\d-]+(\.[a-z\d-]+)*$/;

/** Splits a list at blanks and commas. */
export function readList(setting: string, text: string): string[] {
  const entries = text.split(/[\s,]+/).filter(Boolean);
  if (entries.length <= MAX_ORIGINS) return entries;
  throw new RemoteComponentError("load", `${setting} has over ${MAX_ORIGINS} entries; use https://*.example.com.`);
}

/** Accepts an origin as people type it, and nothing that could end a directive or an attribute. */
export function readOrigin(setting: string, text: string): string {
  const [, scheme, wildcard = "", name, port = ""] = ORIGIN.exec(text) ?? [];
  const address = `${scheme}://${name}:${port === "*" ? "" : port}`;
  const url = scheme && text.length <= 1024 && URL.canParse(address) && new URL(address);
  if (!url || !HOST.test(url.hostname) || (wildcard && /^[\d.]+$/.test(url.hostname))) {
    const quoted = JSON.stringify(text.slice(0, 200));
    throw new RemoteComponentError("load", `${setting}: ${quoted} is not an origin; write scheme://host[:port].`);
  }
  return `${url.protocol}//${wildcard}${url.host}${port === "*" ? ":*" : ""}`;
}

export function readNetwork(text: string): Network {
  const entries = readList("network", text);
  const keyword = entries.join().toLowerCase();
  if (keyword === "public") return keyword;
  if (keyword === "none") return [];
  if (!keyword) throw new RemoteComponentError("load", "network is empty; write public, none or a list of origins.");
  return [...new Set(entries.map((entry) => readOrigin("network", entry)))];
}

/** `own` are the sources of the page's own files. In a srcdoc, 'self' would be the host. */
export function networkPolicy(network: Network, own: string[]): string {
  if (network === "public") return "connect-src https: wss:";
  const listed = network.filter((origin) => origin.startsWith("http"));
  const media = listed.length > 0 ? ["img-src", "media-src"] : [];
  return [
    ["default-src", ...own, "'unsafe-inline' 'unsafe-eval' data: blob:"],
    ["connect-src", network.join(" ") || "'none'"],
    ...media.map((directive) => [directive, ...own, "data: blob:", ...listed]),
    ...["frame-src", "form-action", "object-src"].map((directive) => [directive, "'none'"]),
  ]
    .map((words) => words.join(" "))
    .join("; ");
}
