import { api } from "../api.ts";
import { button } from "../button.ts";
import { type Content, el, isolated, literal } from "../dom.ts";
import { day } from "../format.ts";
import { pagedList } from "../paged-list.ts";
import { byline, emptyState, listItem, pageHead } from "../parts.ts";
import { search } from "../search.ts";
import { approvedVersion } from "../status.ts";
import type { Offer, Widget } from "../types.ts";
import { type View, type Visit, widgetAddress } from "../view.ts";

function action(offer: Offer, installed: Widget | undefined, visit: Visit): Content {
  const link = (text: string): Content => el("a", { href: widgetAddress(offer.id) }, text);
  const approved = installed && approvedVersion(installed);
  if (approved?.hash === offer.hash) return link("Installed");
  if (installed?.waiting?.hash === offer.hash && installed.revoked?.hash === offer.hash) return link("Revoked");
  if (installed?.waiting?.hash === offer.hash) return link("Waiting for review");
  if (installed?.source === "root") return link("Kept in the server’s root");

  const install = () => visit.install([{ name: offer.id, send: (replaces) => api.install(offer.id, replaces) }]);
  return [
    approved && el("span", { class: "hint" }, literal(approved.version), " is approved"),
    button("Install", install, { label: `Install ${offer.id}` }),
  ];
}

function row(offer: Offer, installed: Widget | undefined, visit: Visit): HTMLElement {
  const permissions = offer.permissions.map(({ text }) => el("li", {}, isolated(text)));
  const details = [
    byline(
      literal(offer.id),
      literal(offer.version),
      offer.author && ["by ", isolated(offer.author)],
      literal(offer.fingerprint),
    ),
    offer.description && el("p", { class: "description" }, isolated(offer.description)),
    permissions.length > 0 && el("ul", { class: "asks", "aria-label": "Permissions" }, permissions),
  ];
  return listItem(isolated(offer.name), details, el("div", { class: "aside" }, action(offer, installed, visit)));
}

async function offers(visit: Visit): Promise<Content> {
  const [catalog, widgets] = await Promise.all([api.catalog(), visit.widgets]);
  const installed = new Map(widgets.map((widget) => [widget.id, widget]));
  const empty = emptyState(
    "minus",
    "Nothing to install",
    catalog.widgets.length > 0 ? "No widget matches." : "The catalog is empty.",
  );
  const list = pagedList("rows", (offer: Offer) => row(offer, installed.get(offer.id), visit), empty, visit.place);
  const query = search("Search the catalog", draw, visit.place);
  function draw(): void {
    list.show(
      catalog.widgets.filter(({ id, name, author, description }) => query.matches(id, name, author, description)),
    );
  }
  draw();
  return [
    el("div", { class: "tools" }, query.element),
    list.element,
    el(
      "p",
      { class: "list-end" },
      el("span", {}, "From ", literal(catalog.url), `, made on ${day(catalog.generated)}.`),
    ),
  ];
}

export async function catalogView(visit: Visit): Promise<View> {
  const head = pageHead("Catalog", "Installing approves nothing: the widget waits for review like any other.");
  const body = visit.session.catalog
    ? await offers(visit)
    : emptyState(
        "minus",
        "This console has no catalog",
        "The operator can add a ",
        literal("catalog"),
        " line to the Caddyfile.",
      );
  return { title: "Catalog", content: el("div", { class: "column" }, head, body) };
}
