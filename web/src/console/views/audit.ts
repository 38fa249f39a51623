import { api } from "../api.ts";
import { button } from "../button.ts";
import { el, fill, isolated, literal } from "../dom.ts";
import { day, timeOfDay } from "../format.ts";
import { byline, emptyState, pageHead } from "../parts.ts";
import type { AuditEvent } from "../types.ts";
import { type View, widgetAddress } from "../view.ts";

const VERBS: Record<string, string> = {
  install: "installed",
  approve: "approved",
  decline: "declined",
  revoke: "revoked",
  disable: "disabled",
  enable: "enabled",
  remove: "removed",
  forget_key: "forgot the key of",
  withdraw: "withdrew the approval of",
  sign_out: "signed out",
  export_user_data: "exported a user’s data",
  erase_user_data: "erased a user’s data",
  see_catalog: "read a new index of",
};

function row(event: AuditEvent): HTMLElement {
  const other = event.publisher ?? event.catalog;
  const subject = event.id ? el("a", { href: widgetAddress(event.id) }, literal(event.id)) : other && literal(other);
  const verb = el("b", { "data-action": event.action }, VERBS[event.action] ?? event.action);
  return el(
    "li",
    { tabindex: "-1" },
    el("time", { datetime: event.time }, timeOfDay(event.time)),
    el(
      "div",
      {},
      el("p", {}, isolated(event.who), " ", verb, " ", subject, event.version && [" ", literal(event.version)]),
      byline(event.hash && literal(event.hash), event.fingerprint && literal(event.fingerprint)),
    ),
  );
}

export async function auditView(): Promise<View> {
  const trail = el("div", { class: "trail" });
  const footer = el("div", { class: "list-end" });
  let current: { date: string; list: HTMLElement } | undefined;

  function add(event: AuditEvent): HTMLElement {
    const date = day(event.time);
    if (current?.date !== date) {
      current = { date, list: el("ol") };
      trail.append(el("h2", { class: "label" }, date), current.list);
    }
    return current.list.appendChild(row(event));
  }

  async function load(before?: number): Promise<void> {
    const { entries, next } = await api.audit(before);
    const [first] = entries.map(add);
    fill(footer, next !== null && button("Show earlier", () => load(next), { tone: "quiet" }));
    if (before) first?.focus();
  }

  await load();
  const head = pageHead("Audit trail", "Who did what to which version, newest first.");
  const body = current
    ? [trail, footer]
    : emptyState("minus", "Nothing has happened yet", "Every upload and decision is kept here.");
  return { title: "Audit", content: el("div", { class: "column" }, head, body) };
}
