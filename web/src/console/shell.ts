// The signed-in page: it opens the view that the address names, and keeps it told of changes.
import { api } from "./api.ts";
import { cancelConfirmation } from "./confirm.ts";
import { type Content, el, fill, isolated } from "./dom.ts";
import { failedView } from "./failed.ts";
import { explain } from "./format.ts";
import { masthead } from "./masthead.ts";
import { routeFor } from "./routes.ts";
import type { Session, Widget } from "./types.ts";
import { uploadControls } from "./upload.ts";
import type { View } from "./view.ts";

const REFRESH_MS = 5000;

/** Runs until `signal` aborts. */
export function shell(session: Session, signOut: () => Promise<void>, signal: AbortSignal): Content {
  const main = el("main");
  const outage = el("p", { class: "outage", role: "status" });
  const head = masthead(session, uploadControls(go, signal), signOut);
  let view: View | undefined;
  let visits = 0;
  let refreshing = false;

  function go(address: string): void {
    if (signal.aborted) return;
    if (location.hash === address) open();
    else location.hash = address;
  }

  function readWidgets(): Promise<Widget[]> {
    const reading = api.widgets();
    reading.then(
      (widgets) => {
        head.showWaiting(widgets.filter((widget) => widget.waiting).length);
        fill(outage);
      },
      (error: unknown) => fill(outage, "This page may be out of date. ", isolated(explain(error))),
    );
    return reading;
  }

  async function open(): Promise<void> {
    const visit = ++visits;
    const route = routeFor(location.hash);
    view = undefined;
    cancelConfirmation();
    head.markCurrent(route);
    fill(main, el("p", { class: "loading", role: "status" }, "Loading…"));

    const opened = await route
      .open({ session, widgets: readWidgets(), reload: open })
      .catch((error: unknown) => failedView(error, open));
    if (visit !== visits || signal.aborted) return;
    view = opened;
    document.title = `${view.title} · Widget console`;
    fill(main, view.content);
    scrollTo(0, 0);
    main.querySelector("h1")?.focus({ preventScroll: true });
  }

  async function refresh(): Promise<void> {
    const shown = view;
    if (document.hidden || refreshing || !shown) return;
    refreshing = true;
    const widgets = await readWidgets().catch(() => undefined);
    refreshing = false;
    if (widgets && view === shown) shown.refresh?.(widgets);
  }

  const timer = setInterval(refresh, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", refresh, { signal });
  addEventListener("hashchange", open, { signal });
  open();
  return [head.element, outage, main];
}
