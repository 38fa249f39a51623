// A sandboxed widget's frame, inside a blank document of our own. No header stops a frame from navigating
// itself in Firefox, but the frame-src of the document around it does.

import { addPolicy, hostNonce } from "../common/policy.ts";
import { CONNECT, MISSED_CONNECT, PROTOCOL } from "../sdk/wire.ts";
import { WidgetStop } from "./stop.ts";

const SANDBOX = "allow-scripts allow-forms allow-downloads";
const MARK = "data-widget-enclosure";
const OFFER = "widget-frame-offer";
const MAX_OFFERS = 8;
const FILL = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";

export interface Occupant {
  /** Returns nothing if the widget needs no more ports. */
  offerPort(): MessagePort | undefined;
  /** Whether the document that said hello has gone. False if none has. */
  hasLeft(): Promise<boolean>;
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
  let offers = 0;
  const offer = (): void => {
    const detail = offers++ < MAX_OFFERS && occupant.offerPort();
    if (detail) view.dispatchEvent(new CustomEvent(OFFER, { detail }));
  };

  // This one file, so that a widget cannot put another document in its place. WebKit holds even a fragment to this.
  const onlyEntry = addPolicy(page, `frame-src ${url.origin}${url.pathname}`);
  let hasLoaded = false;
  page.addEventListener("securitypolicyviolation", ({ originalPolicy, disposition, blockedURI }) => {
    // Firefox and WebKit report a link that downloads a blob in this way, and leave the page where it is.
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
  offer();

  // WebKit also fires load for a new fragment and for a blocked download, even before the page has loaded.
  inner.addEventListener("load", async () => {
    offer();
    if (await occupant.hasLeft()) navigated();
  });
  view.addEventListener("message", ({ source, data }) => {
    if (source === inner.contentWindow && data?.type === MISSED_CONNECT) offer();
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
    script.nonce = hostNonce();
    script.src = import.meta.url;
    await loaded(script, page.head);
  } catch (error) {
    throw blockedByHost("script-src", new URL(import.meta.url), error);
  }
}

function blockedByHost(directive: string, { origin }: URL, cause?: unknown): WidgetStop {
  return new WidgetStop("load", `The widget could not load. This page's ${directive} must allow ${origin}.`, cause);
}
