// An element's shadow tree: the fallback, and the frame at the size that the remote asks for.

import type { Layout, Size } from "../protocol/messages.ts";
import type { Settings } from "./settings.ts";

const MAX_SIZE_PX = 1_000_000;
export const TOLERANCE_PX = 0.01;

// A loading frame is clipped, not undisplayed, so that it lays out at its real width. Its height is one that
// content is unlikely to have, which lets the runtime recognize 100vh in a style sheet that it cannot read.
const CSS = `
:host { display: flex; flex-direction: column }
:host([hidden]), slot[hidden] { display: none }
slot { display: block }
div { display: flex; flex-direction: column; flex: auto; min-height: 0 }
div[inert] { flex: none; height: 0; overflow: clip; opacity: 0 }
iframe { flex: auto; min-width: 100%; max-width: 100%; min-height: 0; border: 0 }
div[inert] iframe { min-height: 613px; max-height: 613px }
`;

let sharedSheet: CSSStyleSheet | undefined;

/** A constructed sheet works under a host's CSP that forbids inline styles. */
function sheet(): CSSStyleSheet {
  if (!sharedSheet) {
    sharedSheet = new CSSStyleSheet();
    sharedSheet.replaceSync(CSS);
  }
  return sharedSheet;
}

export class Stage {
  readonly #fallback = document.createElement("slot");
  readonly #box = document.createElement("div");
  #frame: HTMLIFrameElement | undefined;
  #observer: ResizeObserver | undefined;
  #contentHeight = 0;

  constructor(element: HTMLElement) {
    const root = element.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet()];
    root.append(this.#fallback, this.#box);
    this.showFrame(false);
  }

  /** The slot has a height of its own only if the host's CSS made it taller than the content. */
  get layout(): Layout {
    // Unlike a bounding box, these ignore transforms.
    const style = getComputedStyle(this.#box);
    const width = Number.parseFloat(style.width) || 0;
    const height = Number.parseFloat(style.height) || 0;
    return { width, height: height > this.#contentHeight + TOLERANCE_PX ? height : null, offsetX: 0, offsetY: 0 };
  }

  mount(url: URL, { sandbox, allow }: Settings, onResize: () => void): HTMLIFrameElement {
    const frame = document.createElement("iframe");
    frame.setAttribute("sandbox", sandbox);
    frame.setAttribute("allow", allow);
    frame.referrerPolicy = "strict-origin";
    frame.src = url.href;
    this.#frame = frame;
    this.#box.append(frame);
    this.#observer = new ResizeObserver(onResize);
    this.#observer.observe(this.#box);
    return frame;
  }

  unmount(): void {
    this.#observer?.disconnect();
    this.#frame?.remove();
    this.#observer = this.#frame = undefined;
    this.showFrame(false);
  }

  setTitle(title: string): void {
    if (this.#frame) this.#frame.title = title;
  }

  /** The width counts only where the element shrinks to fit, as in a flex row. */
  resize({ height, maxContent }: Size): void {
    const pixels = (length: number): number => Math.min(Math.ceil(length), MAX_SIZE_PX);
    this.#contentHeight = pixels(height);
    this.#frame?.style.setProperty("height", `${this.#contentHeight}px`);
    this.#frame?.style.setProperty("width", `${pixels(maxContent)}px`);
  }

  showFrame(shown: boolean): void {
    this.#box.inert = !shown;
    this.#fallback.hidden = shown;
  }
}
