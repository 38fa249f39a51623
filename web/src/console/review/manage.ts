// What can be done to a widget, whichever version waits.
import { api } from "../api.ts";
import { button } from "../button.ts";
import { confirmLoss } from "../confirm.ts";
import { type Content, el, literal } from "../dom.ts";
import { announce } from "../notices.ts";
import { runningLink } from "../parts.ts";
import { approvedVersion, standingOf } from "../standing.ts";
import type { Widget } from "../types.ts";
import type { Visit } from "../view.ts";

function status(widget: Widget): Content {
  const { running, stopped, declined } = widget;
  return [
    running && [literal(running.version), " is running. "],
    stopped ? [literal(stopped.version), " is approved, but disabled. "] : !running && "No version is running. ",
    declined && [literal(declined.version), " was declined. "],
    widget.configured && "Its approval is a line in the Caddyfile, and can be revoked only there. ",
    widget.source === "root" && "Its files are a folder in the server’s root. ",
  ];
}

export function management(widget: Widget, visit: Visit): HTMLElement {
  const { id } = widget;

  async function change(action: "revoke" | "disable" | "enable"): Promise<void> {
    await api.change(id, action);
    announce(literal(id), ` is ${action}d.`);
    await visit.reload();
  }

  async function revoke(): Promise<void> {
    const loss = "It stops being served at once, and needs a new approval to run again.";
    if (await confirmLoss({ title: `Revoke ${id}?`, loss, verb: "Revoke" })) await change("revoke");
  }

  async function remove(): Promise<void> {
    const loss = "Its uploads, its approval and its stored data are deleted. This cannot be undone.";
    if (!(await confirmLoss({ title: `Remove ${id}?`, loss, verb: "Remove" }))) return;
    await api.remove(id);
    announce(literal(id), " is removed.");
    location.hash = "#/widgets";
  }

  // A changed widget still has an approval, which restoring its files would bring back into force.
  const hasApproval = approvedVersion(widget) !== undefined || widget.state === "changed";
  return el(
    "section",
    { class: "manage", "aria-label": "On this server" },
    el("h2", { class: "label" }, "On this server"),
    el("p", {}, status(widget), runningLink(id, widget.running, "Open the running version")),
    el(
      "div",
      { class: "buttons" },
      standingOf(widget) === "Disabled"
        ? button("Enable", () => change("enable"))
        : hasApproval && button("Disable", () => change("disable")),
      hasApproval && !widget.configured && button("Revoke", revoke),
      widget.source !== "root" && button("Remove", remove),
    ),
  );
}
