import { type Content, el, isolated, literal } from "../dom.ts";
import { count } from "../format.ts";
import { icon } from "../icons.ts";
import { pagedList } from "../paged-list.ts";
import { byline, emptyState, listItem, pageHead, tag, versionStep } from "../parts.ts";
import { addedPermissions, approvedVersion, isAwaitingReview } from "../status.ts";
import type { Version, Widget } from "../types.ts";
import { type View, type Visit, widgetAddress } from "../view.ts";

type Waiting = Widget & { waiting: Version };

function tags(widget: Waiting): Content {
  const { kind, permissions, signature } = widget.waiting;
  const approved = approvedVersion(widget);
  const asked = addedPermissions(approved, widget.waiting).length;
  return [
    kind === "trusted" && tag("danger", "Full access"),
    signature.state === "key_changed" && tag("danger", "Key changed"),
    permissions.some(({ name }) => name === "agents:send") && tag("danger", "Messages agents"),
    asked > 0 && tag(approved ? "attention" : "neutral", count(asked, approved ? "new permission" : "permission")),
    widget.waiting.lower_than && tag("danger", "Downgrade"),
    widget.state === "changed" && tag("attention", "Changed since approval"),
    signature.state === "unsigned" && tag("neutral", "Unsigned"),
  ];
}

function row(widget: Waiting): HTMLElement {
  const { name, author, description } = widget.waiting;
  return listItem(
    el("a", { href: widgetAddress(widget.id) }, isolated(name)),
    [
      byline(
        literal(widget.id),
        versionStep(approvedVersion(widget), widget.waiting),
        author && ["by ", isolated(author)],
      ),
      description && el("p", { class: "description" }, isolated(description)),
      el("p", { class: "tags" }, tags(widget)),
    ],
    el("span", { class: "onward", "aria-hidden": "true" }, "Review", icon("chevron")),
  );
}

export async function waitingView({ widgets, place }: Visit): Promise<View> {
  const empty = emptyState(
    "check",
    "Nothing is waiting",
    "New widgets and updates appear here. To add one, drop its zip on this page.",
  );
  const list = pagedList("queue", row, empty, place);
  const refresh = (latest: Widget[]): void => list.show(latest.filter(isAwaitingReview));
  refresh(await widgets);
  const head = pageHead("Waiting for you", "None of these versions runs until you approve it.");
  return { title: "Waiting", content: el("div", { class: "column" }, head, list.element), refresh };
}
