// One attempt to show a remote: its frame, the host's half of the handshake, and the timers.

import { type ErrorCode, RemoteComponentError, toWireError } from "../protocol/errors.ts";
import { type FocusParams, type InitializeRequest, initializeRequest, PROTOCOL } from "../protocol/messages.ts";
import { Enclosure } from "./enclosure.ts";
import { type FramePlan, planFrame } from "./frame-plan.ts";
import { type Props, SharedProps } from "./props.ts";
import { type Holder, Session } from "./session.ts";
import type { Settings } from "./settings.ts";

/** How long a loaded frame may stay silent. */
const MAX_SILENCE_MS = 3000;
/** How close to the viewport a lazy remote starts to load. */
const LAZY_MARGIN = "400px";

const FOREIGN_RUNTIME =
  "has a runtime that hears only its parent, which takes an inline script that this page's CSP refuses. " +
  "Give this page's scripts a nonce, or serve the remote with the runtime of this version.";

export interface LoadHolder extends Holder {
  /** The frame is on its way, or a document in it has connected. That happens again if it reloads itself. */
  loading(): void;
  /** The attempt is over, and must be closed. */
  failed(error: RemoteComponentError): void;
}

export class Load {
  readonly #settings: Settings;
  readonly #holder: LoadHolder;
  readonly #props = new SharedProps();
  readonly #lifetime = new AbortController();
  #enclosure: Enclosure | undefined;
  #session: Session | undefined;
  #sessionId: string | undefined;
  /** Why the frame's last handshake was ignored. */
  #mismatch: string | undefined;
  #readyTimer: number | undefined;
  #silenceTimer: number | undefined;

  constructor(settings: Settings, holder: LoadHolder) {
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

  close(): void {
    clearTimeout(this.#readyTimer);
    clearTimeout(this.#silenceTimer);
    this.#holder.stage.unmount();
    this.#lifetime.abort();
    this.#session?.close();
  }

  #startWhenNear(): void {
    const { signal } = this.#lifetime;
    const onSighting = (entries: IntersectionObserverEntry[]): void => {
      if (signal.aborted || !entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      void this.#start();
    };
    const observer = new IntersectionObserver(onSighting, { rootMargin: LAZY_MARGIN });
    observer.observe(this.#holder.stage.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  async #start(): Promise<void> {
    const { signal } = this.#lifetime;
    this.#awaitReady();
    this.#holder.loading();
    try {
      const mounted = this.#holder.stage.mount(() => this.#session?.resized());
      const [plan, outer] = await Promise.all([planFrame(this.#settings, signal), mounted]);
      if (!signal.aborted) this.#mount(plan, outer);
    } catch (error) {
      const code = error instanceof RemoteComponentError ? error.code : "load";
      this.#fail(code, (error as Error).message);
    }
  }

  #mount(plan: FramePlan, outer: HTMLIFrameElement): void {
    const { signal } = this.#lifetime;
    const { sandbox, allow } = this.#settings;
    const attributes = { sandbox: sandbox.join(" "), allow, ...plan.attributes };
    const enclosure = new Enclosure(outer, { ...plan, attributes }, ({ code, message }) => this.#fail(code, message));
    this.#enclosure = enclosure;
    const { frame } = enclosure;
    const onMessage = ({ source, origin, data }: MessageEvent<unknown>): void => {
      if (source && source === frame.contentWindow && initializeRequest(data)) this.#onRequest(plan, origin, data);
    };
    addEventListener("message", onMessage, { signal });
    const isOnItsWay = plan.start?.(frame, (reason) => this.#fail("load", `was refused by the shim: ${reason}`));
    const onLoad = (): void => {
      if (this.#isOnHostOrigin(frame)) this.#fail("security", "moved to this page's origin, so it was removed.");
      else this.#awaitHandshake(plan, isOnItsWay);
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
    const { timeoutMs } = this.#settings;
    this.#readyTimer ??= setTimeout(() => {
      const stage = this.#session ? "it connected, but never finished loading" : "it never connected";
      const reason = this.#mismatch ?? `${stage}. Check the page, or raise timeout.`;
      this.#fail("timeout", `was not ready within ${timeoutMs} ms: ${reason}`);
    }, timeoutMs);
  }

  #awaitHandshake(plan: FramePlan, isOnItsWay?: () => boolean): void {
    clearTimeout(this.#silenceTimer);
    this.#silenceTimer = setTimeout(async () => {
      if (this.#session || isOnItsWay?.()) return;
      const reason = this.#mismatch ?? (await plan.explainSilence());
      if (!this.#session) this.#fail("load", `did not start: ${reason}`);
    }, MAX_SILENCE_MS);
  }

  #fail(code: ErrorCode, what: string): void {
    if (this.#lifetime.signal.aborted) return;
    this.#holder.failed(new RemoteComponentError(code, `${this.#settings.url?.href ?? "The html document"} ${what}`));
  }

  #onRequest(plan: FramePlan, origin: string, request: InitializeRequest): void {
    const { nonce, session, protocol } = request.params;
    if (origin !== plan.origin) {
      this.#mismatch =
        origin === "null"
          ? "its server makes it opaque. Set a sandbox without allow-same-origin."
          : `the frame moved to ${origin}. Point src at the final address.`;
    } else if (nonce !== plan.nonce) {
      this.#mismatch = "its handshake had the wrong nonce. The URL's fragment must last until the runtime starts.";
    } else if (protocol.min > PROTOCOL || protocol.max < PROTOCOL) {
      this.#refuse(plan, request);
    } else if (session !== this.#sessionId) {
      this.#accept(plan, request);
    }
  }

  #accept(plan: FramePlan, request: InitializeRequest): void {
    this.#session?.close();
    this.#holder.stage.showFrame(false);
    this.#sessionId = request.params.session;
    this.#mismatch = undefined;
    this.#awaitReady();

    const { port1, port2 } = new MessageChannel();
    this.#session = new Session(port1, this.#settings, plan, this.#props, {
      ...this.#holder,
      ready: () => {
        clearTimeout(this.#readyTimer);
        this.#readyTimer = undefined;
        this.#holder.ready();
      },
    });
    this.#holder.loading();
    this.#answer(plan, request, { result: { nonce: plan.nonce, protocol: PROTOCOL, init: this.#session.init } }, [
      port2,
    ]);
  }

  #refuse(plan: FramePlan, request: InitializeRequest): void {
    const { protocol } = request.params;
    const what = `speaks protocol ${protocol.min} to ${protocol.max}, and this host ${PROTOCOL}. Update the older one.`;
    const wire = toWireError(new RemoteComponentError("protocol", `The remote ${what}`));
    const data = { ...wire, nonce: plan.nonce, supported: { min: PROTOCOL, max: PROTOCOL } };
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
