// Shows a document through a Safe Content Frame shim.

import { RemoteComponentError } from "../protocol/errors.ts";
import { isObject } from "../rpc/shape.ts";
import { explainFailedFetch, get, readAtMost } from "./diagnose.ts";
import { writeDocument } from "./document.ts";
import type { Settings } from "./settings.ts";
import type { Shim } from "./shim-address.ts";

const MAX_DOCUMENT_BYTES = 16 << 20;
const SIGNED_TYPE = "application/vnd.scf-signed+json";

export interface Content {
  body: ArrayBuffer;
  mimeType: string;
}

/** Throws a RemoteComponentError whose message follows the remote's name. */
export async function contentFor(settings: Settings, { signed }: Shim, signal: AbortSignal): Promise<Content> {
  const { network = "public" } = settings;
  const asContent = (html: string): Content => ({
    body: new TextEncoder().encode(html).buffer,
    mimeType: "text/html; charset=utf-8",
  });
  if (!settings.url) return asContent(writeDocument(settings.html, network, undefined, []));

  const { url } = settings;
  const response = await download(url, signal);
  const body = await readAtMost(response, MAX_DOCUMENT_BYTES + 1);
  if (!body) throw new RemoteComponentError("load", "did not arrive whole. Check its server.");
  if (body.byteLength > MAX_DOCUMENT_BYTES)
    throw new RemoteComponentError("load", "is over 16 MiB. Move its assets into files.");
  if (signed) return { body, mimeType: SIGNED_TYPE };
  return asContent(writeDocument(decodePage(response, body), network, response.url, [url.origin]));
}

async function download(url: URL, signal: AbortSignal): Promise<Response> {
  const response = await get(url, "cors", signal);
  if (!response?.ok) {
    throw new RemoteComponentError("load", `could not be fetched: ${await explainFailedFetch(url, response, signal)}`);
  }
  // What the publisher merely links to must not run with the publisher's storage.
  const { origin } = new URL(response.url);
  if (origin !== url.origin) {
    throw new RemoteComponentError("security", `redirects to ${origin}. Point src at the final address.`);
  }
  return response;
}

function decodePage({ headers }: Response, body: ArrayBuffer): string {
  const type = headers.get("content-type") ?? "";
  if (!/^text\/html\s*(;|$)/i.test(type)) {
    throw new RemoteComponentError(
      "load",
      "is not served as text/html. If it is a signed document, set publisher-key.",
    );
  }
  try {
    return new TextDecoder(/charset="?([^\s";]+)/i.exec(type)?.[1]).decode(body);
  } catch {
    throw new RemoteComponentError("load", "is in an encoding that this browser does not know. Serve it as UTF-8.");
  }
}

/**
 * Hands `message` to the shim once `frame` has loaded it, and passes on the shim's reason if it refuses.
 * The function that it returns says whether the shim is up, with the document still to come.
 */
export function deliver(
  frame: HTMLIFrameElement,
  origin: string,
  message: Content & { salt: string },
  onRefusal: (reason: string) => void,
  lifetime: AbortSignal,
): () => boolean {
  let shimIsUp = false;
  let loads = 0;
  const { port1, port2 } = new MessageChannel();
  // Once the document runs, it could speak in the shim's name.
  const answered = new AbortController();
  const { signal } = answered;
  const hear = (data: unknown): void => {
    if (isObject(data) && data.type === "ready") shimIsUp = true;
    if (isObject(data) && data.type === "error") onRefusal(String(data.message).slice(0, 500));
  };
  const send = (): void => {
    const salt = new TextEncoder().encode(message.salt).buffer;
    frame.contentWindow?.postMessage({ ...message, salt, unsafeDocumentWrite: false }, origin, [port2]);
  };

  lifetime.addEventListener("abort", () => answered.abort(), { signal });
  signal.addEventListener("abort", () => port1.close());
  addEventListener(
    "message",
    (event) => event.source === frame.contentWindow && event.origin === origin && hear(event.data),
    { signal },
  );
  frame.addEventListener("load", () => loads++ === 0 && send(), { signal: lifetime });
  port1.onmessage = ({ data }) => {
    answered.abort();
    hear(data);
  };
  return () => shimIsUp && loads === 1;
}
