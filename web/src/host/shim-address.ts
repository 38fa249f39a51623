// Where a Safe Content Frame lives: the salt says who shares an origin.

import { RemoteComponentError } from "../protocol/errors.ts";
import { randomToken } from "../protocol/nonce.ts";
import { shimHash } from "../sandbox/shim-hash.ts";
import { readOrigin } from "./network.ts";
import type { Options } from "./options.ts";

export interface Shim {
  base: URL;
  salt: string;
  signed: boolean;
}

const PRODUCT = "remote-components";
/** What the stock client puts after the hash. */
const LABEL_SUFFIX = "-h184756";
const MAX_INSTANCE_ID_LENGTH = 256;
const ED25519_KEY = /^[A-Za-z\d+/]{43}=$/;

/** `url` is undefined for an `html` document. */
export function readShim({ scf = {}, instanceId = "", publisherKey }: Options, url: URL | undefined): Shim {
  const refusal = (message: string): Error => new RemoteComponentError("load", message);
  const base = readBase(scf.base);
  const { salt = "publisher" } = scf;
  if (salt !== "publisher" && salt !== "instance") throw refusal('scf.salt must be "publisher" or "instance".');
  if (instanceId.length > MAX_INSTANCE_ID_LENGTH)
    throw refusal(`Shorten instance-id to ${MAX_INSTANCE_ID_LENGTH} characters.`);
  // Documents with no publisher have nothing in common unless the host says so.
  if (!url) return { base, salt: `rc:v2:html|${instanceId || randomToken()}`, signed: false };
  if (salt === "instance" && !instanceId) throw refusal('scf.salt is "instance", so set instance-id.');

  if (publisherKey === undefined) {
    // No origin holds a bar, so no id can make one publisher's salt another's.
    return { base, salt: `rc:v2:${url.origin}${salt === "instance" ? `|${instanceId}` : ""}`, signed: false };
  }
  if (!ED25519_KEY.test(publisherKey))
    throw refusal("publisher-key must be the base64 that `caddy widgets keygen` prints.");
  return { base, salt: `signed:${publisherKey}:${instanceId}`, signed: true };
}

function readBase(text: string | undefined): URL {
  if (!text) {
    throw new RemoteComponentError(
      "load",
      'isolation="scf" needs a shim; configure({scf: {base: "https://usercontent.example"}}).',
    );
  }
  const origin = readOrigin("scf.base", String(text));
  if (/^https:[^*]+$|^http:\/\/([^*]+\.)?localhost(:\d+)?$/.test(origin)) return new URL(origin);
  throw new RemoteComponentError(
    "security",
    `scf.base ${origin} is refused; use one https domain, or http on localhost.`,
  );
}

export async function shimUrl({ base, salt }: Shim): Promise<URL> {
  if (!isSecureContext) throw new RemoteComponentError("load", "needs a host on https or localhost for its shim.");
  const hash = await shimHash(PRODUCT, new TextEncoder().encode(salt).buffer, window.origin);
  const query = new URLSearchParams({ origin: window.origin });
  return new URL(`${base.protocol}//${hash}${LABEL_SUFFIX}.${base.host}/${PRODUCT}/shim.html?${query}`);
}
