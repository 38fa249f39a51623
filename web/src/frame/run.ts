// One run of a widget, from fetching its session until it stops.

import { isObject, object, string } from "../rpc/shape.ts";
import type { Events, Info, Meta, Theme } from "../sdk/api.d.ts";
import { PROTOCOL } from "../sdk/wire.ts";
import { Connection } from "./connection.ts";
import { enclose } from "./enclosure.ts";
import { hostMethods, type PaneOpener } from "./host-methods.ts";
import { Lease } from "./lease.ts";
import { type LookListener, lookMethods } from "./look.ts";
import { patchMeta } from "./meta.ts";
import { type Methods, method } from "./method.ts";
import { type Presence, presenceOf, watchPresence } from "./presence.ts";
import { serverMethods } from "./server-methods.ts";
import type { SessionSource } from "./session.ts";
import { entryUrl, fetchSession, findPane, type Manifest, type Pane, type Session } from "./session.ts";
import { WidgetStop } from "./stop.ts";
import { runTrusted } from "./trusted.ts";

const HELLO_TIMEOUT_MS = 10_000;
const LOAD_TIMEOUT_MS = 60_000;
// Time for `dispose` to arrive. The frame is hidden and its port closed meanwhile.
const DISPOSE_MS = 250;

export interface Settings {
  source: SessionSource;
  pane: string | null;
  allowTrusted: boolean;
}

/** What a run needs of its element. */
export interface Owner extends LookListener {
  element: HTMLElement;
  stage: HTMLElement;
  theme(): Theme;
  meta(): Meta;
  setMeta(meta: Meta): void;
  paneOpener(): PaneOpener | undefined;
  opened(widget: Manifest, pane: Pane): void;
  ready(): void;
  stopped(why: WidgetStop): void;
}

export class Run {
  readonly #owner: Owner;
  readonly #lifetime = new AbortController();
  #connection: Connection | undefined;
  #content: HTMLElement | undefined;
  #presence: Presence | undefined;
  #deadline: number | undefined;

  constructor(settings: Settings, owner: Owner) {
    this.#owner = owner;
    this.#allow(LOAD_TIMEOUT_MS, "The widget took over a minute to load. Reload it to try again.");
    this.#start(settings).catch((error: unknown) => {
      this.#stop(error instanceof WidgetStop ? error : new WidgetStop("load", "The widget could not load.", error));
    });
  }

  notify<E extends keyof Events>(event: E, params: Events[E]): void {
    this.#connection?.notify(event, params);
  }

  close(): void {
    const content = this.#content;
    const listening = this.#connection?.isGreeted;
    this.notify("dispose", {});
    this.#connection?.close();
    this.#lifetime.abort();
    clearTimeout(this.#deadline);
    if (listening && content instanceof HTMLIFrameElement) {
      content.hidden = true;
      setTimeout(() => content.remove(), DISPOSE_MS);
    } else {
      content?.remove();
    }
  }

  readonly #stop = (why: WidgetStop): void => {
    if (this.#lifetime.signal.aborted) return;
    if (why.reason === "navigated") this.#content?.remove();
    this.#owner.stopped(why);
  };

  #allow(milliseconds: number, otherwise: string): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#stop(new WidgetStop("timeout", otherwise)), milliseconds);
  }

  async #start({ source, pane: paneName, allowTrusted }: Settings): Promise<void> {
    const { signal } = this.#lifetime;
    const session = await fetchSession(source);
    const { widget } = session;
    const pane = findPane(widget, paneName);
    const url = entryUrl(session, pane);
    if (widget.kind === "trusted" && !allowTrusted) {
      throw new WidgetStop("untrusted", "The widget asks for full access to this page, which needs allow-trusted.");
    }
    const lease = new Lease(source, session, signal, this.#stop);
    await lease.watch();
    if (signal.aborted) return;

    const connection = new Connection(this.#methods(session, pane, lease), () => this.#greet(widget, pane));
    this.#connection = connection;
    this.#owner.opened(widget, pane);
    if (signal.aborted) return;
    watchPresence(() => this.#reportPresence(), signal);

    if (widget.kind === "trusted") {
      // In the light DOM, where the page's styles and the module's own selectors reach it.
      this.#content = this.#owner.element.appendChild(document.createElement("div"));
      await runTrusted(url, this.#content, this.#offerPort, signal);
    } else {
      const frame = Object.assign(document.createElement("iframe"), { title: widget.name });
      this.#content = frame;
      const hasLeft = (): Promise<boolean> => connection.hasLeft();
      await enclose(frame, this.#owner.stage, url, { offerPort: this.#offerPort, hasLeft, stop: this.#stop });
    }
  }

  readonly #offerPort = (): MessagePort | undefined => {
    if (this.#lifetime.signal.aborted || this.#connection?.isGreeted) return undefined;
    this.#allow(HELLO_TIMEOUT_MS, "The widget did not say hello within 10 seconds; its page must call connect().");
    return this.#connection?.offerPort();
  };

  #methods(session: Session, pane: Pane, lease: Lease): Methods {
    const owner = this.#owner;
    const { widget } = session;
    return {
      "theme.get": () => owner.theme(),
      "meta.get": () => ({ meta: owner.meta() }),
      "meta.set": method("{patch: {...}}", object({ patch: isObject }), ({ patch }) =>
        owner.setMeta(patchMeta(owner.meta(), patch)),
      ),
      ...lookMethods(widget, pane, owner),
      ...hostMethods(widget, lease, owner.paneOpener),
      ...serverMethods(widget, lease, this.#shareWrites(session, lease)),
    };
  }

  /** Returns a function that tells of a write: this frame, and the widget's other frames for this user in any tab. */
  #shareWrites({ widget, user, token }: Session, lease: Lease): (key: string) => void {
    const tell = (key: string): void => this.notify("storage", { keys: [key] });
    const others = new BroadcastChannel(JSON.stringify(["widget-storage", lease.url, widget.id, user ?? token]));
    others.onmessage = ({ data }) => string(data) && tell(data);
    this.#lifetime.signal.addEventListener("abort", () => others.close());
    return (key) => {
      if (this.#lifetime.signal.aborted) return;
      others.postMessage(key);
      tell(key);
    };
  }

  #greet({ id, version, permissions }: Manifest, pane: Pane): Info {
    const owner = this.#owner;
    const isFirst = !this.#presence;
    this.#presence = presenceOf(owner.element);
    clearTimeout(this.#deadline);
    // In a later task, so that whatever the host sends on `ready` follows the answer.
    if (isFirst) setTimeout(() => this.#lifetime.signal.aborted || owner.ready());
    return {
      protocol: PROTOCOL,
      widget: { id, version, pane: pane.name },
      agentmux: { version: "1.0.0", host: "caddy-widgets" },
      permissions,
      theme: owner.theme(),
      meta: owner.meta(),
      ...this.#presence,
    };
  }

  #reportPresence(): void {
    const told = this.#presence;
    if (!told) return;
    const now = presenceOf(this.#owner.element);
    this.#presence = now;
    if (now.visibility !== told.visibility) this.notify("visibility", { state: now.visibility });
    if (now.focused !== told.focused) this.notify("focus", { focused: now.focused });
  }
}
