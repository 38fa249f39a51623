// The types of window.rc.

import type { DismissReason, OverlayKind } from "../protocol/messages.ts";
import type { Placement, Rect } from "../protocol/overlay-messages.ts";

export interface OverlayOptions {
  /** What a popover points at. An element is followed as it moves. */
  anchor?: Element | Rect;
  /** Default: "bottom-start". */
  placement?: Placement | Placement["side"] | `${Placement["side"]}-${Placement["align"]}`;
  /** Pixels between anchor and popover. Default: 4. */
  offset?: number;
  label?: string;
  /** Makes a popover at least as wide as its anchor. */
  matchAnchorWidth?: boolean;
  /** Called when anything but `close()` ends the overlay. */
  onDismiss?: (reason: DismissReason) => void;
}

export interface OverlayRequest extends OverlayOptions {
  kind: OverlayKind;
  src?: string;
  html?: string;
  props?: Record<string, unknown>;
}

export interface OverlayHandle {
  /** Resolves when the host has accepted the overlay, and rejects with its reason if not. */
  ready: Promise<void>;
  /** Replaces all the props. */
  update(props: Record<string, unknown>): void;
  setOptions(options: OverlayOptions): void;
  close(): void;
}

/** Fires `props-changed` and `theme-changed`. */
export interface Rc extends EventTarget {
  readonly props: Readonly<Record<string, unknown>>;
  overlay(request: OverlayRequest): OverlayHandle;
}

declare global {
  const rc: Rc;
}
