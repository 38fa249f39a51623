// The policy that a remote's own server gives it. The host must apply it to the documents that it shows for that remote.

import { covers } from "../common/origins.ts";
import { arrayOf, isObject, object, optional, string } from "../rpc/shape.ts";
import type { Closed, Reach } from "./network.ts";
import { get } from "./request.ts";

export interface Confinement {
  /** The other servers that its own lets it reach. Undefined if the server does not say, or the host cannot read that. */
  reach: Reach | undefined;
  /** The folders that it must stay in, if it is an approved widget. */
  packageFolders?: string[];
}

/** For a document that came from no server. */
export const UNCONFINED: Confinement = { reach: "public" };

const TIMEOUT_MS = 5000;
const sources = arrayOf(string, 1000);
const closed = object({ network: sources, resources: sources, package: optional(sources) });

export function policiesOf({ headers }: Response): string[] {
  return headers.get("content-security-policy")?.split(",") ?? [];
}

export function confinementOf({ headers, url }: Response): Confinement {
  let summary: unknown;
  try {
    summary = JSON.parse(headers.get("rc-policy") ?? "");
  } catch {
    // Its server does not say.
  }
  if (closed(summary))
    return { reach: summary, packageFolders: summary.package?.map((path) => new URL(url).origin + path) };
  return { reach: isObject(summary) && summary.network === "public" ? "public" : undefined };
}

/** Asks the page's server, since the page itself could lie about its policy. */
export async function askServer(url: URL): Promise<Confinement> {
  const ask = (mode: RequestMode): Promise<Response | undefined> =>
    get(url, mode, AbortSignal.timeout(TIMEOUT_MS), "HEAD");
  const page = await ask("cors");
  if (page?.ok) return confinementOf(page);
  // The gate lets anyone read, so only a server that withholds its answer is surely no gate.
  const isWithheld = !page && (await ask("no-cors"));
  return { reach: undefined, packageFolders: isWithheld ? undefined : [new URL(".", url).href] };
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
