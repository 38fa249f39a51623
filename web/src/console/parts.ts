// Small pieces that several views share.
import { type Content, el, forScreenReaders, literal } from "./dom.ts";
import { type IconName, icon } from "./icons.ts";
import type { Status } from "./status.ts";
import type { Version } from "./types.ts";

export type Tone = "good" | "attention" | "danger" | "neutral";

const STATUS_TONES: Record<Status, Tone> = {
  Running: "good",
  Waiting: "attention",
  Changed: "attention",
  Invalid: "danger",
  Revoked: "danger",
  Disabled: "neutral",
  Declined: "neutral",
  "Not approved": "neutral",
};

export const tag = (tone: Tone, text: string): HTMLElement => el("span", { class: `tag ${tone}` }, text);

export const statusMark = (status: Status): HTMLElement =>
  el("span", { class: `status ${STATUS_TONES[status]}` }, status);

export const heading = (title: Content): HTMLElement => el("h1", { tabindex: "-1" }, title);

export const pageHead = (title: string, ...lead: Content[]): HTMLElement =>
  el("header", { class: "page-head" }, heading(title), el("p", {}, lead));

export const section = (className: string, title: string, ...content: Content[]): HTMLElement =>
  el("section", { class: className, "aria-label": title }, el("h2", { class: "label" }, title), content);

/** An item of a list of widgets or keys. `end` stands at its far side. */
export const listItem = (title: Content, details: Content, end: Content): HTMLElement =>
  el("li", {}, el("div", {}, el("h2", {}, title), details), end);

export const emptyState = (mark: IconName, title: string, ...advice: Content[]): HTMLElement =>
  el("div", { class: "empty" }, icon(mark), el("h2", {}, title), el("p", {}, advice));

export const callout = (tone: Tone, ...content: Content[]): HTMLElement =>
  el("div", { class: `callout ${tone}` }, icon("alert"), el("div", {}, content));

export const byline = (...items: Content[]): HTMLElement =>
  el(
    "p",
    { class: "byline" },
    items.map((item) => item && el("span", {}, item)),
  );

export function versionStep(from: Version | null | undefined, to: Version): Content {
  if (!from || from.version === to.version) return literal(to.version);
  return [
    literal(from.version),
    el("span", { "aria-hidden": "true" }, " → "),
    forScreenReaders(" to "),
    literal(to.version),
  ];
}

export function runningLink(id: string, running: Version | null, text: string): Content {
  if (!running?.url || !/^https?:\/\//.test(running.url)) return undefined;
  const attributes = { class: "outward", href: running.url, target: "_blank", rel: "noreferrer" };
  return el("a", attributes, text, forScreenReaders(` of ${id}, in a new tab`), icon("external"));
}

/** A checkbox, which starts unchecked. */
export function choice(label: string, hint: Content): { element: HTMLElement; isChosen(): boolean } {
  const box = el("input", { type: "checkbox" });
  const text = el("span", {}, label, " ", el("span", { class: "hint" }, hint));
  return { element: el("label", { class: "choice" }, box, text), isChosen: () => box.checked };
}
