// Writes the documents that the host shows itself.

import type { HtmlStream } from "./html-stream.ts";
import { networkPolicy, type Reach } from "./network.ts";
import { normalize } from "./normalize.ts";

/** The texts of rc-runtime.js and stream-loader.js, which the build puts in. */
declare const RUNTIME_SOURCE: string;
declare const STREAM_LOADER_SOURCE: string;

export interface Provenance {
  /** What relative URLs resolve against. */
  base?: string;
  /** Where the page was fetched from, and may load its files from. */
  origin?: string;
  /** The policies that it was served with. */
  policies?: string[];
  /** What its server says that it loads, written as a Link header is. */
  preloads?: string;
}

const HEADER_ONLY = /^\s*(frame-ancestors|sandbox|report-uri)\b/i;
const PRELOAD = /<([^<>]+)>;rel=(modulepreload|preload);?(?:as=(script|style))?;?(crossorigin)?/g;

const quoteAttribute = (value: string): string => `"${value.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;
const policyTag = (policy: string): string =>
  `<meta http-equiv="Content-Security-Policy" content=${quoteAttribute(policy)}>`;

const preloadTags = (links: string): string =>
  [...links.matchAll(PRELOAD)]
    .map(
      ([, href = "", rel, as = "script", cors = ""]) =>
        `<link rel=${rel} as=${as} href=${quoteAttribute(href)} ${cors}>`,
    )
    .join("");

/** `script` runs first in the page. */
export function writeDocument(
  html: string,
  reach: Reach | undefined,
  { base, origin, policies = [], preloads = "" }: Provenance,
  script = RUNTIME_SOURCE,
): string {
  const served = policies.map((policy) => policy.split(";").filter((directive) => !HEADER_ONLY.test(directive)));
  const self = origin ? `${origin} ${origin.replace("http", "ws")}` : "";
  return normalize(
    html,
    (reach ? policyTag(networkPolicy(reach, origin ? [origin] : [])) : "") +
      (reach === "public" ? "" : '<meta http-equiv="x-dns-prefetch-control" content="off">') +
      `<script>${script}</script>` +
      (base ? `<base href=${quoteAttribute(base)}>` : "") +
      // After the script and the base, since they may forbid both.
      served.map((directives) => policyTag(directives.join(";").replace(/'self'/gi, self))).join("") +
      preloadTags(preloads),
  );
}

/** The document that the frame of an `html` starts with. */
export function startingDocument(html: string | HtmlStream, reach: Reach | undefined, provenance: Provenance): string {
  return typeof html === "string"
    ? writeDocument(html, reach, provenance)
    : writeDocument("", reach, {}, STREAM_LOADER_SOURCE);
}
