// A blank document of the host's own, around a remote's frame. Only Chromium has a header that stops a page from
// navigating its frame to another server, but in every browser the frame-src of the document around it does.

import { addPolicy, FILL, hostNonce } from "../common/enclosure.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import { create } from "./dom.ts";

/** A message's source is the window whose script posts it. */
const RELAY = "postAsParent = (...args) => frames[0].postMessage(...args)";

type Post = (message: unknown, targetOrigin: string, ports: MessagePort[]) => void;

export interface Enclosed {
  attributes: Record<string, string>;
  /** The origins that the frame may show, from its first address on. Undefined lets it go anywhere. */
  destinations: string[] | undefined;
}

export class Enclosure {
  readonly frame: HTMLIFrameElement;
  readonly #view: Window & { postAsParent?: Post };

  /** `outer` is a frame that has loaded an empty document. `onBlocked` says why the page is gone. */
  constructor(
    outer: HTMLIFrameElement,
    { attributes, destinations }: Enclosed,
    onBlocked: (error: RemoteComponentError) => void,
  ) {
    const page = outer.contentDocument;
    if (!page?.defaultView) {
      const what = "cannot be shown by a page that has no origin. Give this page's own frame allow-same-origin.";
      throw new RemoteComponentError("unsupported", what);
    }
    if (destinations?.some((origin) => /[_[]/.test(origin))) {
      const what = "has an underscore or an IPv6 address in its host, which no CSP can name. Use another host name.";
      throw new RemoteComponentError("load", what);
    }
    // This gives about:blank the host's address, whose origin is then the page's referrer.
    if (!outer.hasAttribute("srcdoc")) page.open().close();
    this.#view = page.defaultView;
    if (attributes.srcdoc !== undefined) hideHostAddress(page);

    // A blob: document inherits the page's policy. In WebKit a data: one does not always.
    const ownPolicy = destinations && addPolicy(page, ["frame-src", ...destinations, "blob:"].join(" "));
    page.addEventListener("securitypolicyviolation", (event) => {
      if (event.disposition !== "enforce" || event.effectiveDirective !== "frame-src") return;
      // Firefox and WebKit report a link that downloads data in this way, and leave the page where it is.
      if (event.blockedURI.startsWith("data")) return;
      onBlocked(explainBlock(event.blockedURI, event.originalPolicy.trim() === ownPolicy, destinations));
    });
    // What the page posts to its parent reaches the host, as if nothing were in between.
    this.#view.addEventListener("message", ({ data, origin, source, ports }) => {
      const copy = new MessageEvent("message", { data, origin, ports: [...ports] });
      // Firefox's constructor refuses an opaque window as the source.
      dispatchEvent(Object.defineProperty(copy, "source", { value: source }));
    });

    this.frame = create("iframe", { referrerpolicy: "strict-origin", title: "Content", ...attributes });
    this.frame.style.cssText = FILL;
  }

  /** Passes on what the page in the frame posts to its parent. */
  onMessage(listener: (event: MessageEvent<unknown>) => unknown, signal: AbortSignal): void {
    const { frame } = this;
    this.#view.addEventListener(
      "message",
      (event) => event.source && event.source === frame.contentWindow && listener(event),
      { signal },
    );
  }

  /** Starts the load. Listen to the frame first. */
  show(): void {
    this.#view.document.body.append(this.frame);
  }

  /**
   * For a runtime that hears only its parent. That takes a script in the enclosure, which inherits the host's CSP.
   * Returns undefined if the script is refused.
   */
  get postAsParent(): Post | undefined {
    if (!this.#view.postAsParent) this.#view.document.head.append(create("script", { nonce: hostNonce() }, RELAY));
    return this.#view.postAsParent;
  }
}

/** A srcdoc can read its parent's base URL, which would be the host's whole address. */
function hideHostAddress(page: Document): void {
  const href = `${window.origin}/`;
  page.head.append(create("base", { href }));
  if (page.baseURI === href) return;
  const what = `would learn this page's address, since its CSP does not allow base-uri 'self'. Set isolation="scf".`;
  throw new RemoteComponentError("load", what);
}

function explainBlock(blocked: string, byEnclosure: boolean, destinations: string[] = []): RemoteComponentError {
  if (!byEnclosure)
    return new RemoteComponentError("load", `did not load: this page's frame-src must allow ${blocked}.`);
  // For a redirect, Firefox names the address that was asked for.
  const target = URL.canParse(blocked) ? new URL(blocked).origin : "null";
  const where = target === "null" || destinations.includes(target) ? "another origin" : target;
  return new RemoteComponentError("security", `tried to move to ${where}, so it was removed.`);
}
