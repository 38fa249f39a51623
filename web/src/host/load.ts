// One attempt to show a remote: its frame, the host's half of the handshake, and the timers.

import { rateLimit } from "../common/problems.ts";
import { type ErrorCode, RemoteComponentError, toWireError } from "../protocol/errors.ts";
import { type FocusParams, PROTOCOL } from "../protocol/messages.ts";
import { type InitializeRequest, initializeRequest } from "../protocol/remote-messages.ts";
import { errorStatusOf, explainStatus } from "./diagnose.ts";
import { Enclosure } from "./enclosure.ts";
import { type FramePlan, planFrame } from "./frame-plan.ts";
import type { Holder, Remote } from "./holder.ts";
import { type Props, SharedProps } from "./props.ts";
import { PageChosenUrl } from "./request.ts";
import { Session } from "./session.ts";
import type { Settings } from "./settings.ts";

/** How long a loaded frame may stay silent. */
const MAX_SILENCE_MS = 3000;
const VIOLATION_WAIT_MS = 250;
/** How close to the viewport a lazy remote starts to load. */
const LAZY_MARGIN = "400px";

const FOREIGN_RUNTIME =
  "has a runtime that hears only its parent, which takes an inline script that this page's CSP refuses. " +
  "Give this page's scripts a nonce, or serve the remote with the runtime of this version.";
const NO_RUNTIME = "moved to a page that has no runtime, such as an error page or a file. Check its links and forms.";

export class Load implements Remote {
  readonly #holder: Holder;
  readonly #props = new SharedProps();
  readonly #passesRateLimit = rateLimit();
  #settings: Settings;
  /** Ends with the frame. */
  #lifetime = new AbortController();
  #enclosure: Enclosure | undefined;
  #session: Session | undefined;
  /** Of the last page that connected from this frame. */
  #sessionId: string | undefined;
  /** Why the frame's last handshake was ignored. */
  #mismatch: string | undefined;
  #readyTimer: number | undefined;
  #silenceTimer: number | undefined;

  constructor(settings: Settings, holder: Holder) {
    this.#settings = settings;
    this.#holder = holder;
    if (settings.lazy) this.#startWhenNear();
    else void this.#start();
  }

  setProps(props: Props): void {
    const { change, errors } = this.#props.replace(props);
    if (change) this.#session?.sendProps(change);
    for (const error of errors) this.#holder.error(error);
  }

  focus(target: FocusParams["target"]): void {
    this.#session?.focus(target);
  }

  /** The element has moved, and kept its frame. */
  moved(): void {
    this.#session?.moved();
  }

  /** The frame stays in view until the holder clears the stage, or the next one is shown. */
  close(): void {
    this.#cancelDeadline();
    this.#closeFrame();
  }

  #closeFrame(): void {
    clearTimeout(this.#silenceTimer);
    this.#holder.stage.retire();
    this.#lifetime.abort();
    this.#closeSession();
  }

