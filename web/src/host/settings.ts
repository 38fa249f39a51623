// Reads an element's settings, and refuses those that are unsafe or cannot be honoured.

import { RemoteComponentError } from "../protocol/errors.ts";
import { withoutNonce } from "../protocol/nonce.ts";

export interface Settings {
  url: URL;
  sandbox: string;
  allow: string;
  /** The origin that the frame's messages must have: "null" when it is opaque. */
  origin: string;
  timeoutMs: number;
}

const DEFAULT_SANDBOX = "allow-scripts allow-same-origin allow-forms allow-popups allow-popups-to-escape-sandbox";
const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_TIMEOUT_MS = 600_000;

export const ALLOW_SAME_ORIGIN = "dangerously-allow-same-origin";

/**
 * Settings of other Remote Components hosts that confine a remote, as attributes by property name.
 * Ignoring one would run the remote with less protection than its host asked for.
 */
export const UNSUPPORTED: Record<string, string> = {
  isolation: "isolation",
  network: "network",
  html: "html",
  scf: "scf",
  instanceId: "instance-id",
  publisherKey: "publisher-key",
};

/** Returns undefined if there is nothing to show. Throws a RemoteComponentError. */
export function readSettings(element: Element): Settings | undefined {
  const unsupported = Object.values(UNSUPPORTED).find((name) => element.hasAttribute(name));
  if (unsupported) {
    throw new RemoteComponentError(
      "unsupported",
      `This version of <remote-component> does not support "${unsupported}", so nothing was loaded. ` +
        "Remove it, and confine the page with the sandbox attribute and its server's policy.",
    );
  }
  const src = element.getAttribute("src")?.trim();
  if (!src) return undefined;

  const url = readUrl(src, element.baseURI);
  const tokens = (element.getAttribute("sandbox") ?? DEFAULT_SANDBOX).toLowerCase().trim().split(/\s+/);
  if (!tokens.includes("allow-scripts")) {
    throw new RemoteComponentError("load", "A remote cannot start without scripts; add allow-scripts to sandbox.");
  }
  const keepsOrigin = tokens.includes("allow-same-origin");
  if (keepsOrigin && url.origin === window.origin && !allowsSameOrigin(element)) {
    throw new RemoteComponentError(
      "security",
      `${url.href} is on this page's origin, where it could lift its own sandbox. ` +
        "Serve it from another origin, or set a sandbox without allow-same-origin.",
    );
  }
  return {
    url,
    sandbox: tokens.join(" "),
    allow: element.getAttribute("allow") ?? "",
    origin: keepsOrigin ? url.origin : "null",
    timeoutMs: readTimeout(element.getAttribute("timeout")),
  };
}

/** Frameworks write a false value as the text "false", which must not switch a guard off. */
export function allowsSameOrigin(element: Element): boolean {
  const value = element.getAttribute(ALLOW_SAME_ORIGIN);
  return value === "" || value === "true" || value === ALLOW_SAME_ORIGIN;
}

function readUrl(src: string, base: string): URL {
  const quoted = JSON.stringify(src.slice(0, 200));
  if (!URL.canParse(src, base)) {
    throw new RemoteComponentError("load", `src ${quoted} is not a URL; write https://host/path.`);
  }
  const url = new URL(src, base);
  // A javascript:, blob: or about: document would have the host's origin.
  if (url.protocol !== "https:" && url.protocol !== "http:") {
    throw new RemoteComponentError("security", `src ${quoted} is refused; use an http or https URL.`);
  }
  return withoutNonce(url);
}

function readTimeout(text: string | null): number {
  const ms = Number(text ?? DEFAULT_TIMEOUT_MS);
  if (ms >= 1 && ms <= MAX_TIMEOUT_MS) return ms;
  throw new RemoteComponentError(
    "load",
    `timeout ${JSON.stringify(text?.slice(0, 200))} is not valid; write milliseconds from 1 to ${MAX_TIMEOUT_MS}.`,
  );
}
