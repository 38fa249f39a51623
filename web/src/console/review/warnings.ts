// What an approver must read before approving a version.
import { type Content, el, isolated, literal } from "../dom.ts";
import { callout, choice } from "../parts.ts";
import type { Version } from "../types.ts";

export function warnings({ warnings = [] }: Version, problems: string[] = [], keyStep?: Content): Content {
  const callouts = warnings.map((warning) => {
    const [, lead = warning, rest] = /^(.*?\.)( .*)$/.exec(warning) ?? [];
    return callout(
      "danger",
      el("p", {}, el("strong", {}, lead), rest),
      lead.includes("key that is remembered") && keyStep,
    );
  });
  if (problems.length > 0) {
    const lead = el("p", {}, el("b", {}, "Parts of this version will not load."));
    callouts.push(callout("attention", lead, ...problems.map((problem) => el("p", {}, isolated(problem)))));
  }
  return callouts.length > 0 && el("section", { "aria-label": "Warnings" }, callouts);
}

/** What an approver can do about a version that the remembered key did not sign. */
export function keyChange(version: Version | undefined): { nextStep: Content; toReplace(): string | undefined } {
  const { fingerprint, remembered: [remembered = ""] = [], replaceable } = version?.signature ?? {};
  const replace = choice("Replace the remembered key", [
    ["Approving then remembers ", literal(fingerprint ?? ""), " in place of ", literal(remembered), ". "],
    "Check the new key with the publisher first.",
  ]);
  const advice = fingerprint
    ? "The remembered key comes from an approve line, so only the operator can change it, in the Caddyfile."
    : "Ask the publisher for a signed version.";
  return {
    nextStep: version && (replaceable ? replace.element : el("p", {}, advice)),
    toReplace: () => (replace.isChosen() ? remembered : undefined),
  };
}
