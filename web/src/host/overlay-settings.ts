// Decides whether an overlay's content may be shown, and confines it no less than its owner.

import { covers } from "../common/origins.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import type { OpenParams } from "../protocol/overlay-messages.ts";
import type { Confinement } from "./confinement.ts";
import type { Options } from "./options.ts";
import { readSettings, type Settings } from "./settings.ts";

export const refusal = (message: string): Error => new RemoteComponentError("overlay", message);

export function overlaySettings(
  owner: Settings,
  { reach, packageFolders }: Confinement,
  { src, html }: OpenParams["content"],
): Settings {
  if (owner.overlayOrigins.length === 0)
    throw refusal("This host has turned overlays off; draw it inside the component.");
  if ((src === undefined) === (html === undefined)) throw refusal("Give an overlay either src or html.");
  const content = src === undefined ? ofHtml(owner, html, reach) : ofUrl(owner, src, packageFolders);
  try {
    return readSettings({ ...owner.options, allow: "", loading: "eager", ...content }, "about:blank");
  } catch (error) {
    throw refusal((error as Error).message);
  }
}

/** No policy that the host can write stops preconnect and WebRTC, so the owner must be known to have them itself. */
function ofHtml({ url, shim }: Settings, html: string | undefined, reach: Confinement["reach"]): Options {
  if (reach !== "public") {
    const why = reach ? "would escape this page's network policy" : "needs the host to read this page's policy";
    throw refusal(`An html overlay ${why}; serve it beside the page, and give src.`);
  }
  // Even a public page may be limited in what it loads.
  return {
    html,
    instanceId: undefined,
    publisherKey: undefined,
    ...(url && !shim && { network: "none", resources: undefined }),
  };
}

function ofUrl(owner: Settings, src: string, packageFolders: string[] | undefined): Options {
  if (!/^https?:\/\//i.test(src) || !URL.canParse(src))
    throw refusal("An overlay's src must be an absolute http or https URL.");
  const { origin, href } = new URL(src);
  const isOwn = origin === owner.url?.origin;
  if (packageFolders?.every((folder) => !href.startsWith(folder)))
    throw refusal(`This page's overlays must be files in ${packageFolders[0]}.`);
  if (!mayLoadForPage(owner, origin)) {
    throw refusal(`This host shows no overlays from ${origin}; it would have to list that in overlayOrigins.`);
  }
  return { src, html: undefined, ...(!isOwn && { publisherKey: undefined, dangerouslyAllowSameOrigin: false }) };
}

/** Whether the host loads an address on `origin` for a page. The page chooses the address, so that can carry its data. */
export function mayLoadForPage({ overlayOrigins, url }: Settings, origin: string): boolean {
  return overlayOrigins.some(
    (entry) => entry === "any" || (entry === "same-origin" ? origin === url?.origin : covers(entry, origin)),
  );
}

/** The name that an overlay is shown under. A remote cannot choose it. */
export function publisherOf(content: Settings, owner: Settings, ownersPublisher: string | undefined): string {
  const requester = ownersPublisher ?? owner.url?.host ?? "embedded content";
  return content.url && content.url.origin !== owner.url?.origin
    ? `${content.url.host}, opened by ${requester}`
    : requester;
}
