// The nonce ties a handshake to one load. It travels in the URL fragment, which no server sees.

const PARAMETER = "rc-nonce";

/** Returns 128 random bits in base64url. */
export function randomToken(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

/** Keeps the rest of the fragment as it is written, since pages route by it. */
export function withoutNonce(url: URL | Location): URL {
  const bare = new URL(url.href);
  const parts = url.hash.slice(1).split("&");
  bare.hash = parts.filter((part) => !new URLSearchParams(part).has(PARAMETER)).join("&");
  return bare;
}

export function withNonce(url: URL, nonce: string): URL {
  const marked = withoutNonce(url);
  marked.hash += `${marked.hash && "&"}${PARAMETER}=${nonce}`;
  return marked;
}

/** Returns "" unless `hash` holds a well-formed nonce. */
export function readNonce(hash: string): string {
  const nonce = new URLSearchParams(hash.slice(1)).get(PARAMETER) ?? "";
  return /^[\w-]{16,128}$/.test(nonce) ? nonce : "";
}
