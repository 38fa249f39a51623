// Works out why a page did not load. Browsers tell an embedder nothing, so this asks the server.

import { covers } from "../common/origins.ts";
import { get, readAtMost } from "./request.ts";

const STATUS_TIMEOUT_MS = 1000;
const MAX_INSPECTED_BYTES = 1 << 20;

/** For a frame that loaded and said nothing. */
export async function explainSilence(url: URL, requiresPolicy: boolean, signal: AbortSignal): Promise<string> {
  const response = await get(url, "cors", signal);
  if (!response?.ok) return explainFailedFetch(url, response, signal);
  const start = new TextDecoder("latin1").decode(await readAtMost(response, MAX_INSPECTED_BYTES));
  // Caddy adds nothing to what its own origin fetches.
  if (url.origin !== window.origin && !/rc-runtime|rc\/initialize/.test(start)) {
    return "it has no runtime. Serve it through remote_components, or add rc-runtime.js to it.";
  }
  const refusal = ancestorsRefusal(url, response) ?? ancestorsRefusal(url, (await runtimeOf(url, signal)) ?? response);
  const network = requiresPolicy
    ? " With network set, it must send Allow-CSP-From and keep its runtime on its own origin."
    : "";
  return refusal ?? `its runtime did not run: the script is missing, or a CSP blocks it or the frame.${network}`;
}

/** `response` is an error status, or undefined if the browser withheld the answer. */
export async function explainFailedFetch(
  url: URL,
  response: Response | undefined,
  signal: AbortSignal,
): Promise<string> {
  if (response?.type === "opaqueredirect") return "it redirects. The page must name the final address.";
  const status = response?.status ?? (await errorStatusOf(url));
  if (status) return explainStatus(status);
  if (!(await runtimeOf(url, signal, "no-cors"))) {
    return "its server could not be reached. Check the host name and the port, and this page's own CSP.";
  }
  const runtime = await runtimeOf(url, signal);
  if (!runtime?.ok) {
    return (
      "its server answers, but has no /rc-runtime.js. Most likely no site has this host name, or the site lacks " +
      `remote_components. Otherwise its frame-ancestors policy does not list ${window.origin}.`
    );
  }
  return (
    ancestorsRefusal(url, runtime) ??
    "its server answers, but does not let this page read the answer. Most likely that is not HTML, or the " +
      "application sends X-Frame-Options or a CSP of its own. The browser's console says which."
  );
}

/** Caddy lets anyone read the status of an error, but only by HEAD. */
export async function errorStatusOf(url: URL): Promise<number | undefined> {
  const answer = await get(url, "cors", AbortSignal.timeout(STATUS_TIMEOUT_MS), "HEAD");
  // Not every application knows HEAD.
  return answer && !answer.ok && answer.status !== 405 ? answer.status : undefined;
}

export function explainStatus(status: number): string {
  const advice =
    status >= 502 && status <= 504
      ? "Check the application behind it, and its address."
      : status >= 500
        ? "Check its log."
        : "Check the address.";
  return `its server answered ${status}. ${advice}`;
}

/** A host that is not listed cannot read the page, but anyone can read the policy that comes with the runtime. */
function runtimeOf(url: URL, signal: AbortSignal, mode: RequestMode = "cors"): Promise<Response | undefined> {
  return get(new URL("/rc-runtime.js", url), mode, signal);
}

function ancestorsRefusal(url: URL, { headers }: Response): string | undefined {
  const admits = (source: string): boolean =>
    source === "'self'"
      ? url.origin === window.origin
      : // A form that this does not know is no evidence of a refusal.
        source !== "'none'" && (!source.includes("://") || covers(source.replace(/\/$/, ""), window.origin));
  const lists = [...(headers.get("content-security-policy") ?? "").matchAll(/frame-ancestors\s+([^;,]+)/gi)];
  if (lists.every(([, sources = ""]) => sources.trim().split(/\s+/).some(admits))) return undefined;
  return `its frame-ancestors policy refuses ${window.origin}. Add that origin to frame_ancestors on its server.`;
}
