import { el, fill, isolated, literal } from "../dom.ts";
import { count, sentence } from "../format.ts";
import { pagedList } from "../paged-list.ts";
import { byline, emptyState, listItem, pageHead, runningLink, statusMark, tag } from "../parts.ts";
import { search } from "../search.ts";
import { hasValidId, isAwaitingReview, mainVersion, statusOf } from "../status.ts";
import type { Widget } from "../types.ts";
import { type View, type Visit, widgetAddress } from "../view.ts";

const FILTERS: Record<string, (widget: Widget) => boolean> = {
  "Any state": () => true,
  Running: (widget) => widget.running !== null,
  Waiting: isAwaitingReview,
  Revoked: (widget) => widget.revoked !== undefined,
  Changed: (widget) => widget.state === "changed",
  Disabled: (widget) => widget.state === "disabled",
  Invalid: (widget) => widget.state === "invalid",
};

function row(widget: Widget): HTMLElement {
  const version = mainVersion(widget);
  const name = isolated(version?.name ?? widget.id);
  return listItem(
    hasValidId(widget) ? el("a", { href: widgetAddress(widget.id) }, name) : name,
    [
      version && byline(literal(widget.id), literal(version.version)),
      widget.error && el("p", { class: "hint" }, isolated(sentence(widget.error))),
    ],
    el(
      "div",
      { class: "aside" },
      widget.waiting && widget.waiting !== version && tag("attention", "Update waiting"),
      runningLink(widget.id, widget.running, "Open"),
      statusMark(statusOf(widget)),
    ),
  );
}

export async function widgetsView(visit: Visit): Promise<View> {
  let widgets = await visit.widgets;
  const query = search("Search widgets", draw, visit.place);
  const filter = el(
    "select",
    { "aria-label": "State" },
    Object.keys(FILTERS).map((label) => el("option", {}, label)),
  );
  const total = el("span", { role: "status" });
  const empty = el("div");
  const list = pagedList("rows", row, empty, visit.place);

  function draw(): void {
    const found = widgets.filter((widget) => {
      const version = mainVersion(widget);
      return FILTERS[filter.value]?.(widget) && query.matches(widget.id, version?.name, version?.author);
    });
    const summary = `${count(widgets.length, "widget")}${found.length < widgets.length ? `, ${found.length} found` : ""}.`;
    if (total.textContent !== summary) fill(total, summary);
    fill(
      empty,
      widgets.length > 0
        ? emptyState("minus", "No widget matches", "Try fewer words, or another state.")
        : emptyState(
            "upload",
            "No widgets yet",
            "Make a zip with ",
            literal("caddy widgets pack"),
            " and drop it here.",
          ),
    );
    list.show(found);
  }

  filter.value = visit.place.filter ?? filter.value;
  filter.addEventListener("change", () => {
    visit.place.filter = filter.value;
    draw();
  });
  draw();
  const tools = el("div", { class: "tools" }, query.element, filter);
  return {
    title: "Widgets",
    content: el("div", { class: "column" }, pageHead("Widgets", total), tools, list.element),
    refresh(latest) {
      widgets = latest;
      draw();
    },
  };
}
