// A document as a host hands it to the shim.

export interface Content {
  body: ArrayBuffer;
  mimeType: string;
}

export const ENVELOPE_TYPE = "application/vnd.scf-signed+json";

export const essence = (mimeType: string): string => mimeType.replace(/;.*/, "").trim().toLowerCase();

/** Throws if the browser does not know the charset. */
export function textOf({ body, mimeType }: Content): string {
  return new TextDecoder(/;\s*charset="?([^\s";]+)/i.exec(mimeType)?.[1]).decode(body);
}
