import { button } from "./button.ts";
import { type Content, el, fill } from "./dom.ts";
import { number } from "./format.ts";
import type { Place } from "./place.ts";

const PAGE = 100;

interface PagedList<Item> {
  element: HTMLElement;
  show(items: Item[]): void;
}

/** A list that draws a page at a time, so that thousands of items cost no more than a hundred. */
export function pagedList<Item>(
  className: string,
  row: (item: Item) => HTMLElement,
  empty: Content,
  place: Place,
): PagedList<Item> {
  const list = el("ul", { class: className });
  const footer = el("div", { class: "list-end" });
  const element = el("div");
  let items: Item[] = [];
  let limit = place.shown ?? PAGE;
  let drawn: string | undefined;

  function showMore(): void {
    const firstNew = limit;
    limit += PAGE;
    place.shown = limit;
    show(items);
    list.children[firstNew]?.querySelector<HTMLElement>("a, button")?.focus();
  }

  function show(latest: Item[]): void {
    items = latest;
    const page = items.slice(0, limit);
    const state = JSON.stringify([items.length, page]);
    if (state === drawn) return;
    drawn = state;

    const focused = list.querySelector(":focus")?.getAttribute("href");
    fill(list, page.map(row));
    fill(footer, `${number(page.length)} of ${number(items.length)}`, button("Show more", showMore, { tone: "quiet" }));
    fill(element, items.length > 0 ? list : empty, items.length > limit && footer);
    if (focused) list.querySelector<HTMLElement>(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }

  return { element, show };
}
