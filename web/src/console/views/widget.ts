// One widget. It is drawn once from one version: a change on the server ends the review, and never alters it.
import { api } from "../api.ts";
import { type Content, el, isolated, literal } from "../dom.ts";
import { explain, sentence } from "../format.ts";
import { byline, callout, heading, section, statusMark, tag, versionStep } from "../parts.ts";
import { changes } from "../review/changes.ts";
import { decisionBar } from "../review/decision.ts";
import { facts } from "../review/facts.ts";
import { earlierRefusals, findKept, origin, versions } from "../review/history.ts";
import { management } from "../review/manage.ts";
import { keyChange, warnings } from "../review/warnings.ts";
import { approvableVersion, approvedVersion, isSameVersion, mainVersion, statusOf } from "../status.ts";
import { trail } from "../trail.ts";
import type { Diff, History, Version, Widget } from "../types.ts";
import { auditAddress, type View, type Visit } from "../view.ts";

const MAX_READINGS = 3;
const TRAIL_PAGE = "10";

interface Reading {
  widget: Widget;
  history?: History;
  diff?: Diff;
  /** Why the history or the diff is missing. The widget can still be stopped. */
  problem?: string;
}

/** Reads a widget, its history and its diff, until all are about the same version. */
async function read(id: string): Promise<Reading> {
  for (let attempt = 1; ; attempt++) {
    const widget = await api.widget(id);
    const candidate = approvableVersion(widget);
    const [history, diff] = await Promise.allSettled([api.history(id), candidate && api.diff(id)]);
    if (history.status === "rejected") return { widget, problem: explain(history.reason) };
    const reading = { widget, history: history.value };
    if (diff.status === "rejected") return { ...reading, problem: explain(diff.reason) };
    if (reading.history.seq === widget.seq && isSameVersion(diff.value?.to, candidate)) {
      return diff.value ? { ...reading, diff: diff.value } : reading;
    }
    if (attempt === MAX_READINGS) return { ...reading, problem: "It keeps changing; try again when it has settled." };
  }
}

/** Differs whenever the page would offer other decisions, or give other warnings. */
function summarize(widget: Widget | undefined): string {
  const versions = widget ? [approvableVersion(widget), widget.running, widget.stopped] : [null, null, null];
  return JSON.stringify(versions.map((version) => version && [version.hash, version.signature]));
}

function head({ widget, history, diff }: Reading, version: Version | undefined): HTMLElement {
  const isUpdate = widget.waiting && approvedVersion(widget);
  const kept = findKept(history, version);
  return el(
    "header",
    { class: "widget-head" },
    el(
      "div",
      { class: "title" },
      heading(isolated(version?.name ?? widget.id)),
      isUpdate ? tag("attention", "Update waiting") : statusMark(statusOf(widget)),
    ),
    version &&
      byline(literal(widget.id), versionStep(diff?.from, version), version.author && ["by ", isolated(version.author)]),
    kept && el("p", { class: "hint" }, origin(widget, kept)),
    version?.description && el("p", { class: "description" }, isolated(version.description)),
  );
}

function problems({ widget, problem }: Reading): Content {
  const tone = widget.state === "invalid" ? "danger" : "attention";
  const loss = approvableVersion(widget)
    ? "The changes cannot be shown, so this version cannot be approved. "
    : "The history cannot be shown whole. ";
  return [
    widget.error && callout(tone, el("p", {}, isolated(sentence(widget.error)))),
    problem && callout("danger", el("p", {}, loss, isolated(problem))),
  ];
}

async function decisions(id: string, visit: Visit): Promise<HTMLElement> {
  const entries = await trail(new URLSearchParams({ id, limit: TRAIL_PAGE }), visit.place, true).catch(
    (error: unknown) => el("p", {}, isolated(explain(error))),
  );
  const link = el("a", { href: auditAddress(new URLSearchParams({ id })) }, "Search them in the audit trail");
  return section(
    "decisions",
    "Decisions",
    entries ? [entries, el("p", { class: "hint" }, link)] : el("p", {}, "Nobody has decided anything about it here."),
  );
}

export async function widgetView(id: string, visit: Visit): Promise<View> {
  const reading = await read(id);
  const { widget, history, diff } = reading;
  const reported = approvableVersion(widget) ?? mainVersion(widget);
  const version = diff?.to ?? reported;
  const kept = findKept(history, version);
  const key = keyChange(diff?.to);
  const bar = decisionBar({ widget, diff, wasRevoked: kept?.state === "revoked", keyToReplace: key.toReplace }, visit);
  const content = el(
    "article",
    { class: diff ? "review" : "column" },
    head(reading, version),
    problems(reading),
    kept && history && !isSameVersion(version, approvedVersion(widget)) && earlierRefusals(kept, history),
    version && warnings(version, reported?.problems, key.nextStep),
    el(
      "div",
      { class: "review-body" },
      version && facts(version, diff),
      diff && changes(diff, bar.drawSummary, bar.markOutdated),
      el(
        "div",
        { class: "record" },
        management(widget, history?.has_line ?? widget.configured === true, bar.decide),
        history && versions(widget, history, bar.decide),
        await decisions(id, visit),
      ),
    ),
    bar.element,
  );
  return {
    title: id,
    content,
    isReview: diff !== undefined,
    refresh(widgets) {
      const latest = widgets.find((listed) => listed.id === id);
      if (summarize(latest) !== summarize(widget) || (latest && latest.seq > widget.seq)) bar.markOutdated();
    },
  };
}
