// Writes the documents that the host shows itself.

import { type Network, networkPolicy } from "./network.ts";
import { normalize } from "./normalize.ts";
import type { Settings } from "./settings.ts";

/** The text of rc-runtime.js, which the build puts in. */
declare const RUNTIME_SOURCE: string;

export interface Provenance {
  /** What relative URLs resolve against. */
  base?: string;
  /** Where the page was fetched from, and may load its files from. */
  origin?: string;
  /** The policies that it was served with. */
  policies?: string[];
}

const HEADER_ONLY = /^\s*(frame-ancestors|sandbox|report-uri)\b/i;

const quote = (value: string): string => `"${value.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;
const policyTag = (policy: string): string => `<meta http-equiv="Content-Security-Policy" content=${quote(policy)}>`;

export function writeDocument(html: string, network: Network, { base, origin, policies = [] }: Provenance): string {
  const served = policies.map((policy) => policy.split(";").filter((directive) => !HEADER_ONLY.test(directive)));
  return normalize(
    html,
    policyTag(networkPolicy(network, origin ? [origin] : [])) +
      (network === "public" ? "" : '<meta http-equiv="x-dns-prefetch-control" content="off">') +
      `<script>${RUNTIME_SOURCE}</script>` +
      (base ? `<base href=${quote(base)}>` : "") +
      // Last, since they may forbid both an inline script and a base.
      served.map((directives) => policyTag(directives.join(";").replace(/'self'/gi, origin ?? ""))).join(""),
  );
}

// The page is shown only if the host's policy has let the <base> take effect.
const RELAY = `onmessage = ({ source, data, ports }) => {
  if (source === parent) frames[0].postMessage(data, "*", [...ports]);
  else if (source === frames[0]) parent.postMessage(data, "*");
};
if (document.baseURI === document.querySelector("base").getAttribute("href"))
  document.body.append(document.querySelector("template").content)`;

/**
 * Puts `page` in a frame of a document that relays the handshake. A srcdoc can read its parent's base URL, which
 * would be the host's whole address. And only a parent's frame-src stops it from navigating.
 */
export function enclose(page: string, { network, sandbox, allow }: Settings): string {
  const base = window.origin === "null" ? "about:blank" : `${window.origin}/`;
  return (
    `<!doctype html>${Array.isArray(network) ? policyTag("frame-src 'none'") : ""}<base href=${quote(base)}>` +
    '<meta name="color-scheme" content="light dark"><body><template>' +
    '<iframe title="Content" style="position: fixed; inset: 0; width: 100%; height: 100%; border: 0" ' +
    `sandbox=${quote(sandbox.join(" "))} allow=${quote(allow)} srcdoc=${quote(page)}></iframe>` +
    `</template><script>${RELAY}</script>`
  );
}
