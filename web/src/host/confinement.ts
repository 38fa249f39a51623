// What a remote's own server forbids it. That policy does not reach by itself a document that the host shows.

import { covers } from "../common/origins.ts";
import { arrayOf, isObject, object, string } from "../rpc/shape.ts";
import type { Closed, Reach } from "./network.ts";
import { get } from "./request.ts";

export interface Confinement {
  /** The other servers that its own lets it reach. Undefined if the server does not say, or the host cannot read that. */
  reach: Reach | undefined;
  /** The address of its version, if it is an approved widget. */
  home?: string;
}

/** For a document that no server has a say in. */
export const UNCONFINED: Confinement = { reach: "public" };

const TIMEOUT_MS = 5000;
/** Any server can have such an address, so it only ever takes something away. */
const APPROVED = /^[^?#]*?\/[a-z0-9-]+\.[a-z0-9-]+\/[0-9a-f]{64}\/[0-9a-f]{32}\//;

const sources = arrayOf(string, 1000);
const closed = object({ network: sources, resources: sources });

export function policiesOf({ headers }: Response): string[] {
  return headers.get("content-security-policy")?.split(",") ?? [];
}

export function confinementOf(page: Response): Confinement {
  // The response's address counts, since that of a public widget redirects.
  return { reach: reachOf(page), home: APPROVED.exec(page.url)?.[0] };
}

/** Asks the page's server, so that the page cannot talk its way out. */
export async function askServer(url: URL): Promise<Confinement> {
  const page = await get(url, "cors", AbortSignal.timeout(TIMEOUT_MS), "HEAD");
  return page?.ok ? confinementOf(page) : { reach: undefined, home: APPROVED.exec(url.href)?.[0] };
}

/** Whether the server allows nothing that `allowed` lacks. */
export function staysWithin({ reach }: Confinement, allowed: Closed): boolean {
  const isIn = (limits: string[]) => (source: string) => limits.some((limit) => includes(limit, source));
  return (
    typeof reach === "object" &&
    reach.network.every(isIn(allowed.network)) &&
    reach.resources.every(isIn([...allowed.resources, ...allowed.network]))
  );
}

/** Each is an origin, a file or a folder. */
function includes(outer: string, inner: string): boolean {
  const split = (source: string): string[] => /^(\w+:\/\/[^/]+)(.*)$/.exec(source)?.slice(1) ?? [];
  const [outerOrigin = "", outerPath = ""] = split(outer);
  const [origin, path = ""] = split(inner);
  const isFolder = outerPath === "" || outerPath.endsWith("/");
  return (
    origin !== undefined && covers(outerOrigin, origin) && (isFolder ? path.startsWith(outerPath) : path === outerPath)
  );
}

function reachOf({ headers }: Response): Reach | undefined {
  try {
    const summary: unknown = JSON.parse(headers.get("rc-policy") ?? "");
    if (closed(summary)) return summary;
    return isObject(summary) && summary.network === "public" ? "public" : undefined;
  } catch {
    return undefined;
  }
}
