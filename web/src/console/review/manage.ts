// What can be done to a widget, whichever version waits.
import { api } from "../api.ts";
import { button } from "../button.ts";
import { confirmLoss } from "../confirm.ts";
import { type Content, el, literal } from "../dom.ts";
import { runningLink, section } from "../parts.ts";
import { approvedVersion } from "../status.ts";
import type { Widget } from "../types.ts";
import { type Decide, UPLOADER_READS } from "./decision.ts";

function describeVersions(widget: Widget): Content {
  const { running, stopped, declined, revoked } = widget;
  return [
    running && [literal(running.version), " is running. "],
    stopped ? [literal(stopped.version), " is approved, but disabled. "] : !running && "No version is running. ",
    revoked && [literal(revoked.version), " was revoked. "],
    declined && [literal(declined.version), " was declined. "],
    widget.configured && "Its approval is a line in the Caddyfile, and can be revoked only there. ",
    widget.source === "root" && "Its files are a folder in the server’s root. ",
  ];
}

function whatStays({ state }: Widget): string {
  return state === "disabled"
    ? "Its approve line in the Caddyfile stays, so it stays listed, and disabled."
    : "Its approve line in the Caddyfile stays, so it runs again as soon as anyone uploads that version. Disable it first to prevent that.";
}

/** `hasLine` says that an approve line names the widget. */
export function management(widget: Widget, hasLine: boolean, decide: Decide): HTMLElement {
  const { id, seq } = widget;
  const subject = literal(id);
  const version = approvedVersion(widget);
  // Naming the version, and not the seq, lets it be stopped even if another has been uploaded since.
  const toStop = version ? { version } : { seq };

  const disable = () => decide({ subject, done: "disabled", send: () => api.decide(id, "disable", toStop) });
  const enable = () => decide({ subject, done: "enabled", send: () => api.decide(id, "enable", { version, seq }) });

  async function revoke(): Promise<void> {
    const answer = await confirmLoss({
      title: ["Revoke ", id, version && ` ${version.version}`, "?"],
      loss: "It stops being served at once, and needs a new approval to run again.",
      verb: "Revoke",
      readers: UPLOADER_READS,
    });
    if (answer)
      await decide({ subject, done: "revoked", send: () => api.decide(id, "revoke", { ...toStop, ...answer }) });
  }

  async function remove(): Promise<void> {
    const loss = [
      `Its uploads, its kept versions${hasLine ? "" : ", its approval"} and its stored data are deleted. This cannot be undone. `,
      hasLine && el("b", {}, whatStays(widget)),
    ];
    if (!(await confirmLoss({ title: `Remove ${id}?`, loss, verb: "Remove" }))) return;
    const note = hasLine && " Its approve line stays.";
    const send = () => api.remove(id, { version: version ?? widget.waiting ?? undefined, seq });
    await decide({ subject, done: "removed", note, send }, "#/widgets");
  }

  // A changed widget still has an approval, which restoring its files would bring back into force.
  const hasApproval = version !== undefined || widget.state === "changed" || hasLine;
  return section(
    "manage",
    "On this server",
    el("p", {}, describeVersions(widget), runningLink(id, widget.running, "Open the running version")),
    el(
      "div",
      { class: "buttons" },
      widget.state === "disabled" ? button("Enable", enable) : hasApproval && button("Disable", disable),
      hasApproval && !widget.configured && button("Revoke", revoke),
      widget.source !== "root" && button("Remove", remove),
    ),
  );
}
