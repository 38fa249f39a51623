// What each isolation mode puts in the frame, and what it expects of the handshake.

import { RemoteComponentError } from "../protocol/errors.ts";
import { randomToken, withNonce } from "../protocol/nonce.ts";
import { askServer, type Confinement, staysWithin, UNCONFINED } from "./confinement.ts";
import { explainSilence } from "./diagnose.ts";
import { startingDocument, writeDocument } from "./document.ts";
import type { Enclosed, Enclosure } from "./enclosure.ts";
import type { HtmlStream } from "./html-stream.ts";
import { networkPolicy, SELF } from "./network.ts";
import { KEEP_ORIGIN, type Settings, withoutEscapes } from "./settings.ts";
import { deliver } from "./shim.ts";
import { type Shim, shimUrl } from "./shim-address.ts";
import { contentFor } from "./shim-content.ts";

export interface FramePlan extends Enclosed {
  /** The origin that the frame's messages must have: "null" when it is opaque. */
  origin: string;
  /** Empty for a document that has no URL to carry one. */
  nonce: string;
  /** For a frame that loads something else first. Returns a test of whether the document is on its way. */
  start?(enclosure: Enclosure, onRefusal: (reason: string) => void): (() => boolean) | undefined;
  confinement(): Promise<Confinement>;
  explainSilence(): string | Promise<string>;
  /** What to do about a page that tried to leave `destinations`. */
  blockedMoveAdvice: string;
}

/** Throws a RemoteComponentError whose message follows the remote's name. */
export async function planFrame(settings: Settings, signal: AbortSignal): Promise<FramePlan> {
  const { shim, url, html, reach } = settings;
  const plan = await (shim
    ? planShim(settings, shim, signal)
    : url
      ? planUrl(url, settings, signal)
      : planSrcdoc(html, settings));
  if (typeof html !== "object") return plan;
  return {
    ...plan,
    start(enclosure, onRefusal) {
      html.feed(enclosure, writeDocument("", reach, shim ? {} : { base: "about:srcdoc" }), signal);
      return plan.start?.(enclosure, onRefusal);
    },
  };
}

async function planUrl(url: URL, settings: Settings, signal: AbortSignal): Promise<FramePlan> {
  const nonce = randomToken();
  const confinement = (): Promise<Confinement> => askServer(url);
  // Most loads do not wait to hear the server's policy, so the page has to stay unless the host asks for more.
  const mayLeave = settings.reach === "public" && (await confinement()).reach === "public";
  return {
    attributes: { ...(await requirePolicy(settings, [SELF], confinement)), src: withNonce(url, nonce).href },
    destinations: mayLeave ? undefined : [url.origin],
    origin: settings.sandbox.includes(KEEP_ORIGIN) ? url.origin : "null",
    nonce,
    confinement,
    explainSilence: () => explainSilence(url, settings.reach !== undefined, signal),
    blockedMoveAdvice: "If its address redirects, point src at the final one.",
  };
}

/** For a document that the host cannot write a policy into. Where the browser cannot either, its server must have. */
async function requirePolicy(
  { reach }: Settings,
  own: string[],
  confinement: FramePlan["confinement"],
): Promise<{ csp?: string }> {
  if (!reach) return {};
  if (reach === "public" || "csp" in HTMLIFrameElement.prototype || staysWithin(await confinement(), reach)) {
    return { csp: networkPolicy(reach, own) };
  }
  throw new RemoteComponentError(
    "unsupported",
    "is not shown: this browser cannot apply network to it, and its server shows no policy as narrow. " +
      "Set network and resources there too, or for a signed document only on the shim.",
  );
}

function planSrcdoc(html: string | HtmlStream, settings: Settings): FramePlan {
  // With the host's origin as its base, a script that goes to "#top" would load the host into the frame.
  const base = typeof html === "string" && /<base\s/i.test(html) ? undefined : "about:srcdoc";
  return {
    attributes: { srcdoc: startingDocument(html, settings.reach, { base }) },
    // A srcdoc inherits this policy, which would also forbid a public page its own frames.
    destinations: settings.reach === "public" ? undefined : [],
    origin: "null",
    nonce: "",
    confinement: async () => UNCONFINED,
    explainSilence: () =>
      `it inherits this page's CSP, which must allow inline scripts. Otherwise set isolation="scf".`,
    blockedMoveAdvice: "A script or a form cannot load a page in place of html. Use a link, or location.hash.",
  };
}

async function planShim(settings: Settings, shim: Shim, signal: AbortSignal): Promise<FramePlan> {
  const [address, [content, served]] = await Promise.all([shimUrl(shim), contentFor(settings, shim, signal)]);
  const confinement = async (): Promise<Confinement> => served;
  address.hash = settings.url?.hash ?? "";
  const required = shim.signed && (await requirePolicy(settings, [SELF, settings.url?.origin ?? ""], confinement));
  return {
    attributes: { ...required, sandbox: withoutEscapes(settings.sandbox, served.reach).join(" "), src: address.href },
    destinations: [address.origin],
    origin: address.origin,
    nonce: "",
    start: (enclosure, onRefusal) =>
      deliver(enclosure, address.origin, { ...content, salt: shim.salt }, onRefusal, signal),
    confinement,
    explainSilence: () =>
      `nothing ran in the shim under ${shim.base.origin}. Check scf.base, this page's frame-src, ` +
      "and that a signed document has the runtime.",
    blockedMoveAdvice: "A script or a form cannot load a page in a Safe Content Frame. Use a link, or location.hash.",
  };
}
