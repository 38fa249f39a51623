// A sandboxed widget's frame, inside a blank document of our own. No header stops a frame from navigating
// itself in Firefox, but the frame-src of the document around it does.

import { CONNECT, MISSED_CONNECT, PROTOCOL } from "../sdk/wire.ts";
import { WidgetStop } from "./stop.ts";

const SANDBOX = "allow-scripts allow-forms allow-downloads";
const MARK = "data-widget-enclosure";
const OFFER = "widget-frame-offer";
const FILL = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";

export interface Occupant {
  /** Returns nothing if the widget needs no more ports. */
  offerPort(): MessagePort | undefined;
  stop(why: WidgetStop): void;
}

/**
 * Widgets check that the port comes from their parent, and a message's source is the window whose script
 * posts it. So the enclosure runs this module too, for this function alone.
 */
export function relayIfEnclosure(): void {
  if (!window.frameElement?.hasAttribute(MARK)) return;
  addEventListener(OFFER, (event) => {
    const port = (event as CustomEvent<MessagePort>).detail;
    // An opaque origin has no name to address it by.
    window[0]?.postMessage({ type: CONNECT, protocols: [PROTOCOL] }, "*", [port]);
  });
}

export async function enclose(outer: HTMLIFrameElement, parent: Element, url: URL, occupant: Occupant): Promise<void> {
  outer.setAttribute(MARK, "");
  await loaded(outer, parent);
  const view = outer.contentWindow;
  if (!view) return;
  const { document: page } = view;
  await loadRelay(page);

  const navigated = (): void =>
    occupant.stop(new WidgetStop("navigated", "The widget tried to leave its page, so it was stopped."));
  const offer = (): void => {
    const detail = occupant.offerPort();
    if (detail) view.dispatchEvent(new CustomEvent(OFFER, { detail }));
  };

  // This one file, so that a widget that leaves before it has loaded cannot put another document in its place.
  const onlyEntry = restrictFrames(page, url.origin + url.pathname);
  let hasLoaded = false;
  page.addEventListener("securitypolicyviolation", ({ originalPolicy, disposition, blockedURI }) => {
    // Firefox reports a link that downloads a blob in this way, and leaves the page where it is.
    if (disposition !== "enforce" || (hasLoaded && blockedURI.startsWith("blob"))) return;
    if (hasLoaded || originalPolicy.trim() === onlyEntry) navigated();
    else occupant.stop(blockedByHost("frame-src", url));
  });

  const inner = page.createElement("iframe");
  inner.setAttribute("sandbox", SANDBOX);
  inner.referrerPolicy = "no-referrer";
  inner.title = outer.title;
  inner.style.cssText = FILL;
  inner.src = url.href;
  await loaded(inner, page.body);
  hasLoaded = true;
  inner.addEventListener("load", navigated);
  restrictFrames(page, "'none'");
  offer();

  let askedAgain = false;
  view.addEventListener("message", ({ source, data }) => {
    if (askedAgain || source !== inner.contentWindow || data?.type !== MISSED_CONNECT) return;
    askedAgain = true;
    offer();
  });
}

function loaded(element: HTMLElement, parent: Element): Promise<unknown> {
  return new Promise((resolve, reject) => {
    element.addEventListener("load", resolve);
    element.addEventListener("error", reject);
    parent.append(element);
  });
}

async function loadRelay(page: Document): Promise<void> {
  try {
    const script = page.createElement("script");
    script.type = "module";
    // The enclosure inherits the host's policy.
    script.nonce = document.querySelector<HTMLScriptElement>("script[nonce]")?.nonce ?? "";
    script.src = import.meta.url;
    await loaded(script, page.head);
  } catch (error) {
    throw blockedByHost("script-src", new URL(import.meta.url), error);
  }
}

function restrictFrames(page: Document, source: string): string {
  const content = `frame-src ${source}`;
  page.head.append(Object.assign(page.createElement("meta"), { httpEquiv: "Content-Security-Policy", content }));
  return content;
}

function blockedByHost(directive: string, { origin }: URL, cause?: unknown): WidgetStop {
  return new WidgetStop("load", `The widget could not load. This page's ${directive} must allow ${origin}.`, cause);
}
