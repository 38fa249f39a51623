// A sandboxed widget's frame, inside a blank document of our own. No header stops a frame from navigating
// itself in Firefox, but the frame-src of the document around it does.

import { addPolicy, FILL, hostNonce } from "../common/enclosure.ts";
import { CONNECT, PROBLEM, PROTOCOL, REFOCUS, WANTS_PORT } from "../sdk/wire.ts";
import { WidgetStop } from "./stop.ts";

const SANDBOX = "allow-scripts allow-forms allow-downloads";
const MARK = "data-widget-enclosure";
const OFFER = "widget-frame-offer";

export interface EnclosedPage {
  readonly url: URL;
  readonly hasOwnOrigin: boolean;
  /** WebKit also tells of a load for a new fragment and for a blocked download. */
  loaded(): void;
  wantsPort(): void;
  reports(problem: unknown): void;
  stop(why: WidgetStop): void;
}

export type SendPort = (port: MessagePort) => void;

/**
 * Widgets check that the port comes from their parent, and a message's source is the window whose script
 * posts it. So the enclosure runs this module too, for this function alone.
 */
export function relayIfEnclosure(): void {
  if (!window.frameElement?.hasAttribute(MARK)) return;
  addEventListener(OFFER, (event) => {
    const { port, origin } = (event as CustomEvent<{ port: MessagePort; origin: string }>).detail;
    window[0]?.postMessage({ type: CONNECT, protocols: [PROTOCOL] }, origin, [port]);
  });
}

/** Starts to load the widget's page. Resolves once a port can be sent to it. */
export async function enclose(outer: HTMLIFrameElement, parent: Element, enclosed: EnclosedPage): Promise<SendPort> {
  const { url, hasOwnOrigin } = enclosed;
  // The frame would otherwise be able to lift its own sandbox.
  if (hasOwnOrigin && url.origin === window.origin) {
    throw new WidgetStop("load", "The widget's own origin is this page's; check the gate's origin setting.");
  }
  outer.setAttribute(MARK, "");
  await loaded(outer, parent);
  const view = outer.contentWindow as Window;
  const { document: page } = view;

  // On a shared origin this is one file, so that a widget cannot put another's document in its place.
  const onlyOwn = addPolicy(page, `frame-src ${url.origin}${hasOwnOrigin ? "" : url.pathname}`);
  let hasLoaded = false;
  page.addEventListener("securitypolicyviolation", (violation) => {
    const { originalPolicy, disposition, blockedURI, effectiveDirective } = violation;
    if (disposition !== "enforce" || effectiveDirective.startsWith("script")) return;
    // Firefox and WebKit report a link that downloads a blob in this way, and leave the page where it is.
    if (hasLoaded && blockedURI.startsWith("blob")) return;
    enclosed.stop(hasLoaded || originalPolicy.trim() === onlyOwn ? leftItsPage() : blockedByHost("frame-src", url));
  });

  const inner = page.createElement("iframe");
  inner.setAttribute("sandbox", hasOwnOrigin ? `${SANDBOX} allow-same-origin` : SANDBOX);
  inner.referrerPolicy = "no-referrer";
  inner.title = outer.title;
  inner.style.cssText = FILL;
  inner.src = url.href;
  inner.addEventListener("load", () => {
    hasLoaded = true;
    enclosed.loaded();
  });
  view.addEventListener("message", ({ source, data }) => {
    if (source !== inner.contentWindow) return;
    if (data?.type === WANTS_PORT) enclosed.wantsPort();
    else if (data?.type === PROBLEM) enclosed.reports(data.problem);
  });
  page.body.append(inner);

  await loadRelay(page);
  // An opaque origin has no name to address it by.
  const origin = hasOwnOrigin ? url.origin : "*";
  return (port) => view.dispatchEvent(new CustomEvent(OFFER, { detail: { port, origin } }));
}

/** Gives the keyboard back to the widget in an enclosure. */
export function focusInside(outer: HTMLIFrameElement): void {
  const inner = outer.contentWindow?.[0];
  inner?.focus();
  inner?.postMessage({ type: REFOCUS }, "*");
}

export function leftItsPage(): WidgetStop {
  return new WidgetStop("navigated", "The widget tried to leave its page, so it was stopped.");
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
