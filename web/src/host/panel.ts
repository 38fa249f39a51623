// Draws an overlay: a popover or a modal dialog, always with a border and its publisher's name.

import { autoUpdate, computePosition, flip, hide, offset, type Placement, shift } from "@floating-ui/dom";
import type { OverlayKind, Theme } from "../protocol/messages.ts";
import type { Appearance } from "../protocol/overlay-messages.ts";
import { create, sharedStyles } from "./dom.ts";
import { Stage } from "./stage.ts";

const MAX_LABEL_LENGTH = 200;
const MAX_OFFSET_PX = 64;
const EDGE_PX = 8;

const addStyles = sharedStyles(`
.panel {
  --rc-line: color-mix(in srgb, currentColor 18%, transparent);
  display: flex; flex-direction: column; box-sizing: border-box; width: max-content; padding: 0; overflow: hidden;
  max-width: calc(100vw - ${2 * EDGE_PX}px); border: 1px solid var(--rc-line); border-radius: 12px;
  color: inherit; background: var(--rc-surface, Canvas); box-shadow: 0 12px 32px #0003;
}
[popover] { inset: 0 auto auto 0; margin: 0; min-width: max(11em, var(--rc-anchor-width, 0px)); max-height: calc(100dvh - ${2 * EDGE_PX}px) }
[popover]:not(.ready) { opacity: 0; pointer-events: none }
dialog.panel { min-width: min(20em, 90vw); max-width: min(48em, 100vw - 32px); max-height: calc(100dvh - 32px) }
dialog::backdrop { background: #0008 }
.content { flex: auto; min-height: 0 }
header, footer { flex: none; contain: inline-size; overflow-wrap: anywhere }
header { display: flex; gap: 1em; align-items: center; padding: .6em .6em .6em 1em; border-bottom: 1px solid var(--rc-line) }
strong { flex: auto; min-width: 0; overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
button { flex: none; width: 2em; height: 2em; border: 0; border-radius: 8px; color: inherit; background: none; font: inherit; cursor: pointer }
button:hover { background: var(--rc-line) }
footer { padding: 6px 12px; border-top: 1px solid var(--rc-line); font-size: 11px; line-height: 1.3; opacity: .8 }
`);

export class Panel {
  readonly kind: OverlayKind;
  readonly element: HTMLElement;
  readonly stage = new Stage(create("div", { class: "content" }));
  readonly closeButton = create("button", { type: "button", part: "overlay-close", "aria-label": "Close" }, "✕");
  readonly #title = create("strong");
  readonly #owner: Stage;
  readonly #publisher: string;
  readonly #onAnchorHidden: () => void;
  #appearance: Appearance = {};
  #anchorWasInView = false;

  /** It is in the owner's shadow tree, to inherit its theme, and in the top layer, to escape any clipping. */
  constructor(
    kind: OverlayKind,
    publisher: string,
    owner: Stage,
    appearance: Appearance,
    signal: AbortSignal,
    onAnchorHidden: () => void,
  ) {
    this.#onAnchorHidden = onAnchorHidden;
    this.kind = kind;
    this.#owner = owner;
    this.#publisher = publisher;
    const attributes = { class: "panel", part: `overlay ${kind}` };
    const body = [this.stage.element, create("footer", { part: "overlay-publisher" }, `From ${publisher}`)];
    const element =
      kind === "dialog"
        ? create("dialog", attributes, create("header", {}, this.#title, this.closeButton), ...body)
        : create("div", { ...attributes, popover: "manual", role: "dialog" }, ...body);
    this.element = element;
    addStyles(owner.root);
    owner.root.append(element);
    this.update(appearance);

    if (element instanceof HTMLDialogElement) {
      element.showModal();
      // Closing returns the focus to where it was in the host.
      signal.addEventListener("abort", () => element.close());
    } else {
      element.showPopover();
      const stopFollowing = autoUpdate(owner.frame ?? owner.element, element, () => this.#place());
      signal.addEventListener("abort", stopFollowing);
    }
    signal.addEventListener("abort", () => element.remove());
  }

  get hasFocus(): boolean {
    return this.element.contains(this.#owner.root.activeElement);
  }

  update(change: Appearance): void {
    const given = Object.entries(change).filter(([, value]) => value !== undefined);
    this.#appearance = { ...this.#appearance, ...Object.fromEntries(given) };
    const label = this.#appearance.label?.slice(0, MAX_LABEL_LENGTH) ?? "";
    const name = `${label || "Overlay"}, from ${this.#publisher}`;
    this.#title.textContent = label;
    this.element.ariaLabel = name;
    this.stage.setTitle(name);
    if (this.element.matches(":popover-open")) this.#place();
  }

  paint({ vars }: Theme): void {
    this.element.style.setProperty("--rc-surface", vars["--color-surface"] ?? "");
  }

  reveal(): void {
    this.element.classList.add("ready");
  }

  /** The anchor is held inside the owner's frame, so that a popover cannot pose as part of anything else. */
  #anchorRect(): DOMRect {
    const frame = (this.#owner.frame ?? this.#owner.element).getBoundingClientRect();
    const { x = 0, y = 0, width = 0, height = 0 } = this.#appearance.anchor ?? {};
    const [left, top] = [clamp(x, 0, frame.width), clamp(y, 0, frame.height)];
    const [right, bottom] = [clamp(x + width, 0, frame.width), clamp(y + height, 0, frame.height)];
    return new DOMRect(frame.x + left, frame.y + top, right - left, bottom - top);
  }

  #place(): void {
    const { style } = this.element;
    const { placement = { side: "bottom", align: "start" }, offset: gap = 4, matchAnchorWidth } = this.#appearance;
    const anchor = this.#anchorRect();
    style.setProperty(
      "--rc-anchor-width",
      matchAnchorWidth ? `${Math.min(anchor.width, innerWidth - 2 * EDGE_PX)}px` : "",
    );
    void computePosition({ getBoundingClientRect: () => anchor, contextElement: this.#owner.element }, this.element, {
      strategy: "fixed",
      placement: (placement.align === "center" ? placement.side : `${placement.side}-${placement.align}`) as Placement,
      middleware: [
        offset(clamp(gap, -MAX_OFFSET_PX, MAX_OFFSET_PX)),
        flip({ padding: EDGE_PX }),
        shift({ padding: EDGE_PX, crossAxis: true }),
        hide(),
      ],
    }).then(({ x, y, middlewareData }) => {
      Object.assign(style, { left: `${x}px`, top: `${y}px` });
      // An anchor that has scrolled out of the owner's own frame is held at its edge, with no height left.
      const isInView = !middlewareData.hide?.referenceHidden && (anchor.height > 0 || !this.#appearance.anchor?.height);
      if (this.#anchorWasInView && !isInView) this.#onAnchorHidden();
      this.#anchorWasInView = isInView;
    });
  }
}

function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}
