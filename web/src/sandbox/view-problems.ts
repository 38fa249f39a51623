// Turns a problem in an MCP app's view into a log entry that says where it is, and which setting is at fault.

import { covers } from "../common/origins.ts";
import { type Problem, shortened } from "../common/problems.ts";

/** What the proxy's policy allows. */
export interface Allowed {
  /** The entries of the address that are in this page's policy, by field, as they were written. */
  granted: Record<string, string[]>;
  allowsEval: boolean;
}

/** `lines` has every line of the view's HTML that could be meant. */
export type PlacedProblem = Problem & { lines?: number[] };

/** `place` searches the HTML, so it is called only for a problem that the rate limit passes. */
export type Report = (problem: Problem, place?: () => PlacedProblem) => void;

/** The name of the view's HTML, which has no address. */
export const VIEW_FILE = "view";

/** Leaves room in a message for the place and the advice. */
const MAX_QUOTED_LENGTH = 1000;

const FIELD_BY_DIRECTIVE: Record<string, string> = {
  connect: "connectDomains",
  script: "resourceDomains",
  worker: "resourceDomains",
  style: "resourceDomains",
  img: "resourceDomains",
  font: "resourceDomains",
  media: "resourceDomains",
  frame: "frameDomains",
  base: "baseUriDomains",
};

const HIDDEN =
  "The browser hides the details. Add crossorigin to each script from another origin. " +
  "Safari also needs allow-same-origin in the view's sandbox.";

function findRemedy(problem: Problem, allowed: Allowed): { setting?: string; advice?: string } {
  const { kind, message, url = "", directive = "" } = problem;
  const ownPolicy = "the view's own Content-Security-Policy refuses it";
  // WebKit reports no violation for eval, so there the error is the only sign.
  if (url === "eval" || url === "wasm-eval" || (kind === "uncaught" && message.includes("'unsafe-eval'"))) {
    if (allowed.allowsEval) return { advice: `The sandbox allows this, but ${ownPolicy}.` };
    return { setting: "allow_eval", advice: "The sandbox's operator has set allow_eval off." };
  }
  if (message === "Script error.") return { advice: HIDDEN };
  if (kind !== "blocked") return {};
  const setting = FIELD_BY_DIRECTIVE[directive.replace(/-.*/, "")];
  const origin = /^(https?|wss?):\/\/[^/?#]+/.exec(url)?.[0];
  if (!setting || !origin) return { advice: "Nothing that an app can declare allows this." };
  if (allowed.granted[setting]?.some((entry) => covers(entry.replace(/\/$/, ""), origin))) {
    return { advice: `${origin} is in ${setting}, so it redirects to an origin that is not, or ${ownPolicy}.` };
  }
  return { setting, advice: `Add ${origin} to ${setting} in the resource's _meta.ui.csp.` };
}

/** A browser seldom knows the line of a request, but the HTML may have its URL in just one place. */
function findUrl(html: string, url: string): number[] {
  const index = url.includes("://") ? html.indexOf(url) : -1;
  return index < 0 || html.includes(url, index + 1) ? [] : [lineAt(html, index)];
}

export function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < index; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Returns the `data` of the log entry. Its message is complete without the other fields. */
export function explain(problem: PlacedProblem, html: string, allowed: Allowed): object {
  const { kind, url, directive, message, column } = shortened(problem);
  const known = problem.lines ?? (problem.file && problem.line ? [problem.line] : []);
  const lines = known.length > 0 ? known : findUrl(html, url ?? "");
  const file = known.length > 0 ? problem.file : VIEW_FILE;
  const { setting, advice } = findRemedy(problem, allowed);
  const place = lines.length > 0 ? ` (${file}, line ${lines.join(" or ")})` : "";
  return shortened({
    kind,
    message: `${message.slice(0, MAX_QUOTED_LENGTH).trim().replace(/\.$/, "")}${place}${advice ? `. ${advice}` : ""}`,
    ...(lines.length > 0 && { file }),
    ...(lines.length === 1 && { line: lines[0] }),
    ...(known.length > 0 && column && { column }),
    ...(url && { url }),
    ...(directive && { directive }),
    ...(setting && { setting }),
  });
}
