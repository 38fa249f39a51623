// An origin whose salt names a key shows only what that key signed.

import { decode } from "../common/base64.ts";
import { object, type Shape, string } from "../rpc/shape.ts";
import { type Content, ENVELOPE_TYPE, essence } from "./content.ts";
import { sha256 } from "./shim-hash.ts";

/** A Blob drops a type with any other character, and the browser would then guess one. */
export const mediaType: Shape<string> = (value): value is string => string(value) && /^[ -~]{1,255}$/.test(value);

const envelope = object({ mimeType: mediaType, body: string, signature: string });

function parseEnvelope(json: ArrayBuffer): Content & { signature: BufferSource } {
  try {
    const parsed: unknown = JSON.parse(new TextDecoder().decode(json));
    if (envelope(parsed)) {
      return { mimeType: parsed.mimeType, body: decode(parsed.body).buffer, signature: decode(parsed.signature) };
    }
  } catch {
    // Bad JSON and bad base64 have the same remedy as a missing field.
  }
  throw new Error("The envelope is malformed. Send the file that `caddy widgets sign-document` wrote.");
}

async function importKey(salt: string): Promise<CryptoKey> {
  const key = /^signed:([A-Za-z0-9+/]{43}=):/.exec(salt)?.[1];
  if (!key) throw new Error("A salt that starts with signed: must be signed:<base64 Ed25519 key>:<instance>.");
  return crypto.subtle.importKey("raw", decode(key), "Ed25519", false, ["verify"]).catch((error: unknown) => {
    throw new Error(`This browser cannot check signatures by that Ed25519 key: ${error}`);
  });
}

/** Returns what may be shown on the origin of `salt`, or throws. */
export async function verifyContent(salt: ArrayBuffer, sent: Content): Promise<Content> {
  const saltText = new TextDecoder().decode(salt);
  const isEnvelope = essence(sent.mimeType) === ENVELOPE_TYPE;
  if (!saltText.startsWith("signed:")) {
    if (isEnvelope) throw new Error("A signed document needs the salt signed:<base64 Ed25519 key>:<instance>.");
    return sent;
  }
  if (!isEnvelope) throw new Error(`This origin shows only signed documents. Send one as ${ENVELOPE_TYPE}.`);
  const key = await importKey(saltText);
  const { mimeType, body, signature } = parseEnvelope(sent.body);
  const statement = new TextEncoder().encode(`scf-signed-document-v1\0${mimeType}\0${await sha256(body)}`);
  if (!(await crypto.subtle.verify("Ed25519", key, signature, statement))) {
    throw new Error("The signature is wrong: the document was altered, or signed by another key than the salt's.");
  }
  return { mimeType, body };
}