  #closeSession(): void {
    this.#session?.close();
    this.#session = undefined;
  }

  #startWhenNear(): void {
    const { signal } = this.#lifetime;
    const onIntersection = (entries: IntersectionObserverEntry[]): void => {
      if (signal.aborted || !entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      void this.#start();
    };
    const observer = new IntersectionObserver(onIntersection, { rootMargin: LAZY_MARGIN });
    observer.observe(this.#holder.stage.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  async #start(): Promise<void> {
    const { signal } = this.#lifetime;
    const { html } = this.#settings;
    this.#holder.loading();
    try {
      // A stream has no deadline until it ends.
      if (typeof html !== "object") this.#awaitReady();
      const mounted = this.#holder.stage.mount(() => this.#session?.resized());
      const [plan, outer] = await Promise.all([planFrame(this.#settings, signal), mounted]);
      if (signal.aborted) return;
      this.#mount(plan, outer);
      if (typeof html === "object")
        await html.ended.then(() => signal.aborted || this.#session?.isShown || this.#awaitReady());
    } catch (error) {
      const code = error instanceof RemoteComponentError ? error.code : "load";
      if (!signal.aborted) this.#fail(code, (error as Error).message);
    }
  }

  /** A page in the shim has no address to load from, so its next page, or its reload, takes a new frame. */
  #restart(url: URL | undefined): void {
    this.#closeFrame();
    this.#lifetime = new AbortController();
    this.#sessionId = undefined;
    if (url) this.#settings = { ...this.#settings, url, html: undefined };
    void this.#start();
  }

  #mount(plan: FramePlan, outer: HTMLIFrameElement): void {
    const { signal } = this.#lifetime;
    const { sandbox, allow } = this.#settings;
    const attributes = { sandbox: sandbox.join(" "), allow, ...plan.attributes };
    const onBlocked = ({ code, message }: RemoteComponentError): unknown =>
      signal.aborted || this.#fail(code, code === "security" ? `${message} ${plan.blockedMoveAdvice}` : message);
    const enclosure = new Enclosure(outer, { ...plan, attributes }, onBlocked);
    this.#enclosure = enclosure;
    const { frame } = enclosure;
    enclosure.onMessage(({ origin, data }) => initializeRequest(data) && this.#onRequest(plan, origin, data), signal);
    const isDelivering = plan.start?.(enclosure, (reason) => this.#fail("load", `was refused by the shim: ${reason}`));
    const onLoad = (): void => {
      if (this.#isOnHostOrigin(frame)) this.#fail("security", "moved to this page's origin, so it was removed.");
      else this.#awaitHandshake(plan, isDelivering);
    };
    frame.addEventListener("load", onLoad, { signal });
    enclosure.show();
  }

  /** A page that may leave its origin, or that has a Blob URL of the host's, gets past the check of `src`. */
  #isOnHostOrigin({ contentDocument }: HTMLIFrameElement): boolean {
    const isReachable = contentDocument !== null && contentDocument.URL !== "about:blank";
    return isReachable && !this.#settings.options.dangerouslyAllowSameOrigin;
  }

  /** A document that keeps reconnecting does not move the deadline. */
  #awaitReady(): void {
    const { timeoutMs, url } = this.#settings;
    this.#readyTimer ??= setTimeout(async () => {
      // Firefox fires no load for an error that has no body.
      const status = url && !this.#sessionId && (await errorStatusOf(url));
      const stage = this.#session ? "it connected, but never finished loading" : "it never connected";
      const reason = this.#mismatch ?? `${stage}. Check the page, or raise timeout.`;
      if (this.#readyTimer === undefined) return;
      if (status) this.#fail("load", `did not start: ${explainStatus(status)}`);
      else this.#fail("timeout", `was not ready within ${timeoutMs} ms: ${reason}`);
    }, timeoutMs);
  }

  #cancelDeadline(): void {
    clearTimeout(this.#readyTimer);
    this.#readyTimer = undefined;
  }

  #awaitHandshake(plan: FramePlan, isDelivering?: () => boolean): void {
    const { signal } = this.#lifetime;
    clearTimeout(this.#silenceTimer);
    this.#silenceTimer = setTimeout(async () => {
      this.#silenceTimer = undefined;
      if (this.#session || isDelivering?.()) return;
      const reason = this.#mismatch ?? (this.#sessionId ? `it ${NO_RUNTIME}` : await plan.explainSilence());
      if (!this.#session && !signal.aborted) this.#fail("load", `did not start: ${reason}`);
    }, MAX_SILENCE_MS);
  }

  #named(code: ErrorCode, what: string): RemoteComponentError {
    return new RemoteComponentError(code, `${this.#settings.url?.href ?? "The html document"} ${what}`);
  }

  #fail(code: ErrorCode, what: string): void {
    if (!this.#lifetime.signal.aborted) this.#holder.failed(this.#named(code, what));
  }

  #onRequest(plan: FramePlan, origin: string, request: InitializeRequest): void {
    const { nonce, session, protocol, enclosable, status } = request.params;
    // Our runtime takes the nonce out of the address, so a later page has none. It needs none where it must be the
    // publisher's: in an enclosure that keeps it there, or on the publisher's origin.
    const needsNoNonce = enclosable === true && (plan.destinations !== undefined || origin !== "null");
    if (origin !== plan.origin) {
      this.#mismatch =
        origin === "null"
          ? "its server makes it opaque. Set a sandbox without allow-same-origin."
          : `the frame moved to ${origin}. Point src at the final address.`;
    } else if (nonce !== plan.nonce && !(nonce === "" && needsNoNonce)) {
      this.#mismatch = "its handshake had the wrong nonce. The URL's fragment must last until the runtime starts.";
    } else if (protocol.min > PROTOCOL || protocol.max < PROTOCOL) {
      this.#refuse(plan, request);
    } else if (session !== this.#sessionId) {
      const isErrorPage = typeof status === "number" && (status === 404 || status === 410 || status >= 500);
      const why = isErrorPage && explainStatus(status);
      // A later page may be the application's own, with a way back.
      if (why && this.#sessionId) this.#report(this.#named("resource", `moved to a page for which ${why}`));
      if (why && !this.#sessionId) this.#fail("load", `did not start: ${why}`);
      else this.#accept(plan, request);
    }
  }

  #report(error: RemoteComponentError): void {
    if (this.#passesRateLimit(error.message)) this.#holder.error(error);
  }

  #accept(plan: FramePlan, request: InitializeRequest): void {
    this.#closeSession();
    this.#sessionId = request.params.session;
    this.#mismatch = undefined;
    if (typeof this.#settings.html !== "object") this.#awaitReady();

    const { port1, port2 } = new MessageChannel();
    this.#session = new Session(port1, this.#settings, plan, this.#props, {
      ...this.#holder,
      ready: () => {
        this.#cancelDeadline();
        this.#holder.ready();
      },
      error: (error) => this.#report(error),
      // Only a page that the frame itself loads can still be arriving.
      streaming: () => this.#settings.url && !this.#settings.shim && this.#cancelDeadline(),
      leaving: (hash) => this.#onLeaving(plan, hash),
      goTo: (url) => this.#restart(new PageChosenUrl(url)),
      startRemote: (settings, holder) =>
        new Load(settings.url ? { ...settings, url: new PageChosenUrl(settings.url) } : settings, holder),
    });
    const result = { nonce: request.params.nonce, protocol: PROTOCOL, init: this.#session.init };
    this.#holder.loading();
    this.#answer(plan, request, { result }, [port2]);
  }

  #onLeaving(plan: FramePlan, hash: string): void {
    const { shim, url } = this.#settings;
    if (shim) {
      // The enclosure may be about to say that the page tried to go elsewhere, which is no reload.
      const { signal } = this.#lifetime;
      const again =
        url && Object.assign(url instanceof PageChosenUrl ? new PageChosenUrl(url) : new URL(url), { hash });
      setTimeout(() => signal.aborted || this.#restart(again), VIOLATION_WAIT_MS);
      return;
    }
    // A recent load event may be the next page's, which overtook this message. That page gets the whole wait.
    if (this.#silenceTimer) this.#awaitHandshake(plan);
    this.#closeSession();
    this.#awaitReady();
    this.#holder.loading();
  }

  #refuse(plan: FramePlan, request: InitializeRequest): void {
    const { protocol, nonce } = request.params;
    const what = `speaks protocol ${protocol.min} to ${protocol.max}, and this host ${PROTOCOL}. Update the older one.`;
    const wire = toWireError(new RemoteComponentError("protocol", `The remote ${what}`));
    const data = { ...wire, nonce, supported: { min: PROTOCOL, max: PROTOCOL } };
    this.#answer(plan, request, { error: { code: -32600, message: wire.message, data } });
    this.#fail("protocol", what);
  }

  /** Names the origin, so that a frame that has since navigated away gets nothing. An opaque one has no name. */
  #answer({ origin }: FramePlan, { id, params }: InitializeRequest, outcome: object, ports: MessagePort[] = []): void {
    const view = this.#holder.stage.view;
    const post = params.enclosable === true ? view?.postMessage.bind(view) : this.#enclosure?.postAsParent;
    if (post) post({ jsonrpc: "2.0", id, ...outcome }, origin === "null" ? "*" : origin, ports);
    else this.#fail("load", FOREIGN_RUNTIME);
  }
}
