// What a remote's own server forbids it. That policy does not reach by itself a document that the host shows.

import { covers } from "../common/origins.ts";
import type { Network } from "./network.ts";
import { get } from "./request.ts";

export interface Confinement {
  /** What its server lets it reach. Undefined if the host cannot read that. */
  network: Network | undefined;
  /** The address of its version, if it is an approved widget. */
  home?: string;
}

/** For a document that no server has a say in. */
export const UNCONFINED: Confinement = { network: "public" };

const TIMEOUT_MS = 5000;
const APPROVED = /^[^?#]*?\/[a-z0-9-]+\.[a-z0-9-]+\/[0-9a-f]{64}\/[0-9a-f]{32}\//;

export function policiesOf({ headers }: Response): string[] {
  return headers.get("content-security-policy")?.split(",") ?? [];
}

export function confinementOf(page: Response): Confinement {
  // The response's address counts, since that of a public widget redirects.
  return ofWidget(page.url) ?? { network: networkOf(policiesOf(page)) };
}

/** Asks the page's server, so that the page cannot talk its way out. */
export async function askServer(url: URL): Promise<Confinement> {
  const widget = ofWidget(url.href);
  if (widget) return widget;
  const page = await get(url, "cors", AbortSignal.timeout(TIMEOUT_MS), "HEAD");
  return page?.ok ? confinementOf(page) : { network: undefined };
}

/** Whether the server allows no origin that `allowed` lacks. */
export function staysWithin({ network }: Confinement, allowed: string[]): boolean {
  const isAllowed = (origin: string): boolean => allowed.some((entry) => entry === origin || covers(entry, origin));
  return Array.isArray(network) && network.every(isAllowed);
}

function ofWidget(address: string): Confinement | undefined {
  const home = APPROVED.exec(address)?.[0];
  return home ? { network: [], home } : undefined;
}

/** Caddy's policy comes after any of an upstream's. */
function networkOf(policies: string[]): Network | undefined {
  if (policies.length === 0) return undefined;
  const closed = policies.filter((policy) => policy.includes("form-action 'none'")).at(-1);
  const sources = /connect-src ([^;]+)/.exec(closed ?? "")?.[1];
  return sources?.split(" ").filter((source) => source !== "'none'" && source !== "'self'") ?? "public";
}
