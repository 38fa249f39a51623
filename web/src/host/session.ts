// The conversation with one document in the frame.

import { answerCall } from "../protocol/calls.ts";
import { dialect, fromWireError, RemoteComponentError } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import { Channel, handler } from "../rpc/channel.ts";
import type { FramePlan } from "./frame-plan.ts";
import { OverlayStack } from "./overlay-stack.ts";
import type { SharedProps } from "./props.ts";
import type { Settings } from "./settings.ts";
import { type Stage, TOLERANCE_PX } from "./stage.ts";
import type { ThemeWatcher } from "./theme.ts";

/** How long a remote that was measured at another width has to catch up before it is shown anyway. */
const MAX_REVEAL_WAIT_MS = 250;

/** What holds a remote: the element, or an overlay. */
export interface Holder {
  stage: Stage;
  /** Set for the content of an overlay. `open` holds all the overlays of one element, nested ones included. */
  overlay?: { kind: messages.OverlayKind; publisher: string; open: Set<unknown> };
  ready(): void;
  /** An error that the remote survives. */
  error(error: RemoteComponentError): void;
  /** The remote has the focus, and gives it up. */
  focusExit(direction: messages.Direction): void;
  escape?(): void;
  themed?(theme: messages.Theme): void;
}

export class Session {
  /** What the handshake's answer carries. */
  readonly init: messages.Init;
  readonly #channel: Channel;
  readonly #holder: Holder;
  readonly #overlays: OverlayStack;
  readonly #theme: ThemeWatcher;
  readonly #lifetime = new AbortController();
  #layout: messages.Layout;
  #state: "loading" | "revealing" | "shown" = "loading";
  #revealTimer: number | undefined;
  #seq = 0;

  constructor(port: MessagePort, settings: Settings, plan: FramePlan, props: SharedProps, holder: Holder) {
    const { stage, overlay } = holder;
    this.#holder = holder;
    this.#layout = stage.layout;
    this.#overlays = new OverlayStack({
      settings,
      holder,
      confinement: plan.confinement,
      channel: () => this.#channel,
      restoreFocus: () => this.focus("restore"),
    });
    this.#channel = new Channel(port, dialect, {
      requests: {
        [messages.CALL]: handler(messages.callParams, (call, signal) => answerCall(props.find(call.ref), call, signal)),
        ...this.#overlays.requests,
      },
      notifications: {
        [messages.READY]: handler(messages.sizeParams, ({ size }) => this.#onReady(size)),
        [messages.SIZE_CHANGED]: handler(messages.sizeParams, ({ size }) => this.#onSize(size)),
        [messages.ERROR]: handler(messages.errorParams, ({ error }) => holder.error(reportedError(error))),
        // A remote may pass on only a focus that it has.
        [messages.FOCUS_EXIT]: handler(
          messages.focusExitParams,
          ({ direction }) => stage.hasFocus && holder.focusExit(direction),
        ),
        [messages.ESCAPE_PRESSED]: handler(messages.noParams, () => this.#overlays.escape() || holder.escape?.()),
        ...this.#overlays.notifications,
      },
    });
    this.#theme = stage.watchTheme((theme) => {
      holder.themed?.(theme);
      this.#channel.notify(messages.THEME_CHANGED, { theme });
    }, this.#lifetime.signal);
    holder.themed?.(this.#theme.current);
    this.init = {
      src: settings.url?.href ?? "",
      props: props.all,
      theme: this.#theme.current,
      layout: this.#layout,
      nativeTab: true,
      ...(overlay && { overlay: { kind: overlay.kind } }),
    };
  }

  sendProps(change: messages.PropsChange): void {
    this.#channel.notify(messages.PROPS_CHANGED, { seq: ++this.#seq, ...change });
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

  #onReady(size: messages.Size): void {
    if (this.#state !== "loading") return;
    this.#state = "revealing";
    this.#revealTimer = setTimeout(() => this.#reveal(), MAX_REVEAL_WAIT_MS);
    this.#onSize(size);
  }

  #onSize(size: messages.Size): void {
    if (this.#state === "loading") return;
    this.#holder.stage.resize(size);
    this.resized();
    if (this.#state === "revealing" && Math.abs(size.width - this.#layout.width) < TOLERANCE_PX) this.#reveal();
  }

  #reveal(): void {
    clearTimeout(this.#revealTimer);
    this.#state = "shown";
    this.#holder.stage.showFrame(true);
    this.resized();
    this.#holder.ready();
  }
}

/** A remote may not pass its error off as one of the host's, such as `security`. */
function reportedError(wire: messages.WireError): RemoteComponentError {
  const error = new RemoteComponentError(wire.code === "data" ? "data" : "runtime", wire.message, wire.data);
  error.cause = fromWireError(wire);
  return error;
}
