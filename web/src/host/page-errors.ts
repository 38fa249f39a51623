// Puts what a page reports into words that its author, or a model, can act on.

import { isProblem } from "../common/problem-shape.ts";
import { type Problem, shortened, withMessages } from "../common/problems.ts";
import { fromWireError, RemoteComponentError } from "../protocol/errors.ts";
import type { ErrorParams } from "../protocol/remote-messages.ts";
import type { Settings } from "./settings.ts";

/** The `data` of a `runtime`, `resource` or `blocked` error. */
export interface ProblemData {
  /** The page's URL, a script's, or "html". */
  file?: string;
  line?: number;
  column?: number;
  /** What did not load, or was blocked. */
  url?: string;
  directive?: string;
  /** The setting that would allow what was blocked. */
  setting?: "network" | "resources" | "inline_code";
}

const HIDDEN_DETAILS =
  " The browser hides the details of a script from another origin, which in an opaque page is every script. " +
  'Add crossorigin to its tag. For an inline script in Safari, add type="module" or set isolation="scf".';

/** Returns the handler of one page's errors. A remote may not pass its error off as one of the host's, such as `security`. */
export function pageErrors(
  settings: Settings,
  report: (error: RemoteComponentError) => void,
): (params: ErrorParams) => void {
  const onProblem = withMessages((problem, cause) => report(Object.assign(explain(problem, settings), { cause })));
  return ({ error, problem }) => {
    const wire = shortened(error);
    const cause = fromWireError(wire);
    const code = wire.code === "data" ? "data" : "runtime";
    if (isProblem(problem)) onProblem(shortened(problem), Object.assign(cause, { stack: wire.stack }));
    else report(Object.assign(new RemoteComponentError(code, wire.message, wire.data), { cause }));
  };
}

function explain(problem: Problem, settings: Settings): RemoteComponentError {
  const { kind, message, line, column, url = "", directive = "" } = problem;
  // A document that the host wrote has an address that means nothing.
  const ownName = settings.url?.href ?? "html";
  const file = problem.file && (/^https?:/.test(problem.file) ? problem.file : ownName).split("#")[0];
  const place: ProblemData = file && line ? { file, line, ...(column && { column }) } : {};
  const at = place.file ? ` (${Object.values(place).join(":")})` : "";

  if (kind === "uncaught") {
    return new RemoteComponentError(
      "runtime",
      message + at + (message.startsWith("Script error") ? HIDDEN_DETAILS : ""),
      place,
    );
  }
  if (kind === "failed") {
    const advice = "Check that it exists, with all that it imports, and use the final URL if it redirects.";
    return new RemoteComponentError("resource", `${message}. ${advice}`, { url });
  }
  const [setting, advice] = remedy(directive, url);
  const where = settings.url && (settings.shim ? "on its server, if that is closed," : "on its server");
  const places = [where, settings.shim && "in the shim", settings.reach && "on the element"]
    .filter(Boolean)
    .join(" and ");
  const data: ProblemData = { ...place, url, directive, setting };
  return new RemoteComponentError("blocked", `${message}${at}. To allow it, ${advice} ${places}.`, data);
}

function remedy(directive: string, url: string): [ProblemData["setting"], string] {
  if (!url.includes("://")) return ["inline_code", "turn inline_code on"];
  if (directive === "connect-src") return ["network", `add ${url.split("/", 3).join("/")} to network`];
  if (/^(frame|object)-src|^form-action/.test(directive)) return ["network", "set network to public"];
  return ["resources", `add ${url.split("?")[0]} to resources`];
}
