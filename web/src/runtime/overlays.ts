// rc.overlay(): asks the host to draw a popover or a dialog outside the frame.

import { activeElement } from "../common/active-element.ts";
import type { FunctionRef } from "../protocol/calls.ts";
import { type AnyFunction, encode } from "../protocol/encode.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import type { Appearance, OpenParams, Placement } from "../protocol/overlay-messages.ts";
import type { Channel } from "../rpc/channel.ts";
import { string } from "../rpc/shape.ts";
import type { OverlayHandle, OverlayOptions, OverlayRequest } from "./api.ts";
import { rememberFocus } from "./focus.ts";
import { rectOf } from "./rect.ts";

export interface Connection {
  channel: Channel;
  init: messages.Init;
}

interface OpenOverlay {
  options: OverlayOptions;
  functions: Map<string, AnyFunction>;
  /** The `src` or `html` of a dialog. */
  dialog?: string;
  handle?: OverlayHandle;
}

const TEXT_FIELD = ":read-write";

export class Overlays {
  readonly #open = new Map<string, OpenOverlay>();
  readonly #connection: Promise<Connection> | undefined;
  #count = 0;
  #clicksInARow = 0;

  /** There is no connection in a page that was opened directly. */
  constructor(connection?: Promise<Connection>) {
    this.#connection = connection;
    void connection?.then((connected) => this.#reportDismissals(connected));
  }

  find({ scope, path }: FunctionRef): AnyFunction | undefined {
    const [, id = ""] = /^overlay:(.*)/.exec(scope) ?? [];
    return this.#open.get(id)?.functions.get(JSON.stringify(path));
  }

  dismissed(id: string, reason: messages.DismissReason): void {
    const overlay = this.#open.get(id);
    this.#open.delete(id);
    overlay?.options.onDismiss?.(reason);
  }

  open({ kind, src, html, props = {}, ...options }: OverlayRequest): OverlayHandle {
    // The second click of a double click comes before the dialog of the first can cover the page.
    const dialog = kind === "dialog" ? (src ?? html) : undefined;
    for (const earlier of this.#open.values()) {
      if (dialog && dialog === earlier.dialog && this.#clicksInARow > 1) return earlier.handle as OverlayHandle;
    }

    const id = `o${++this.#count}`;
    const overlay: OpenOverlay = { options, functions: new Map(), dialog };
    const share = (given: object): messages.Encoded => {
      const { wire, functions } = encode(given, "props");
      overlay.functions = functions;
      return wire;
    };

    const request = async (): Promise<void> => {
      if (!this.#connection) throw new RemoteComponentError("unsupported", "An overlay needs a host; embed this page.");
      if (string(src) === string(html)) throw new RemoteComponentError("overlay", "Give an overlay src or html.");
      const wire = share(props);
      const keepFocus = activeElement()?.matches(TEXT_FIELD) && { keepFocus: true };
      rememberFocus();
      this.#open.set(id, overlay);
      const { channel, init } = await this.#connection;
      const base = location.protocol.startsWith("http") ? location.href : init.src || location.href;
      const source = string(src) ? { src: URL.canParse(src, base) ? new URL(src, base).href : src } : { html };
      const params: OpenParams = { id, kind, content: { ...source, props: wire }, ...toWire(options), ...keepFocus };
      await channel.request(messages.OPEN_OVERLAY, params);
      this.#followAnchor(channel, id, JSON.stringify(params.anchor));
    };
    const ready = request().catch((error: unknown) => {
      this.#open.delete(id);
      throw error;
    });
    const send = (method: string, params: object): void =>
      void this.#connection?.then(({ channel }) => channel.request(method, { id, ...params }));

    overlay.handle = {
      ready,
      update: (next) => {
        if (this.#open.has(id)) send(messages.UPDATE_OVERLAY, { props: share(next) });
      },
      setOptions: (next) => {
        overlay.options = { ...overlay.options, ...next };
        if (this.#open.has(id)) send(messages.UPDATE_OVERLAY, toWire(next));
      },
      close: () => {
        if (this.#open.delete(id)) send(messages.CLOSE_OVERLAY, {});
      },
    };
    return overlay.handle;
  }

  /** No observer sees an element move, so this looks in each frame. */
  #followAnchor(channel: Channel, id: string, last: string): void {
    const overlay = this.#open.get(id);
    if (!overlay) return;
    const { anchor } = overlay.options;
    const rect = anchor instanceof Element && anchor.isConnected && rectOf(anchor);
    const now = rect ? JSON.stringify(rect) : last;
    if (now !== last) channel.notify(messages.ANCHOR_CHANGED, { id, anchor: rect });
    requestAnimationFrame(() => this.#followAnchor(channel, id, now));
  }

  /** The host cannot see keys and clicks inside the frame. */
  #reportDismissals({ channel, init }: Connection): void {
    addEventListener("keydown", ({ key, defaultPrevented, isComposing }) => {
      if (key !== "Escape" || defaultPrevented || isComposing) return;
      if (init.overlay || this.#open.size > 0) channel.notify(messages.ESCAPE_PRESSED, {});
    });
    const onPointerDown = (event: PointerEvent): void => {
      const insideAnchorOf = [...this.#open].filter(([, { options }]) => hits(event, options)).map(([id]) => id);
      if (this.#open.size > 0) channel.notify(messages.POINTER_DOWN, { insideAnchorOf });
    };
    addEventListener("pointerdown", onPointerDown, true);
    const onMouseDown = ({ detail }: MouseEvent): void => {
      this.#clicksInARow = detail;
    };
    addEventListener("mousedown", onMouseDown, true);
  }
}

function hits(event: PointerEvent, { anchor }: OverlayOptions): boolean {
  if (!anchor || anchor instanceof Element) return event.composedPath().includes(anchor as Element);
  const [x, y] = [event.clientX - anchor.x, event.clientY - anchor.y];
  return x >= 0 && y >= 0 && x <= anchor.width && y <= anchor.height;
}

function toWire({ anchor, placement, offset, label, matchAnchorWidth }: OverlayOptions): Appearance {
  const [side, align = "center"] = string(placement) ? placement.split("-") : [];
  const all = {
    anchor: anchor && rectOf(anchor),
    placement: side ? ({ side, align } as Placement) : placement,
    offset,
    label,
    matchAnchorWidth,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}
