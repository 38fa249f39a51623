// Entries of the audit trail, in words.
import { api } from "./api.ts";
import { button } from "./button.ts";
import { type Content, el, fill, isolated, literal } from "./dom.ts";
import { day, moment, timeOfDay } from "./format.ts";
import { byline } from "./parts.ts";
import type { Place } from "./place.ts";
import type { AuditEvent } from "./types.ts";
import { widgetAddress } from "./view.ts";

/** For each action, its name in a filter and its verb in an entry. */
export const ACTIONS: Record<string, [name: string, verb: string]> = {
  install: ["Install", "installed"],
  approve: ["Approve", "approved"],
  rollback: ["Roll back", "rolled back to"],
  decline: ["Decline", "declined"],
  revoke: ["Revoke", "revoked"],
  disable: ["Disable", "disabled"],
  enable: ["Enable", "enabled"],
  remove: ["Remove", "removed"],
  forget_key: ["Forget a key", "forgot the key of"],
  withdraw: ["Withdraw a line", "withdrew the approval of"],
  sign_out: ["Sign out", "signed out"],
  export_user_data: ["Export a user’s data", "exported a user’s data"],
  erase_user_data: ["Erase a user’s data", "erased a user’s data"],
  see_catalog: ["Read the catalog", "read a new index of"],
};

const quoted = (reason: string): HTMLElement => el("q", {}, isolated(reason));

/** Such as "by ada on 3 May 2026 at 14:05". */
export const byWhomAndWhen = ({ who, time }: AuditEvent): Content => [
  "by ",
  isolated(who),
  " on ",
  el("time", { datetime: time }, moment(time)),
];

/** Ends a sentence about an event, with its reason if it has one. */
export const reasonClause = ({ reason }: AuditEvent): Content => (reason ? [": ", quoted(reason)] : ".");

/** Says who did what. With `ofOneWidget`, it leaves out the widget's id. */
export function describeEvent(event: AuditEvent, ofOneWidget: boolean): Content {
  const { id, action, version, replaced_version, replaced_key } = event;
  const other = event.publisher ?? event.catalog;
  const subject = id ? !ofOneWidget && el("a", { href: widgetAddress(id) }, literal(id)) : other && literal(other);
  return [
    [isolated(event.who), " ", el("b", { "data-action": action }, ACTIONS[action]?.[1] ?? action)],
    subject && [" ", subject],
    version ? [" ", literal(version)] : ofOneWidget && " it",
    replaced_version && [" in place of ", literal(replaced_version)],
    id && event.publisher && [" and pinned its key", replaced_key && [" in place of ", literal(replaced_key)]],
  ];
}

function row(event: AuditEvent, ofOneWidget: boolean): HTMLElement {
  const { hash, fingerprint, reason } = event;
  return el(
    "li",
    { tabindex: "-1" },
    el("time", { datetime: event.time }, timeOfDay(event.time)),
    el(
      "div",
      {},
      el("p", {}, describeEvent(event, ofOneWidget), reason && reasonClause(event)),
      !ofOneWidget && byline(hash && literal(hash), fingerprint && literal(fingerprint)),
    ),
  );
}

/** Returns the entries that match a filter, a page at a time, or nothing if none does. */
export async function trail(filter: URLSearchParams, place: Place, ofOneWidget = false): Promise<Content> {
  const days = el("div", { class: "trail" });
  const footer = el("div", { class: "list-end" });
  let current: { date: string; list: HTMLElement } | undefined;
  let shown = 0;

  function add(event: AuditEvent): HTMLElement {
    const date = day(event.time);
    if (current?.date !== date) {
      current = { date, list: el("ol") };
      days.append(el(ofOneWidget ? "h3" : "h2", { class: ofOneWidget ? "hint" : "label" }, date), current.list);
    }
    return current.list.appendChild(row(event, ofOneWidget));
  }

  async function load(before?: number): Promise<{ first: HTMLElement | undefined; next: number | null }> {
    const { entries, next } = await api.audit(filter, before);
    const [first] = entries.map(add);
    shown += entries.length;
    fill(footer, next !== null && button("Show earlier", () => showEarlier(next), { tone: "quiet" }));
    return { first, next };
  }

  async function showEarlier(before: number): Promise<void> {
    const { first } = await load(before);
    place.shown = shown;
    first?.focus();
  }

  let { next } = await load();
  while (next !== null && shown < (place.shown ?? 0)) ({ next } = await load(next));
  return current && [days, footer];
}
