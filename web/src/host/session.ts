// The conversation with one document in the frame.

import { answerCall } from "../protocol/calls.ts";
import { dialect, type RemoteComponentError } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import * as remote from "../protocol/remote-messages.ts";
import { Channel, handler } from "../rpc/channel.ts";
import { readFileName, readLink } from "./exits.ts";
import type { FramePlan } from "./frame-plan.ts";
import type { Holder, StartRemote } from "./holder.ts";
import { mayLoadForPage } from "./overlay-settings.ts";
import { OverlayStack } from "./overlay-stack.ts";
import { pageErrors } from "./page-errors.ts";
import type { SharedProps } from "./props.ts";
import type { Settings } from "./settings.ts";
import { TOLERANCE_PX } from "./stage.ts";
import type { ThemeWatcher } from "./theme.ts";

/** How long a remote that was measured at another width has to catch up before it is shown anyway. */
const MAX_REVEAL_WAIT_MS = 250;

/** What a session needs beyond its holder. */
export interface Loader extends Holder {
  /** The page is arriving piece by piece. */
  streaming(): void;
  /** The page is being unloaded. `hash` is its last fragment. */
  leaving(hash: string): void;
  /** Shows another page of the publisher, for one in the shim. */
  goTo(url: URL): void;
  startRemote: StartRemote;
}

export class Session {
  /** What the handshake's answer carries. */
  readonly init: messages.Init;
  readonly #channel: Channel;
  readonly #holder: Loader;
  readonly #settings: Settings;
  readonly #plan: FramePlan;
  readonly #overlays: OverlayStack;
  readonly #theme: ThemeWatcher;
  readonly #lifetime = new AbortController();
  #layout: messages.Layout;
  #state: "loading" | "revealing" | "shown" = "loading";
  #revealTimer: number | undefined;
  #seq = 0;

