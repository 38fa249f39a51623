// One attempt to show a remote: its frame, the host's half of the handshake, and the timers.

import { RemoteComponentError, toWireError } from "../protocol/errors.ts";
import { type Init, type InitializeRequest, initializeRequest, PROTOCOL } from "../protocol/messages.ts";
import { randomToken, withNonce } from "../protocol/nonce.ts";
import { explainSilence } from "./diagnose.ts";
import { type Props, SharedProps } from "./props.ts";
import { Session, type SessionEvents } from "./session.ts";
import type { Settings } from "./settings.ts";
import type { Stage } from "./stage.ts";

/** How long a loaded frame may stay silent. */
const MAX_SILENCE_MS = 3000;

export interface LoadEvents extends SessionEvents {
  /** A document in the frame has connected. That happens again if it reloads itself. */
  loading(): void;
  /** The attempt is over, and must be closed. */
  failed(error: RemoteComponentError): void;
}

export class Load {
  readonly #settings: Settings;
  readonly #stage: Stage;
  readonly #events: LoadEvents;
  readonly #frame: HTMLIFrameElement;
  readonly #nonce = randomToken();
  readonly #props = new SharedProps();
  readonly #lifetime = new AbortController();
  #session: Session | undefined;
  #sessionId: string | undefined;
  /** Why the frame's last handshake was ignored. */
  #mismatch: string | undefined;
  #readyTimer: number | undefined;
  #silenceTimer: number | undefined;

  constructor(settings: Settings, stage: Stage, events: LoadEvents) {
    this.#settings = settings;
    this.#stage = stage;
    this.#events = events;
    const { signal } = this.#lifetime;
    addEventListener("message", (event) => this.#onMessage(event), { signal });
    this.#frame = stage.mount(withNonce(settings.url, this.#nonce), settings, () => this.#session?.sendLayout());
    this.#frame.addEventListener("load", () => this.#awaitHandshake(), { signal, once: true });
    this.#awaitReady();
  }

  setProps(props: Props): void {
    const { change, errors } = this.#props.replace(props);
    if (change) this.#session?.sendProps(change);
    for (const error of errors) this.#events.error(error);
  }

  close(): void {
    clearTimeout(this.#readyTimer);
    clearTimeout(this.#silenceTimer);
    this.#stage.unmount();
    this.#lifetime.abort();
    this.#session?.close();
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

  #awaitHandshake(): void {
    const { signal } = this.#lifetime;
    this.#silenceTimer = setTimeout(async () => {
      if (this.#session) return;
      const reason = this.#mismatch ?? (await explainSilence(this.#settings.url, signal));
      if (!this.#session && !signal.aborted) this.#fail("load", `did not start: ${reason}`);
    }, MAX_SILENCE_MS);
  }

  #fail(code: "timeout" | "load" | "protocol", what: string): void {
    this.#events.failed(new RemoteComponentError(code, `${this.#settings.url.href} ${what}`));
  }

  #onMessage({ source, origin, data }: MessageEvent<unknown>): void {
    if (!source || source !== this.#frame.contentWindow || !initializeRequest(data)) return;
    const { nonce, session, protocol } = data.params;
    if (origin !== this.#settings.origin) {
      this.#mismatch =
        origin === "null"
          ? "its server makes it opaque. Set a sandbox without allow-same-origin."
          : `the frame moved to ${origin}. Point src at the final address.`;
    } else if (nonce !== this.#nonce) {
      this.#mismatch = "its handshake had the wrong nonce. The URL's fragment must last until the runtime starts.";
    } else if (protocol.min > PROTOCOL || protocol.max < PROTOCOL) {
      this.#refuse(data);
    } else if (session !== this.#sessionId) {
      this.#accept(data);
    }
  }

  #accept({ id, params }: InitializeRequest): void {
    this.#session?.close();
    this.#stage.showFrame(false);
    this.#sessionId = params.session;
    this.#mismatch = undefined;
    this.#awaitReady();

    const { port1, port2 } = new MessageChannel();
    const init: Init = {
      src: this.#settings.url.href,
      props: this.#props.all,
      theme: { inherited: {}, vars: {}, fonts: [], lang: "", rootFontSize: "" },
      layout: this.#stage.layout,
    };
    this.#session = new Session(port1, init.layout, this.#stage, this.#props, {
      error: this.#events.error,
      ready: () => {
        clearTimeout(this.#readyTimer);
        this.#readyTimer = undefined;
        this.#events.ready();
      },
    });
    this.#answer({ id, result: { nonce: this.#nonce, protocol: PROTOCOL, init } }, [port2]);
    this.#events.loading();
  }

  #refuse({ id, params: { protocol } }: InitializeRequest): void {
    const what = `speaks protocol ${protocol.min} to ${protocol.max}, and this host ${PROTOCOL}. Update the older one.`;
    const wire = toWireError(new RemoteComponentError("protocol", `The remote ${what}`));
    const data = { ...wire, nonce: this.#nonce, supported: { min: PROTOCOL, max: PROTOCOL } };
    this.#answer({ id, error: { code: -32600, message: wire.message, data } });
    this.#fail("protocol", what);
  }

  /** Names the origin, so that a frame that has since navigated away gets nothing. An opaque one has no name. */
  #answer(message: object, ports: MessagePort[] = []): void {
    const { origin } = this.#settings;
    this.#frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, origin === "null" ? "*" : origin, ports);
  }
}
