// An element's shadow tree: the fallback, and the frame at the size that the remote asks for.

import type { Layout, Size, Theme } from "../protocol/messages.ts";
import { create, lazySheet } from "./dom.ts";
import { SENSOR_CSS, ThemeWatcher } from "./theme.ts";

const MAX_SIZE_PX = 1_000_000;
export const TOLERANCE_PX = 0.01;

// A loading frame is clipped, not undisplayed, so that it lays out at its real width. Its height is one that
// content is unlikely to have, which lets the runtime recognize 100vh in a style sheet that it cannot read.
// The strut gives the element the content's narrowest and widest width, as a flex row or a table needs them.
const sheet = lazySheet(`
:host { display: flex; flex-direction: column }
:host([hidden]), slot[hidden] { display: none }
slot { display: block }
.strut { display: grid; overflow: clip }
.box { display: flex; flex-direction: column; flex: auto; min-height: 0; contain: inline-size }
.box[inert] { flex: none; height: 0; overflow: clip; opacity: 0 }
iframe { flex: auto; width: 100%; min-height: 0; border: 0 }
.box[inert] iframe { min-height: 613px; max-height: 613px }
${SENSOR_CSS}`);

export class Stage {
  readonly element: HTMLElement;
  readonly root: ShadowRoot;
  readonly #fallback = create("slot");
  readonly #strut = create("div", { class: "strut" });
  readonly #box = create("div", { class: "box" });
  readonly #sensor = create("span", { class: "sensor" });
  #frame: HTMLIFrameElement | undefined;
  #observer: ResizeObserver | undefined;
  #contentHeight = 0;
  #title = "";

  constructor(element: HTMLElement) {
    this.element = element;
    this.root = element.attachShadow({ mode: "open" });
    this.root.adoptedStyleSheets = [sheet()];
    this.root.append(this.#fallback, this.#strut, this.#box, this.#sensor);
    this.showFrame(false);
  }

  get frame(): HTMLIFrameElement | undefined {
    return this.#frame;
  }

  /** The remote's own window, inside the enclosure. */
  get view(): Window | undefined {
    return this.#frame?.contentDocument?.querySelector("iframe")?.contentWindow ?? undefined;
  }

  get hasFocus(): boolean {
    return this.root.activeElement === this.#frame;
  }

  /** The slot has a height of its own only if the host's CSS made it differ from the content's. */
  get layout(): Layout {
    // Unlike a bounding box, these ignore transforms.
    const style = getComputedStyle(this.#box);
    const width = Number.parseFloat(style.width) || 0;
    const height = Number.parseFloat(style.height) || 0;
    // Under zoom, lengths come back rounded to a fraction of a pixel.
    const spare = Math.round(height - this.#contentHeight);
    const capped = spare < 0 && height > 0 && { capped: true };
    return { width, height: spare > 0 ? height : null, offsetX: 0, offsetY: 0, ...capped };
  }

  /** Adds the frame for an enclosure, and resolves to it once its empty document has loaded. */
  mount(onResize: () => void): Promise<HTMLIFrameElement> {
    // The tabindex changes nothing for the browser, but lets the host's scripts find the frame as a tab stop.
    const frame = create("iframe", { title: this.#title, tabindex: "0" });
    // Unlike about:blank, a srcdoc passes the host's origin on as the referrer.
    frame.srcdoc = (window as { trustedTypes?: { emptyHTML: string } }).trustedTypes?.emptyHTML ?? "";
    this.#frame = frame;
    this.#observer = new ResizeObserver(onResize);
    this.#observer.observe(this.#box);
    return new Promise((resolve) => {
      frame.addEventListener("load", () => resolve(frame), { once: true });
      this.#box.append(frame);
    });
  }

  unmount(): void {
    this.#observer?.disconnect();
    this.#frame?.remove();
    this.#observer = this.#frame = undefined;
    this.#strut.style.gridTemplateColumns = "";
    this.showFrame(false);
  }

  watchTheme(onChange: (theme: Theme) => void, signal: AbortSignal): ThemeWatcher {
    return new ThemeWatcher(this.element, this.#sensor, onChange, signal);
  }

  setTitle(title: string): void {
    this.#title = title;
    if (this.#frame) this.#frame.title = title;
  }

  resize({ height, minContent, maxContent }: Size): void {
    const pixels = (length: number): number => Math.min(Math.ceil(length), MAX_SIZE_PX);
    this.#contentHeight = pixels(height);
    this.#frame?.style.setProperty("height", `${this.#contentHeight}px`);
    this.#strut.style.gridTemplateColumns = `minmax(${pixels(minContent)}px, ${pixels(maxContent)}px)`;
  }

  showFrame(shown: boolean): void {
    this.#box.inert = !shown;
    this.#fallback.hidden = shown;
  }
}
