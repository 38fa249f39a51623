// An element's shadow tree: the fallback, and the frame at the size that the remote asks for.

import type { Layout, Theme } from "../protocol/messages.ts";
import type { Size } from "../protocol/remote-messages.ts";
import { containersAround, describeContainer } from "./containers.ts";
import { create, sharedStyles } from "./dom.ts";
import { SENSOR_CSS, ThemeWatcher } from "./theme.ts";

const MAX_SIZE_PX = 1_000_000;
export const TOLERANCE_PX = 0.01;

// A loading frame is clipped, not undisplayed, so that it lays out at its real width. Its height is one that
// content is unlikely to have, which lets the runtime recognize 100vh in a style sheet that it cannot read.
// The strut gives the element the content's narrowest and widest width, as a flex row or a table needs them.
const addStyles = sharedStyles(`
:host { display: flex; flex-direction: column }
:host([hidden]), slot[hidden] { display: none }
slot { display: block }
.strut { display: grid; overflow: clip }
.box { display: flex; flex-direction: column; flex: auto; min-height: 0; contain: inline-size }
.box.hidden { flex: none; height: 0; overflow: clip; opacity: 0 }
iframe { flex: auto; width: 100%; min-height: 0; border: 0 }
.box.hidden iframe { min-height: 613px; max-height: 613px }
${SENSOR_CSS}`);

const emptyHtml = (): string => (window as { trustedTypes?: { emptyHTML: string } }).trustedTypes?.emptyHTML ?? "";

const hiddenBox = (): HTMLElement => create("div", { class: "box hidden", inert: "" });

export class Stage {
  readonly element: HTMLElement;
  readonly root: ShadowRoot;
  readonly #fallback = create("slot");
  readonly #strut = create("div", { class: "strut" });
  readonly #sensor = create("span", { class: "sensor" });
  #box = hiddenBox();
  /** Has a frame whose remote is gone, and stays in view until the next is shown. */
  #retired: HTMLElement | undefined;
  #frame: HTMLIFrameElement | undefined;
  #observer: ResizeObserver | undefined;
  #contentHeight = 0;
  #title = "";

  constructor(element: HTMLElement) {
    this.element = element;
    this.root = element.attachShadow({ mode: "open" });
    addStyles(this.root);
    this.root.append(this.#fallback, this.#strut, this.#box, this.#sensor);
  }

  get frame(): HTMLIFrameElement | undefined {
    return this.#frame;
  }

  /** The remote's own window, inside the enclosure. */
  get view(): Window | undefined {
    return this.#frame?.contentDocument?.querySelector("iframe")?.contentWindow ?? undefined;
  }

  get isShown(): boolean {
    return !this.#box.inert;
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
    const containers = containersAround(this.element).map(describeContainer);
    return {
      width,
      height: spare > 0 ? height : null,
      offsetX: 0,
      offsetY: 0,
      ...capped,
      ...(containers[0] && { containers }),
    };
  }

  /** Adds the frame for an enclosure, and resolves to it once its empty document has loaded. */
  mount(onResize: () => void): Promise<HTMLIFrameElement> {
    // The tabindex changes nothing for the browser, but lets the host's scripts find the frame as a tab stop.
    const frame = create("iframe", { title: this.#title, tabindex: "0" });
    // A srcdoc passes the host's origin on as the referrer, but costs a navigation. In Chromium, so does document.open().
    if (!("csp" in HTMLIFrameElement.prototype)) frame.srcdoc = emptyHtml();
    this.#frame = frame;
    this.#observer = new ResizeObserver(onResize);
    this.observeSurroundings();
    return new Promise((resolve) => {
      frame.addEventListener("load", () => resolve(frame), { once: true });
      this.#box.append(frame);
    });
  }

  observeSurroundings(): void {
    this.#observer?.disconnect();
    for (const each of [this.#box, ...containersAround(this.element)]) this.#observer?.observe(each);
  }

  /** Lets go of the frame. One that is shown stays in view, but takes no input. */
  retire(): void {
    this.#observer?.disconnect();
    this.root.querySelector(".question")?.remove();
    if (this.isShown) {
      this.#retired = Object.assign(this.#box, { inert: true });
      this.#box = hiddenBox();
      // First, so that the live frame is the one that a search of the tree finds.
      this.#retired.before(this.#box);
    } else {
      this.#frame?.remove();
    }
    this.#observer = this.#frame = undefined;
  }

  /** Removes a retired frame, and shows the fallback. */
  clear(): void {
    this.#removeRetired();
    this.#strut.style.gridTemplateColumns = "";
    this.#fallback.hidden = false;
  }

  watchTheme(onChange: (theme: Theme) => void, signal: AbortSignal): ThemeWatcher {
    return new ThemeWatcher(this.element, this.#sensor, onChange, signal);
  }

  /** A browser gives a frame an opaque background if its colour scheme differs from that of the document around it. */
  paint({ inherited }: Theme): void {
    this.#frame?.contentDocument?.documentElement.style.setProperty("color-scheme", inherited["color-scheme"] ?? "");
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

  showFrame(): void {
    this.#removeRetired();
    this.#box.classList.remove("hidden");
    this.#box.inert = false;
    this.#fallback.hidden = true;
  }

  #removeRetired(): void {
    this.#retired?.remove();
    this.#retired = undefined;
  }
}
