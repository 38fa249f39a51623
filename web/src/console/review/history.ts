// A widget's kept versions, and where the one under review came from.
import { api, downloadAddress } from "../api.ts";
import { button } from "../button.ts";
import { confirmLoss } from "../confirm.ts";
import { type Content, el, isolated, literal } from "../dom.ts";
import { sentence } from "../format.ts";
import { callout, type Tone, tag } from "../parts.ts";
import { isSameVersion } from "../standing.ts";
import { because, byWhomAndWhen } from "../trail.ts";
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

export const keptAs = (history: History | undefined, version: Version | undefined): KeptVersion | undefined =>
  history?.versions.find((kept) => isSameVersion(kept.version, version));

/** Says who brought a version, and when. */
export function origin(widget: Widget, { version, uploaded }: KeptVersion): Content {
  if (widget.source === "root" || !uploaded) return "From a folder in the server’s root.";
  const replaced = version.in_place_of && [", in place of ", literal(version.in_place_of)];
  return ["Uploaded ", byWhomAndWhen(uploaded), replaced, "."];
}

/** What has been decided against a version that is offered for approval, or against one before it. */
export function verdicts(kept: KeptVersion, history: History): Content {
  const { revoked, declined } = kept;
  const other = history.declined?.seq !== declined?.seq && history.declined;
  return [
    revoked &&
      callout(
        "danger",
        el("p", {}, el("strong", {}, "This version was revoked "), byWhomAndWhen(revoked), because(revoked)),
      ),
    declined &&
      callout("attention", el("p", {}, "This version was declined ", byWhomAndWhen(declined), because(declined))),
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
          because(other),
        ),
      ),
  ];
}

function lastDecision(widget: Widget, kept: KeptVersion): Content {
  const { state, configured, approved, declined, revoked } = kept;
  if (state === "waiting") return origin(widget, kept);
  if (state === "declined" && declined) return ["Declined ", byWhomAndWhen(declined), because(declined)];
  if (state === "revoked" && revoked) return ["Revoked ", byWhomAndWhen(revoked), because(revoked)];
  if (configured) return "Approved by a line in the Caddyfile.";
  return approved && ["Approved ", byWhomAndWhen(approved), "."];
}

function rollbackLoss({ running, stopped, waiting, revoked }: Widget, version: Version, isDisabled: boolean): Content {
  const replaced = running ?? stopped;
  const granted = new Set(replaced?.permissions.map(({ name }) => name));
  const regained = replaced ? version.permissions.filter(({ name }) => !granted.has(name)) : [];
  return [
    isDisabled ? "The widget stays disabled. " : "It runs again at once. ",
    running && ["Everyone who has ", literal(running.version), " open is stopped. "],
    waiting &&
      !isSameVersion(waiting, revoked) &&
      !isSameVersion(waiting, version) && [literal(waiting.version), " goes on waiting. "],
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
      loss: rollbackLoss(widget, version, widget.state === "disabled"),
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
  return el(
    "section",
    { class: "versions", "aria-label": "Versions" },
    el("h2", { class: "label" }, "Versions"),
    el("ul", {}, rows),
    el("p", { class: "hint" }, notes, "To try a download, give it to ", literal("caddy widgets dev"), "."),
  );
}
