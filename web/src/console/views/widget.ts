// One widget. It is drawn once from one version: a change on the server ends the review, and never alters it.
import { api } from "../api.ts";
import { type Content, el, isolated, literal } from "../dom.ts";
import { explain, sentence } from "../format.ts";
import { byline, callout, heading, standingMark, tag, versionStep } from "../parts.ts";
import { changes } from "../review/changes.ts";
import { decisionBar } from "../review/decision.ts";
import { management } from "../review/manage.ts";
import { facts, warnings } from "../review/prompt.ts";
import { approvableVersion, approvedVersion, isSameVersion, mainVersion, standingOf } from "../standing.ts";
import type { Diff, Version, Widget } from "../types.ts";
import type { View, Visit } from "../view.ts";

const MAX_READINGS = 3;

interface Reading {
  widget: Widget;
  diff?: Diff;
  diffProblem?: string;
}

/** Reads a widget and its diff, until both are about the same version. */
async function read(id: string): Promise<Reading> {
  for (let attempt = 0; attempt < MAX_READINGS; attempt++) {
    const widget = await api.widget(id);
    const candidate = approvableVersion(widget);
    if (!candidate) return { widget };
    try {
      const diff = await api.diff(id);
      if (isSameVersion(diff.to, candidate)) return { widget, diff };
    } catch (error) {
      return { widget, diffProblem: explain(error) };
    }
  }
  throw new Error(`${id} keeps changing; try again when it has settled`);
}

/** Differs whenever the page would offer other decisions, or give other warnings. */
function summarize(widget: Widget | undefined): string {
  const versions = widget ? [approvableVersion(widget), widget.running, widget.stopped] : [null, null, null];
  return JSON.stringify(versions.map((version) => version && [version.hash, version.signature]));
}

function head({ widget, diff }: Reading, version: Version | undefined): HTMLElement {
  const isUpdate = widget.waiting && approvedVersion(widget);
  return el(
    "header",
    { class: "widget-head" },
    el(
      "div",
      { class: "title" },
      heading(isolated(version?.name ?? widget.id)),
      isUpdate ? tag("attention", "Update waiting") : standingMark(standingOf(widget)),
    ),
    version &&
      byline(literal(widget.id), versionStep(diff?.from, version), version.author && ["by ", isolated(version.author)]),
    version?.description && el("p", { class: "description" }, isolated(version.description)),
  );
}

function problems({ widget, diffProblem }: Reading): Content {
  const tone = widget.state === "invalid" ? "danger" : "attention";
  return [
    widget.error && callout(tone, el("p", {}, isolated(sentence(widget.error)))),
    diffProblem &&
      callout(
        "danger",
        el("p", {}, "The changes cannot be shown, so this version cannot be approved. ", isolated(diffProblem)),
      ),
  ];
}

export async function widgetView(id: string, visit: Visit): Promise<View> {
  const reading = await read(id);
  const { widget, diff } = reading;
  const reported = approvableVersion(widget) ?? mainVersion(widget);
  const version = diff?.to ?? reported;
  const bar = decisionBar(widget, diff, visit);
  const content = el(
    "article",
    { class: diff ? "review" : "column" },
    head(reading, version),
    problems(reading),
    version && warnings(version, reported?.problems),
    el(
      "div",
      { class: "review-body" },
      version && facts(version, diff),
      diff && changes(diff, bar.outdate),
      management(widget, visit),
    ),
    bar.element,
  );
  return {
    title: id,
    content,
    refresh(widgets) {
      if (summarize(widgets.find((latest) => latest.id === id)) !== summarize(widget)) bar.outdate();
    },
  };
}
