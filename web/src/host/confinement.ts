// Learns what a remote's own server forbids it. That policy does not reach a document that the host shows for it.

import { get } from "./diagnose.ts";
import type { Settings } from "./settings.ts";

export interface Confinement {
  /** Its server lets it reach no other, or only those on a list. */
  closed: boolean;
  /** The address of its version, if it is an approved widget. */
  home?: string;
}

const TIMEOUT_MS = 5000;
const APPROVED = /^[^?#]*?\/[a-z0-9-]+\.[a-z0-9-]+\/[0-9a-f]{64}\/[0-9a-f]{32}\//;

/** Asks only what the server itself answers, so the remote cannot talk its way out. */
export async function confinementOf({ url, shim }: Settings): Promise<Confinement> {
  if (!url || shim) return { closed: false };
  let home = APPROVED.exec(url.href)?.[0];
  if (home) return { closed: true, home };

  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const [page, runtime] = await Promise.all(
    [url, new URL("/rc-runtime.js", url)].map((address) => get(address, "cors", signal, "HEAD")),
  );
  home = APPROVED.exec(page?.url ?? "")?.[0]; // a public widget's address redirects
  if (home) return { closed: true, home };
  return { closed: /form-action 'none'/.test(runtime?.headers.get("content-security-policy") ?? "") };
}