  constructor(port: MessagePort, settings: Settings, plan: FramePlan, props: SharedProps, holder: Loader) {
    const { stage, overlay } = holder;
    this.#holder = holder;
    this.#settings = settings;
    this.#plan = plan;
    this.#layout = stage.layout;
    this.#overlays = new OverlayStack({
      settings,
      holder,
      confinement: plan.confinement,
      startRemote: holder.startRemote,
      channel: () => this.#channel,
      restoreFocus: () => this.focus("restore"),
    });
    this.#channel = new Channel(port, dialect, {
      requests: {
        [messages.CALL]: handler(messages.callParams, (call, signal) => answerCall(props.find(call.ref), call, signal)),
        ...this.#overlays.requests,
      },
      notifications: {
        [messages.READY]: handler(remote.sizeParams, ({ size }) => this.#onReady(size)),
        [messages.PROGRESS]: handler(remote.sizeParams, ({ size }) => this.#onProgress(size)),
        [messages.SIZE_CHANGED]: handler(remote.sizeParams, ({ size }) => this.#onSize(size)),
        [messages.ERROR]: handler(
          remote.errorParams,
          pageErrors(settings, (error) => this.#lifetime.signal.aborted || holder.error(error)),
        ),
        [messages.LEAVING]: handler(remote.leavingParams, ({ hash }) => holder.leaving(hash)),
        [messages.LINK]: handler(remote.linkParams, ({ url, inFrame }) => this.#onLink(url, inFrame === true)),
        [messages.DOWNLOAD]: handler(remote.downloadParams, ({ name, url, file }) =>
          this.#onDownload(readFileName(name, url), file),
        ),
        // A remote may pass on only a focus that it has.
        [messages.FOCUS_EXIT]: handler(
          remote.focusExitParams,
          ({ direction }) => stage.hasFocus && holder.focusExit(direction),
        ),
        [messages.ESCAPE_PRESSED]: handler(remote.noParams, () => this.#overlays.escape() || holder.escape?.()),
        ...this.#overlays.notifications,
      },
    });
    const paint = (theme: messages.Theme): void => {
      stage.paint(theme);
      holder.themed?.(theme);
    };
    this.#theme = stage.watchTheme((theme) => {
      paint(theme);
      this.#channel.notify(messages.THEME_CHANGED, { theme });
    }, this.#lifetime.signal);
    paint(this.#theme.current);
    this.init = {
      src: settings.url?.href ?? "",
      props: props.all,
      theme: this.#theme.current,
      layout: this.#layout,
      nativeTab: true,
      links: [
        ...(plan.destinations || !settings.url ? [] : ["_self"]),
        ...(settings.sandbox.some((token) => token.startsWith("allow-top-navigation")) ? ["_top"] : []),
      ],
      ...(typeof settings.html === "object" && { streaming: true }),
      ...(stage.isShown && { shown: true }),
      ...(overlay && { overlay: { kind: overlay.kind } }),
    };
  }

  sendProps(change: messages.PropsChange): void {
    this.#channel.notify(messages.PROPS_CHANGED, { seq: ++this.#seq, ...change });
  }

  moved(): void {
    this.#holder.stage.observeSurroundings();
    this.#theme.moved();
    this.resized();
  }

  /** A new width may mean that the element has just been displayed, with a theme that changed meanwhile. */
  resized(): void {
    const { layout } = this.#holder.stage;
    if (JSON.stringify(layout) === JSON.stringify(this.#layout)) return;
    if (this.#layout.width === 0) this.#theme.checkSoon();
    this.#layout = layout;
    this.#channel.notify(messages.LAYOUT_CHANGED, { layout });
  }

  focus(target: messages.FocusParams["target"]): void {
    if (this.#state !== "shown" || this.#lifetime.signal.aborted) return;
    // In Chromium a focused <iframe> element stays the active one after a click into another frame.
    this.#holder.stage.view?.focus();
    this.#channel.request(messages.FOCUS, { target }).catch(() => {});
  }

  close(): void {
    clearTimeout(this.#revealTimer);
    this.#lifetime.abort();
    this.#channel.close();
    this.#overlays.closeAll();
  }

  get isShown(): boolean {
    return this.#state === "shown";
  }

  get #publisher(): string {
    return this.#holder.overlay?.publisher ?? this.#settings.url?.host ?? "Embedded content";
  }

  #onLink(address: string, inFrame: boolean): void {
    try {
      const url = readLink(address);
      const { shim, url: own } = this.#settings;
      const isNextPage = inFrame && shim && url.origin === own?.origin && mayLoadForPage(this.#settings, url.origin);
      if (isNextPage) this.#holder.goTo(url);
      else this.#holder.exit({ type: "link", publisher: this.#publisher, detail: { url: url.href } });
    } catch (error) {
      this.#holder.error(error as RemoteComponentError);
    }
  }

  /** Nobody is asked if the page could have saved the file by itself. */
  async #onDownload(name: string, file: Blob): Promise<void> {
    const { sandbox, shim } = this.#settings;
    const isAllowed =
      sandbox.includes("allow-downloads") && !shim && (await this.#plan.confinement()).reach === "public";
    const detail = { name, file };
    if (!this.#lifetime.signal.aborted)
      this.#holder.exit({ type: "download", publisher: this.#publisher, detail, isAllowed });
  }

  #onProgress(size: remote.Size): void {
    if (this.#state !== "loading") return;
    if (size.height > 0) this.#holder.streaming();
    // The fallback or the last page stays in view until this page has a height.
    if (size.height === 0 && !this.#holder.stage.isShown) return;
    this.#holder.stage.resize(size);
    this.#holder.stage.showFrame();
    this.resized();
  }

  #onReady(size: remote.Size): void {
    if (this.#state !== "loading") return;
    this.#state = "revealing";
    this.#revealTimer = setTimeout(() => this.#reveal(), MAX_REVEAL_WAIT_MS);
    this.#onSize(size);
  }

  #onSize(size: remote.Size): void {
    if (this.#state === "loading") return;
    this.#holder.stage.resize(size);
    this.resized();
    if (this.#state === "revealing" && Math.abs(size.width - this.#layout.width) < TOLERANCE_PX) this.#reveal();
  }

  #reveal(): void {
    clearTimeout(this.#revealTimer);
    this.#state = "shown";
    this.#holder.stage.showFrame();
    this.resized();
    this.#holder.ready();
  }
}
