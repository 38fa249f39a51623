// Works out why a page did not load. Browsers tell an embedder nothing, so this asks the server.

import { covers } from "../common/origins.ts";
import { get, readAtMost } from "./request.ts";

const MAX_INSPECTED_BYTES = 1 << 20;

/** For a frame that loaded and said nothing. */
export async function explainSilence(url: URL, requiresPolicy: boolean, signal: AbortSignal): Promise<string> {
  const response = await get(url, "cors", signal);
  if (!response?.ok) return explainFailedFetch(url, response, signal);
  const start = new TextDecoder("latin1").decode(await readAtMost(response, MAX_INSPECTED_BYTES));
  if (!/rc-runtime|rc\/initialize/.test(start)) {
    return "it has no runtime. Serve it through remote_components, or add rc-runtime.js to it.";
  }
  const refusal = ancestorsRefusal(url, response) ?? (await serverRefusal(url, signal));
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
  if (response) return `its server answered ${response.status}. Check the address.`;
  if (!(await get(url, "no-cors", signal))) {
    return "its server could not be reached. Check the address, and this page's own CSP.";
  }
  return (
    (await serverRefusal(url, signal)) ??
    "its server answers, but does not let this page read the answer. Either its frame-ancestors policy does not " +
      `list ${window.origin}, or the answer is an error or lacks the runtime. The browser's console says which.`
  );
}

/** A host that is not listed cannot read the page, but anyone can read the policy that comes with the runtime. */
async function serverRefusal(url: URL, signal: AbortSignal): Promise<string | undefined> {
  const response = await get(new URL("/rc-runtime.js", url), "cors", signal);
  return response && ancestorsRefusal(url, response);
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
