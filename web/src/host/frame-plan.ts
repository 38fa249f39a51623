// What each isolation mode puts in the frame, and what it expects of the handshake.

import { randomToken, withNonce } from "../protocol/nonce.ts";
import { explainSilence } from "./diagnose.ts";
import { enclose, writeDocument } from "./document.ts";
import { networkPolicy } from "./network.ts";
import { KEEP_ORIGIN, type Settings } from "./settings.ts";
import { contentFor, deliver } from "./shim.ts";
import { type Shim, shimUrl } from "./shim-address.ts";

export interface FramePlan {
  attributes: Record<string, string>;
  /** The origin that the frame's messages must have: "null" when it is opaque. */
  origin: string;
  /** Empty for a document that has no URL to carry one. */
  nonce: string;
  /** For a frame that loads something else first. Returns a test of whether the document is on its way. */
  start?(frame: HTMLIFrameElement, onRefusal: (reason: string) => void): () => boolean;
  explainSilence(): string | Promise<string>;
}

export async function planFrame(settings: Settings, signal: AbortSignal): Promise<FramePlan> {
  if (settings.shim) return planShim(settings, settings.shim, signal);
  if (!settings.url) return planSrcdoc(settings.html, settings);
  const { url, sandbox } = settings;
  const nonce = randomToken();
  return {
    attributes: { ...requiredPolicy(settings, ["'self'"]), src: withNonce(url, nonce).href },
    origin: sandbox.includes(KEEP_ORIGIN) ? url.origin : "null",
    nonce,
    explainSilence: () => explainSilence(url, settings.network !== undefined, signal),
  };
}

/** For a document that the host cannot write a policy into. */
function requiredPolicy({ network }: Settings, own: string[]): { csp?: string } {
  return network ? { csp: networkPolicy(network, own) } : {};
}

function planSrcdoc(html: string, { network = "public", options }: Settings): FramePlan {
  // With the host's URL as its base, a link to "#top" would load the host into the frame.
  const base = /<base\s/i.test(html) ? undefined : "about:srcdoc";
  const page = writeDocument(html, network, base, []);
  return {
    attributes: { srcdoc: options.enclosed ? enclose(page) : page },
    origin: "null",
    nonce: "",
    explainSilence: () =>
      'it inherits this page\'s CSP, which must allow inline scripts. Otherwise set isolation="scf".',
  };
}

async function planShim(settings: Settings, shim: Shim, signal: AbortSignal): Promise<FramePlan> {
  const [address, content] = await Promise.all([shimUrl(shim), contentFor(settings, shim, signal)]);
  const own = ["'self'", settings.url?.origin ?? ""];
  return {
    attributes: { ...(shim.signed && requiredPolicy(settings, own)), src: address.href },
    origin: address.origin,
    nonce: "",
    start: (frame, onRefusal) => deliver(frame, address.origin, { ...content, salt: shim.salt }, onRefusal, signal),
    explainSilence: () =>
      `nothing ran in the shim under ${shim.base.origin}. Check scf.base, this page's frame-src, ` +
      "and that a signed document has the runtime.",
  };
}
