// The `network` and `resources` settings, and the policy that they come to. Test vectors hold all to the server's.

import { RemoteComponentError } from "../protocol/errors.ts";

/** What a closed page may still reach. */
export interface Closed {
  /** The origins that it may connect to, and perhaps `SELF`. */
  network: string[];
  /** The origins, files and folders that it may load from. */
  resources: string[];
}

export type Reach = "public" | Closed;

export const SELF = "'self'";

const MAX_ENTRIES = 200;
const MAX_ENTRY_LENGTH = 1024;
const ORIGIN = /^(https?|wss?):\/\/(\*\.)?([^\s/?#@:*%\\[\]]+)(?::(\*|0*[1-9]\d*))?\/?$/i;
const HOST = /^[a-z\d-]+(\.[a-z\d-]+)*$/;
const RESOURCE = /^(https?:\/\/[^/]*)((?:\/(?:[\w.~!$&'()+=:@-]|%[\da-f]{2})*)*)$/i;
const DOT_SEGMENT = /\/(\.|%2e){1,2}(\/|$)/i;

/** Quotes the start of a setting's value, for an error message. */
export const quote = (text: string): string => JSON.stringify(text.slice(0, 200));

/** Splits a list at blanks and commas. */
export function readList(setting: string, text: string): string[] {
  const entries = text.split(/[\s,]+/).filter(Boolean);
  if (entries.length <= MAX_ENTRIES) return entries;
  throw new RemoteComponentError("load", `${setting} has over ${MAX_ENTRIES} entries; use https://*.example.com.`);
}

/** Accepts an origin as people type it, and nothing that could end a directive or an attribute. */
export function readOrigin(setting: string, text: string): string {
  const [, scheme, wildcard = "", name, port = ""] = ORIGIN.exec(text) ?? [];
  const address = `${scheme}://${name}:${port === "*" ? "" : port}`;
  const url = scheme && text.length <= MAX_ENTRY_LENGTH && URL.canParse(address) && new URL(address);
  if (!url || !HOST.test(url.hostname) || (wildcard && /^[\d.]+$/.test(url.hostname))) {
    throw new RemoteComponentError("load", `${setting}: ${quote(text)} is not an origin; write scheme://host[:port].`);
  }
  return `${url.protocol}//${wildcard}${url.host}${port === "*" ? ":*" : ""}`;
}

function readResource(text: string): string {
  const [, origin, path = ""] = (text.length <= MAX_ENTRY_LENGTH && RESOURCE.exec(text)) || [];
  if (origin && !DOT_SEGMENT.test(path)) return readOrigin("resources", origin) + (path === "/" ? "" : path);
  throw new RemoteComponentError(
    "load",
    `resources: ${quote(text)} is not an origin, file or folder; write an http or https URL with no query and no * ` +
      "in its path, such as https://cdn.example/npm/chart.js@4.5.0/.",
  );
}

export function readReach(networkText: string, resourcesText = ""): Reach {
  const resources = [...new Set(readList("resources", resourcesText).map(readResource))];
  const entries = readList("network", networkText);
  const origins = entries.filter((entry) => !/^'*self'*$/i.test(entry));
  const keyword = entries.join().toLowerCase().replaceAll("'", "");
  if (origins.join().toLowerCase() === "public") return "public";
  if (keyword === "none") return { network: [], resources };
  if (!keyword) throw new RemoteComponentError("load", "network is empty; write public, none or a list of origins.");
  const others = new Set(origins.map((entry) => readOrigin("network", entry)));
  return { network: [...(origins.length < entries.length ? [SELF] : []), ...others], resources };
}

/** `own` are the sources of the page's own files. In a srcdoc, 'self' would be the host. */
export function networkPolicy(reach: Reach, own: string[]): string {
  if (reach === "public") return ["connect-src", ...own, "https: wss: data: blob:"].join(" ");
  const { network, resources } = reach;
  const others = network.filter((origin) => origin !== SELF);
  const self = others.length < network.length ? own : [];
  const sockets = self.filter((source) => source.startsWith("http")).map((origin) => origin.replace("http", "ws"));
  const listed = others.filter((origin) => origin.startsWith("http"));
  const media = listed.length > 0 ? ["img-src", "media-src"] : [];
  return [
    ["default-src", ...own, ...resources, "'unsafe-inline' 'unsafe-eval' data: blob:"],
    ["connect-src", ...self, ...sockets, ...others, "data: blob:"],
    ...media.map((directive) => [directive, ...own, "data: blob:", ...resources, ...listed]),
    ["frame-src"],
    ["form-action", ...self],
    ["object-src"],
  ]
    .map(([directive, ...sources]) => `${directive} ${sources.join(" ") || "'none'"}`)
    .join("; ");
}
