// Draws the state: which widget this is, what it may do, and what keeps it from running.

import { el, fill, isolated, literal } from "../console/dom.ts";
import { icon } from "../console/icons.ts";
import { spellOut } from "../console/reveal.ts";
import { byId, check, frame } from "./page.ts";
import type { State } from "./state.ts";

const OPAQUE = "Opaque, as in production by default: the package is in a folder, with no localStorage or workers.";
const OWN = "As under own_origins: the package is at /, with localStorage and workers of its own.";
const DEV_SERVER = " A dev server's files are at / in both, so try the built folder too.";
const TRUSTED = "This trusted widget runs in the page itself, with no sandbox.";

export function showSummary({ widget, source, permissions, ownOrigins, isDevServer }: State): void {
  check("mode", ownOrigins ? "own_origins" : "opaque");
  frame.hidden = !widget;
  const hint = widget?.kind === "trusted" ? TRUSTED : (ownOrigins ? OWN : OPAQUE) + (isDevServer ? DEV_SERVER : "");
  fill(byId("mode-hint"), widget && hint);
  fill(byId("byline"), widget && literal(`${widget.id} ${widget.version}`), el("span", {}, "from ", literal(source)));
  if (!widget) return;
  document.title = `${spellOut(widget.name)} · caddy widgets dev`;
  fill(byId("name"), isolated(widget.name));
  fill(
    byId("permissions"),
    widget.permissions.map((name, index) =>
      el("li", {}, literal(name), " ", el("span", { class: "hint" }, permissions?.[index])),
    ),
  );
}

export interface Problem {
  tone: "danger" | "attention";
  title?: string;
  text: string | undefined;
}

let shownProblems = "";

/** Leaves out those with no text. */
export function showProblems(problems: Problem[]): void {
  // A screen reader reads the list out each time that it is drawn.
  if (shownProblems === JSON.stringify(problems)) return;
  shownProblems = JSON.stringify(problems);
  fill(
    byId("problems"),
    problems.map(
      ({ tone, title, text }) =>
        text &&
        el(
          "div",
          { class: `callout ${tone}` },
          icon("alert"),
          el("div", {}, el("strong", {}, title), el("p", {}, text)),
        ),
    ),
  );
}

const STATUSES = {
  idle: ["neutral", "Waiting"],
  loading: ["neutral", "Loading"],
  ready: ["good", "Running"],
  paused: ["attention", "Paused"],
  stopped: ["danger", "Stopped"],
};

export function showStatus(): void {
  const [tone, words] = STATUSES[frame.status];
  byId("status").className = `status ${tone}`;
  fill(byId("status"), words);
}
