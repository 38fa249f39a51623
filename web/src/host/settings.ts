// Checks a remote's options, and refuses those that are unsafe or cannot be honoured.

import { RemoteComponentError } from "../protocol/errors.ts";
import { MAX_HTML_LENGTH } from "../protocol/messages.ts";
import { withoutNonce } from "../protocol/nonce.ts";
import { HtmlStream } from "./html-stream.ts";
import { quote, type Reach, readList, readOrigin, readReach, SELF } from "./network.ts";
import type { Options } from "./options.ts";
import { readShim, type Shim } from "./shim-address.ts";

export type Source = { url: URL; html?: undefined } | { url?: undefined; html: string | HtmlStream };

export type Settings = Source & {
  /** What these came from. An overlay starts from its owner's. */
  options: Options;
  sandbox: string[];
  allow: string;
  /** Undefined leaves a URL to its server's policy. */
  reach: Reach | undefined;
  shim: Shim | undefined;
  /** "same-origin", "any" and origins. */
  overlayOrigins: string[];
  lazy: boolean;
  timeoutMs: number;
};

export const KEEP_ORIGIN = "allow-same-origin";

const DEFAULT_SANDBOX = "allow-scripts allow-same-origin allow-forms allow-popups allow-popups-to-escape-sandbox";
const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_TIMEOUT_MS = 600_000;

/** Throws a RemoteComponentError. `html` wins over `src`. */
export function readSettings(options: Options, base: string): Settings {
  const source =
    options.html === undefined ? { url: readUrl(options.src ?? "", base) } : { html: readHtml(options.html) };
  const resources = String(options.resources ?? "");
  // As on a server, the default is closed. A URL has its server's policy, unless the host has something to add.
  const network = options.network ?? (source.url && !resources.trim() ? undefined : SELF);
  const reach = network === undefined ? undefined : readReach(String(network), resources);
  const isolated = readChoice("isolation", options.isolation, ["none", "scf"]) === "scf";
  if (options.publisherKey !== undefined && !(isolated && source.url)) {
    throw new RemoteComponentError("security", 'Only the shim checks a publisher-key; set isolation="scf" and src.');
  }
  const sandbox = withoutEscapes(readSandbox(options.sandbox ?? DEFAULT_SANDBOX), reach)
    // A srcdoc would have the host's origin.
    .filter((token) => token !== KEEP_ORIGIN || isolated || source.url !== undefined);
  const keepsOrigin = sandbox.includes(KEEP_ORIGIN);
  if (isolated && !keepsOrigin) {
    throw new RemoteComponentError("load", `isolation="scf" gives the page an origin; add ${KEEP_ORIGIN} to sandbox.`);
  }
  if (!isolated && keepsOrigin && source.url?.origin === window.origin && !options.dangerouslyAllowSameOrigin) {
    throw new RemoteComponentError(
      "security",
      `${source.url.href} is on this page's origin, where it could lift its own sandbox. ` +
        `Serve it from another origin, or set a sandbox without ${KEEP_ORIGIN}.`,
    );
  }
  return {
    ...source,
    options,
    sandbox,
    allow: options.allow ?? "",
    reach,
    shim: isolated ? readShim(options, source.url) : undefined,
    overlayOrigins: readList("overlayOrigins", String(options.overlayOrigins ?? "same-origin")).map((entry) =>
      entry === "same-origin" || entry === "any" ? entry : readOrigin("overlayOrigins", entry),
    ),
    lazy: readChoice("loading", options.loading, ["eager", "lazy"]) === "lazy",
    timeoutMs: readTimeout(String(options.timeout ?? DEFAULT_TIMEOUT_MS)),
  };
}

/** A closed page gets no popups and cannot navigate the host, since no policy limits where those go. */
export function withoutEscapes(sandbox: string[], reach: Reach | undefined): string[] {
  return typeof reach === "object" ? sandbox.filter((token) => !/^allow-(popups|top-navigation)/.test(token)) : sandbox;
}

function readChoice(setting: string, given: string | undefined, choices: string[]): string | undefined {
  if (given === undefined || choices.includes(given)) return given;
  throw new RemoteComponentError(
    "load",
    `${setting} ${quote(String(given))} is not valid; write ${choices.join(" or ")}.`,
  );
}

function readSandbox(text: string): string[] {
  const tokens = text.toLowerCase().trim().split(/\s+/);
  if (tokens.includes("allow-scripts")) return tokens;
  throw new RemoteComponentError("load", "A remote cannot start without scripts; add allow-scripts to sandbox.");
}

function readHtml(html: string | ReadableStream): string | HtmlStream {
  if (typeof html !== "string") return HtmlStream.of(html);
  if (html.length <= MAX_HTML_LENGTH) return html;
  throw new RemoteComponentError("load", `html is over ${MAX_HTML_LENGTH} characters long; serve it and set src.`);
}

function readUrl(src: string, base: string): URL {
  if (!URL.canParse(src, base)) {
    throw new RemoteComponentError("load", `src ${quote(src)} is not a URL; write https://host/path.`);
  }
  const url = new URL(src, base);
  // A javascript:, blob: or about: document would have the host's origin.
  if (url.protocol !== "https:" && url.protocol !== "http:") {
    throw new RemoteComponentError("security", `src ${quote(src)} is refused; use an http or https URL.`);
  }
  return withoutNonce(url);
}

function readTimeout(text: string): number {
  const ms = Number(text);
  if (ms >= 1 && ms <= MAX_TIMEOUT_MS) return ms;
  throw new RemoteComponentError(
    "load",
    `timeout ${quote(text)} is not valid; write milliseconds from 1 to ${MAX_TIMEOUT_MS}.`,
  );
}
