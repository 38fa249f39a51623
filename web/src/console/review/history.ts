// A widget's kept versions, and where the one under review came from.
import { api, downloadAddress } from "../api.ts";
import { button } from "../button.ts";
import { confirmLoss } from "../confirm.ts";
import { type Content, el, isolated, literal } from "../dom.ts";
import { sentence } from "../format.ts";
import { callout, section, type Tone, tag } from "../parts.ts";
import { addedPermissions, approvedVersion, isAwaitingReview, isSameVersion } from "../status.ts";
import { byWhomAndWhen, reasonClause } from "../trail.ts";
import type { History, KeptVersion, Version, Widget } from "../types.ts";
import type { Decide } from "./decision.ts";

const STATES: Record<KeptVersion["state"], [Tone, string]> = {
  running: ["good", "Running"],
  stopped: ["neutral", "Disabled"],
  waiting: ["attention", "Waiting"],
  declined: ["neutral", "Declined"],
  revoked: ["danger", "Revoked"],
  earlier: ["neutral", "Earlier"],
};

export const findKept = (history: History | undefined, version: Version | undefined): KeptVersion | undefined =>
  history?.versions.find((kept) => isSameVersion(kept.version, version));

/** Says who brought a version, and when. */
export function origin(widget: Widget, { version, uploaded }: KeptVersion): Content {
  if (widget.source === "root" || !uploaded) return "From a folder in the server’s root.";
  const replaced = version.in_place_of && [", in place of ", literal(version.in_place_of)];
  return ["Uploaded ", byWhomAndWhen(uploaded), replaced, "."];
}

/** What has been decided against a version that is offered for approval, or against one before it. */
export function earlierRefusals(kept: KeptVersion, history: History): Content {
  const { revoked, declined } = kept;
  const other = history.declined?.seq !== declined?.seq && history.declined;
  return [
    revoked &&
      callout(
        "danger",
        el("p", {}, el("strong", {}, "This version was revoked "), byWhomAndWhen(revoked), reasonClause(revoked)),
      ),
    declined &&
      callout("attention", el("p", {}, "This version was declined ", byWhomAndWhen(declined), reasonClause(declined))),
    other &&
      callout(
        "attention",
        el(
          "p",
          {},
          "Another version, ",
          literal(other.version ?? ""),
          ", was declined ",
          byWhomAndWhen(other),
          reasonClause(other),
        ),
      ),
  ];
}

function lastDecision(widget: Widget, kept: KeptVersion): Content {
  const { state, configured, approved, declined, revoked } = kept;
  if (state === "waiting") return origin(widget, kept);
  if (state === "declined" && declined) return ["Declined ", byWhomAndWhen(declined), reasonClause(declined)];
  if (state === "revoked" && revoked) return ["Revoked ", byWhomAndWhen(revoked), reasonClause(revoked)];
  if (configured) return "Approved by a line in the Caddyfile.";
  return approved && ["Approved ", byWhomAndWhen(approved), "."];
}

function rollbackLoss(widget: Widget, version: Version): Content {
  const replaced = approvedVersion(widget);
  const regained = replaced ? addedPermissions(replaced, version) : [];
  const goesOnWaiting = isAwaitingReview(widget) && !isSameVersion(widget.waiting, version);
  return [
    widget.state === "disabled" ? "The widget stays disabled. " : "It runs again at once. ",
    widget.running && ["Everyone who has ", literal(widget.running.version), " open is stopped. "],
    goesOnWaiting && [literal(widget.waiting.version), " goes on waiting. "],
    "What the widget has stored for its users stays as it is. ",
    el(
      "b",
      { class: "danger" },
      version.kind === "trusted" && replaced?.kind !== "trusted" && "It has full access. ",
      regained.length > 0 && `It regains permissions: ${regained.map(({ name }) => name).join(", ")}. `,
      version.signature.state === "key_changed" && "It is not signed by the publisher’s remembered key.",
    ),
  ];
}

function row(widget: Widget, kept: KeptVersion, decide: Decide): HTMLElement {
  const { id } = widget;
  const { version } = kept;
  const shortHash = version.hash.slice(0, 8);
  const name = `${version.version} (${shortHash})`;

  async function rollBack(): Promise<void> {
    const answer = await confirmLoss({
      title: ["Roll ", id, " back to ", version.version, "?"],
      loss: rollbackLoss(widget, version),
      verb: "Roll back",
      readers: "It goes into the audit trail.",
    });
    if (!answer) return;
    const send = () => api.decide(id, "rollback", { version, seq: widget.seq, ...answer });
    await decide({ subject: literal(id), done: `rolled back to ${version.version}`, send });
  }

  const download = {
    class: "button quiet",
    href: downloadAddress(id, version),
    download: true,
    "aria-label": `Download ${name}`,
  };
  return el(
    "li",
    {},
    el("h3", {}, literal(version.version), tag(...STATES[kept.state]), el("code", { class: "hint" }, shortHash)),
    el(
      "div",
      { class: "buttons" },
      kept.can_roll_back && button("Roll back", rollBack, { label: `Roll back to ${name}` }),
      el("a", download, "Download"),
    ),
    el("p", { class: "hint" }, lastDecision(widget, kept)),
  );
}

export function versions(widget: Widget, history: History, decide: Decide): Content {
  if (history.versions.length === 0) return undefined;
  const rows = history.versions.map((kept) => row(widget, kept, decide));
  const notes = [
    history.no_rollback &&
      history.versions.some(({ state }) => state === "earlier") && [isolated(sentence(history.no_rollback)), " "],
    history.has_line &&
      "A version that only a line in the Caddyfile approved is not kept once another takes its place. ",
    history.versions.some(({ state }) => state === "revoked") &&
      "A revoked version runs again only with a new approval. ",
  ];
  return section(
    "versions",
    "Versions",
    el("ul", {}, rows),
    el("p", { class: "hint" }, notes, "To try a download, give it to ", literal("caddy widgets dev"), "."),
  );
}
