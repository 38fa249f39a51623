// The conversation with one document in the frame.

import { answerCall } from "../protocol/calls.ts";
import { dialect, fromWireError, RemoteComponentError } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import { Channel, handler } from "../rpc/channel.ts";
import { anything } from "../rpc/shape.ts";
import type { SharedProps } from "./props.ts";
import { type Stage, TOLERANCE_PX } from "./stage.ts";

/** How long a remote that was measured at another width has to catch up before it is shown anyway. */
const MAX_REVEAL_WAIT_MS = 250;

export interface SessionEvents {
  ready(): void;
  /** An error that the remote survives. */
  error(error: RemoteComponentError): void;
}

export class Session {
  readonly #channel: Channel;
  readonly #stage: Stage;
  readonly #events: SessionEvents;
  #layout: messages.Layout;
  #state: "loading" | "revealing" | "shown" = "loading";
  #revealTimer: number | undefined;
  #seq = 0;

  /** `layout` is the one that the handshake carried. */
  constructor(port: MessagePort, layout: messages.Layout, stage: Stage, props: SharedProps, events: SessionEvents) {
    this.#layout = layout;
    this.#stage = stage;
    this.#events = events;
    this.#channel = new Channel(port, dialect, {
      requests: {
        [messages.CALL]: handler(messages.callParams, (call, signal) => answerCall(props.find(call.ref), call, signal)),
        [messages.OPEN_OVERLAY]: handler(anything, () => {
          throw new RemoteComponentError("overlay", "This host shows no overlays; draw it inside the component.");
        }),
      },
      notifications: {
        [messages.READY]: handler(messages.sizeParams, ({ size }) => this.#onReady(size)),
        [messages.SIZE_CHANGED]: handler(messages.sizeParams, ({ size }) => this.#onSize(size)),
        [messages.ERROR]: handler(messages.errorParams, ({ error }) => events.error(reportedError(error))),
      },
    });
  }

  sendProps(change: messages.PropsChange): void {
    this.#channel.notify(messages.PROPS_CHANGED, { seq: ++this.#seq, ...change });
  }

  sendLayout(): void {
    const { layout } = this.#stage;
    if (layout.width === this.#layout.width && layout.height === this.#layout.height) return;
    this.#layout = layout;
    this.#channel.notify(messages.LAYOUT_CHANGED, { layout });
  }

  close(): void {
    clearTimeout(this.#revealTimer);
    this.#channel.close();
  }

  #onReady(size: messages.Size): void {
    if (this.#state !== "loading") return;
    this.#state = "revealing";
    this.#revealTimer = setTimeout(() => this.#reveal(), MAX_REVEAL_WAIT_MS);
    this.#onSize(size);
  }

  #onSize(size: messages.Size): void {
    if (this.#state === "loading") return;
    this.#stage.resize(size);
    this.sendLayout();
    if (this.#state === "revealing" && Math.abs(size.width - this.#layout.width) < TOLERANCE_PX) this.#reveal();
  }

  #reveal(): void {
    clearTimeout(this.#revealTimer);
    this.#state = "shown";
    this.#stage.showFrame(true);
    this.#events.ready();
  }
}

/** A remote may not pass its error off as one of the host's, such as `security`. */
function reportedError(wire: messages.WireError): RemoteComponentError {
  const error = new RemoteComponentError(wire.code === "data" ? "data" : "runtime", wire.message, wire.data);
  error.cause = fromWireError(wire);
  return error;
}
