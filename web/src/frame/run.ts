// One run of a widget, from fetching its session until it stops.

import type { Problem } from "../common/problems.ts";
import { isObject, object } from "../rpc/shape.ts";
import type { Events, Info, Meta, Theme } from "../sdk/api.d.ts";
import { PROTOCOL } from "../sdk/wire.ts";
import { Connection } from "./connection.ts";
import { focusInside } from "./enclosure.ts";
import { FramedPage } from "./framed-page.ts";
import type { HostEvent, HostSettings } from "./host-api.ts";
import { HostLink } from "./host-link.ts";
import { hostMethods, type PaneOpener } from "./host-methods.ts";
import { Lease } from "./lease.ts";
import { type LookListener, lookMethods } from "./look.ts";
import { patchMeta } from "./meta.ts";
import { type Methods, method } from "./method.ts";
import { type Presence, presenceOf, watchPresence } from "./presence.ts";
import { serverMethods } from "./server-methods.ts";
import {
  entryUrl,
  fetchSession,
  findPane,
  type Manifest,
  type Pane,
  type Session,
  type SessionSource,
} from "./session.ts";
import { WidgetStop } from "./stop.ts";
import { storageMethods } from "./storage-methods.ts";
import { runTrusted } from "./trusted.ts";

const LOAD_TIMEOUT_MS = 60_000;
// Time for `dispose` to arrive. The frame is hidden meanwhile, and can only save.
const DISPOSE_MS = 250;

export interface Settings {
  source: SessionSource;
  /** The session to start with, if it has been fetched already. */
  first: Session | undefined;
  pane: string | null;
  allowTrusted: boolean;
}

/** What a run needs of its element. */
export interface Owner extends LookListener {
  element: HTMLElement;
  stage: HTMLElement;
  host: HostSettings;
  theme(): Theme;
  meta(): Meta;
  setMeta(meta: Meta): void;
  paneOpener(): PaneOpener | undefined;
  opened(widget: Manifest, pane: Pane): void;
  ready(): void;
  /** With no reason, the widget goes on. */
  paused(reason: string | undefined): void;
  outdated(): void;
  problem(problem: Problem): void;
  stopped(why: WidgetStop): void;
}

export class Run {
  readonly #owner: Owner;
  readonly #lifetime = new AbortController();
  #connection: Connection | undefined;
  #content: HTMLElement | undefined;
  #page: FramedPage | undefined;
  #lease: Lease | undefined;
  #hostLink: HostLink | undefined;
  #presence: Presence | undefined;
  #hadFocus = false;
  readonly #deadline: number;

  constructor(settings: Settings, owner: Owner) {
    this.#owner = owner;
    const tooSlow = new WidgetStop("timeout", "The widget took over a minute to load. Reload it to try again.");
    this.#deadline = setTimeout(() => this.#stop(tooSlow), LOAD_TIMEOUT_MS);
    this.#start(settings).catch((error: unknown) => {
      this.#stop(error instanceof WidgetStop ? error : new WidgetStop("load", "The widget could not load.", error));
    });
  }

  get session(): Session | undefined {
    return this.#lease?.session;
  }

  notify<E extends keyof Events>(event: E, params: Events[E]): void {
    this.#connection?.notify(event, params);
  }

  emit(event: HostEvent): void {
    this.#hostLink?.emit(event);
  }

  contextChanged(): void {
    this.#hostLink?.contextChanged();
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

  #pause(reason: string | undefined): void {
    const content = this.#content;
    if (!content || !this.#presence) {
      // Nothing has been typed yet, and the page may have loaded only in part.
      if (reason) this.#stop(new WidgetStop("unreachable", reason));
      return;
    }
    if (!reason && !content.inert) return;
    if (!content.inert) this.#hadFocus = presenceOf(this.#owner.element).focused;
    // An inert frame can keep the keyboard.
    if (reason && this.#hadFocus && !content.inert) content.blur();
    content.inert = reason !== undefined;
    this.#owner.paused(reason);
    const isFocusFree = document.activeElement === document.body;
    if (!reason && this.#hadFocus && isFocusFree && content instanceof HTMLIFrameElement) focusInside(content);
  }

  async #start({ source, first, pane: paneName, allowTrusted }: Settings): Promise<void> {
    const owner = this.#owner;
    const { signal } = this.#lifetime;
    const session = first ?? (await fetchSession(source));
    const pane = findPane(session.widget, paneName);
    const url = entryUrl(session, pane);
    if (session.widget.kind === "trusted" && !allowTrusted) {
      throw new WidgetStop("untrusted", "The widget asks for full access to this page, which needs allow-trusted.");
    }
    if (signal.aborted) return;
    const lease = new Lease(source, session, signal, {
      pause: (reason) => this.#pause(reason),
      outdated: owner.outdated,
      stop: this.#stop,
    });
    this.#lease = lease;
    const widget: Manifest = {
      ...session.widget,
      get permissions() {
        return [...lease.permissions];
      },
    };
    const link = new HostLink(owner.host, widget, pane, lease, (event, params) => connection.notify(event, params));
    this.#hostLink = link;
    const connection: Connection = new Connection(
      this.#methods(widget, pane, lease),
      (name) => link.findMethod(name),
      () => ({ ...this.#greet(widget, pane), context: link.greet() }),
    );
    this.#connection = connection;
    const opened = lease.confirmed().then(() => {
      if (!signal.aborted) owner.opened(widget, pane);
      if (!signal.aborted) watchPresence(() => this.#reportPresence(), signal);
    });

    if (widget.kind === "trusted") {
      await opened;
      if (signal.aborted) return;
      // In the light DOM, where the page's styles and the module's own selectors reach it.
      this.#content = owner.element.appendChild(document.createElement("div"));
      await runTrusted(url, this.#content, () => (signal.aborted ? undefined : connection.offerPort()), signal);
    } else {
      const frame = Object.assign(document.createElement("iframe"), { title: widget.name });
      this.#content = frame;
      const pageOwner = { lease, connection, lifetime: signal, opened, problem: owner.problem, stop: this.#stop };
      this.#page = new FramedPage(frame, owner.stage, url, pageOwner);
      await this.#page.reachable;
    }
  }

  #methods(widget: Manifest, pane: Pane, lease: Lease): Methods {
    const owner = this.#owner;
    return {
      "theme.get": () => owner.theme(),
      "meta.get": () => ({ meta: owner.meta() }),
      "meta.set": method("{patch: {...}}", object({ patch: isObject }), ({ patch }) =>
        owner.setMeta(patchMeta(owner.meta(), patch)),
      ),
      ...lookMethods(widget, pane, owner),
      ...hostMethods(widget, lease, owner.paneOpener),
      ...serverMethods(widget, lease),
      ...storageMethods({ ...lease.session, widget }, lease, this.#lifetime.signal, (keys) =>
        this.notify("storage", { keys }),
      ),
    };
  }

  #greet({ id, version, permissions }: Manifest, pane: Pane): Omit<Info, "context"> {
    const owner = this.#owner;
    const isFirst = !this.#presence;
    this.#presence = presenceOf(owner.element);
    clearTimeout(this.#deadline);
    this.#page?.greeted();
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
