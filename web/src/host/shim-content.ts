// Fetches or writes the document for a Safe Content Frame.

import { RemoteComponentError } from "../protocol/errors.ts";
import { type Content, ENVELOPE_TYPE, essence, textOf } from "../sandbox/content.ts";
import { type Confinement, confinementOf, policiesOf, UNCONFINED } from "./confinement.ts";
import { explainFailedFetch } from "./diagnose.ts";
import { type Provenance, startingDocument } from "./document.ts";
import type { HtmlStream } from "./html-stream.ts";
import { get, readAtMost } from "./request.ts";
import type { Settings } from "./settings.ts";
import type { Shim } from "./shim-address.ts";

const MAX_DOCUMENT_BYTES = 16 << 20;
/** The host writes the runtime into the page. The server's would cost a round trip, and a closed shim blocks it. */
const RUNTIME_TAG = /<script src="[^"<>]*\/rc-runtime\.js(?:\?[^"<>]*)?"(?: nonce="[^"<>]*")?><\/script>/;

/** Also returns what the page's server forbids it, which the document has been held to. */
export async function contentFor(
  settings: Settings,
  { signed }: Shim,
  signal: AbortSignal,
): Promise<[Content, Confinement]> {
  const written = (html: string | HtmlStream, provenance: Provenance): Content => ({
    body: new TextEncoder().encode(startingDocument(html, settings.reach, provenance)).buffer,
    mimeType: "text/html; charset=utf-8",
  });
  if (!settings.url) return [written(settings.html, {}), UNCONFINED];

  const { url } = settings;
  const response = await download(url, signal);
  const { reach = "public", packageFolders } = confinementOf(response);
  if (packageFolders) {
    const what = 'is an approved widget, which gets no origin or storage. Set isolation="none" for it.';
    throw new RemoteComponentError("security", what);
  }
  const body = await readAtMost(response, MAX_DOCUMENT_BYTES + 1);
  if (!body) throw new RemoteComponentError("load", "did not arrive whole. Check its server.");
  if (body.byteLength > MAX_DOCUMENT_BYTES)
    throw new RemoteComponentError("load", "is over 16 MiB. Move its assets into files.");
  if (signed) return [{ body, mimeType: ENVELOPE_TYPE }, UNCONFINED];
  const preloads = response.headers.get("rc-preload") ?? "";
  const provenance = { base: response.url, origin: url.origin, policies: policiesOf(response), preloads };
  return [written(decodePage(response, body).replace(RUNTIME_TAG, ""), provenance), { reach }];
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
  const mimeType = headers.get("content-type") ?? "";
  if (essence(mimeType) !== "text/html") {
    throw new RemoteComponentError(
      "load",
      "is not served as text/html. If it is a signed document, set publisher-key.",
    );
  }
  try {
    return textOf({ body, mimeType });
  } catch {
    throw new RemoteComponentError("load", "is in an encoding that this browser does not know. Serve it as UTF-8.");
  }
}
