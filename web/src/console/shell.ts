// The signed-in page: it opens the view that the address names, and keeps it told of changes.
import { api } from "./api.ts";
import { cancelConfirmation } from "./confirm.ts";
import { type Content, el, fill, isolated } from "./dom.ts";
import { failedView } from "./failed.ts";
import { explain } from "./format.ts";
import { type IdleTracker, installer } from "./install.ts";
import { masthead } from "./masthead.ts";
import { clearFailures, clearOutages } from "./notices.ts";
import { currentPlace, restorePlace, savePlace } from "./place.ts";
import { routeFor } from "./routes.ts";
import { isAwaitingReview } from "./status.ts";
import type { Session, Widget } from "./types.ts";
import { uploadControls } from "./upload.ts";
import type { View, Visit } from "./view.ts";

const REFRESH_MS = 5000;

/** Runs until `signal` aborts. */
export function shell(session: Session, signOut: () => Promise<void>, signal: AbortSignal): Content {
  const main = el("main");
  const outage = el("p", { class: "outage", role: "status" });
  const install = installer(trackIdleness, signal);
  const head = masthead(session, uploadControls(install, signal), signOut);
  let visit: Visit | undefined;
  let view: View | undefined;
  let gestures = 0;
  let refreshing = false;

  function go(address: string): Promise<void> {
    if (location.hash === address) return open();
    if (visit && view) savePlace(visit.place);
    history.pushState(null, "", address);
    return open();
  }

  function followAddress(): void {
    if (visit && view) savePlace(visit.place);
    clearFailures();
    open();
  }

  function trackIdleness(): IdleTracker {
    const began = { visit, gestures };
    const isIdle = (): boolean =>
      visit === began.visit && gestures === began.gestures && !document.querySelector("dialog");
    return {
      isIdle,
      openIfIdle(address) {
        const mayOpen = isIdle() && !view?.isReview;
        if (mayOpen) go(address);
        else refresh();
        return mayOpen;
      },
    };
  }

  function noteGesture({ target }: Event): void {
    if (!(target instanceof Element && target.closest("dialog"))) gestures++;
  }

  function readWidgets(): Promise<Widget[]> {
    const reading = api.widgets();
    reading.then(
      (widgets) => {
        head.showWaiting(widgets.filter(isAwaitingReview).length);
        fill(outage);
        clearOutages();
      },
      (error: unknown) => fill(outage, "This page may be out of date. ", isolated(explain(error))),
    );
    return reading;
  }

  async function open(): Promise<void> {
    const [address = "", ...query] = location.hash.split("?");
    const route = routeFor(address);
    const isOver = (): boolean => visit !== opening || signal.aborted;
    const opening: Visit = {
      session,
      install,
      query: new URLSearchParams(query.join("?")),
      place: currentPlace(),
      widgets: readWidgets(),
      isOver,
      reload: async () => (isOver() ? refresh() : open()),
      go: async (next) => (isOver() ? refresh() : go(next)),
    };
    visit = opening;
    view = undefined;
    cancelConfirmation();
    head.markCurrent(route);
    fill(main, el("p", { class: "loading", role: "status" }, "Loading…"));

    const opened = await route.open(opening).catch((error: unknown) => failedView(error, open));
    if (isOver()) return;
    view = opened;
    document.title = `${view.title} · Widget console`;
    fill(main, view.content);
    restorePlace(opening.place, main);
  }

  async function refresh(): Promise<void> {
    const shown = view;
    if (document.hidden || refreshing || !shown || signal.aborted) return;
    refreshing = true;
    const widgets = await readWidgets().catch(() => undefined);
    refreshing = false;
    if (widgets && view === shown) shown.refresh?.(widgets);
  }

  const timer = setInterval(refresh, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", refresh, { signal });
  for (const type of ["pointerdown", "keydown", "wheel"])
    addEventListener(type, noteGesture, { signal, passive: true });
  addEventListener("hashchange", followAddress, { signal });
  open();
  return [head.element, outage, main];
}
