// The host's own requests about a remote. None carries a credential.

/** An address that a page has named. A redirect could take what the page put in it to any server, so none is followed. */
export class PageChosenUrl extends URL {}

export function get(url: URL, mode: RequestMode, signal: AbortSignal, method = "GET"): Promise<Response | undefined> {
  const init: RequestInit = { mode, signal, credentials: "omit", cache: "no-cache", referrerPolicy: "strict-origin" };
  const redirect = url instanceof PageChosenUrl ? "manual" : "follow";
  // Caddy adds the runtime, and settles the encoding, only for a request that asks for a page.
  return fetch(url, { ...init, method, redirect, headers: { accept: "text/html, */*" } }).catch(() => undefined);
}

/** Stops soon after `limit` bytes. Returns undefined if the body breaks off. */
export async function readAtMost({ body }: Response, limit: number): Promise<ArrayBuffer | undefined> {
  const reader = body?.getReader();
  const chunks: BlobPart[] = [];
  try {
    for (let length = 0; reader && length < limit; ) {
      const { value } = await reader.read();
      if (!value) break;
      chunks.push(value);
      length += value.length;
    }
    await reader?.cancel();
  } catch {
    return undefined;
  }
  return new Blob(chunks).arrayBuffer();
}
