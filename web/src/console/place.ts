// Where the approver was in each entry of the tab's history, so that Back leads there again.

export interface Place {
  /** The words in a list's search field, its filter, and how many of its items are shown. */
  search?: string;
  filter?: string;
  shown?: number;

  scroll?: number;
  /** The address of the link that had the focus. */
  link?: string | null | undefined;
}

// Browsers limit how often `history.state` may change, so it holds only a key.
const places = new Map<number, Place>();
history.scrollRestoration = "manual"; // a view is drawn after the browser would scroll

export function currentPlace(): Place {
  if (!places.has(history.state)) history.replaceState(Math.random(), "");
  const place = places.get(history.state) ?? {};
  places.set(history.state, place);
  return place;
}

export function savePlace(place: Place): void {
  place.scroll = scrollY;
  place.link = document.querySelector("main a:focus")?.getAttribute("href");
}

/** Restores the focus and the scroll position. A view with none saved starts at its heading. */
export function restorePlace(place: Place, main: HTMLElement): void {
  const link = place.link && main.querySelector<HTMLElement>(`[href="${CSS.escape(place.link)}"]`);
  (link || main.querySelector("h1"))?.focus({ preventScroll: true });
  scrollTo(0, place.scroll ?? 0);
  place.scroll = 0;
  place.link = undefined;
}
