// Lays the page out like a block, and measures it.

import type { Layout } from "../protocol/messages.ts";
import type { Size } from "../protocol/remote-messages.ts";
import { Containers } from "./containers.ts";
import { overhangingHeight } from "./overhang.ts";
import { addRule, keepAdopted } from "./sheets.ts";
import { DEFAULT_HEIGHT_PX, queriesContainers, releaseDeclaredHeights, switchHeights } from "./viewport-heights.ts";

// The root's height is forced: any other would be the frame's height, which is what we compute. For the same
// reason, what is positioned goes by the root and not by the frame.
const AUTO_HEIGHT = "height:auto!important;min-height:0!important;max-height:none!important;position:relative";
const FILL_SLOT = "height:100%;height:stretch";

const NEAR_THE_TOP = "body>*,body>*>*,body>*>*>*,body>*>*>*>*";
const MAX_PROBED = 200;

export class PageMeasurer {
  readonly #root = addRule(":root", AUTO_HEIGHT);
  readonly #body = addRule("body");
  readonly #containers = new Containers();
  readonly #scrolled = new Set<Element>();

  /** Whether the last height included something that hangs below the page. */
  overhangs = false;

  constructor() {
    addRule(":root", "scrollbar-width:none");
    addRule("body:not([hidden])", "margin:0;display:flow-root");
    addEventListener("scroll", ({ target }) => this.#noteScrolled(target), true);
  }

  /**
   * Measures the page with an automatic height at `width`, which the frame may not have reached yet.
   * Then leaves it so, or, if the slot has a `fixed` height, lets it fill that.
   */
  measure(layout: Layout, fixed: boolean): Size {
    const { width } = layout;
    const root = document.documentElement;
    keepAdopted();
    const boxAt = (cssWidth: string): DOMRect => {
      this.#root.setProperty("width", cssWidth, "important");
      return root.getBoundingClientRect();
    };
    const restoreScrolling = this.#saveScrolling();
    this.#fillSlot(false);
    // Containment changes how a page is laid out, so only one that may need it gets it.
    const contained = !releaseDeclaredHeights() || queriesContainers ? layout : undefined;
    this.#containers.set();
    // A width with a percentage in it counts as auto towards the root's narrowest and widest. So the body can keep
    // its width meanwhile, and the browser need not lay the page out twice more.
    this.#body.width = `max(1%,${getComputedStyle(document.body ?? root).width})`;
    const minContent = boxAt("min-content").width;
    const maxContent = boxAt("max-content").width;
    this.#body.width = "";
    const extra = this.#containers.set(contained);
    const { height: flow } = boxAt(Math.abs(innerWidth - width) < 1 ? "" : `${width + extra}px`);
    const mayOverhang = root.scrollHeight > Math.max(flow, innerHeight) + 1 || (!fixed && innerHeight > flow + 1);
    const overhang = overhangingHeight(mayOverhang);
    const fills = this.#wantsToFill(flow);
    this.overhangs = overhang > flow;
    this.#fillSlot(fixed || fills);
    boxAt("");
    restoreScrolling();
    return { width, height: Math.max(flow, fills ? DEFAULT_HEIGHT_PX : overhang), minContent, maxContent };
  }

  /** Whether a part of the page, such as a map, has no height but that of the viewport. */
  #wantsToFill(flow: number): boolean {
    const boxes = [...document.querySelectorAll<HTMLElement>(NEAR_THE_TOP)]
      .slice(0, MAX_PROBED)
      .filter((box) => box.offsetWidth);
    if (flow < 1 && boxes.some((box) => getComputedStyle(box).position === "fixed")) return true;
    // An empty box beside other content is a spacer.
    const flat = boxes.filter((box) => !box.offsetHeight && (flow < 1 || box.childElementCount));
    if (flat.length === 0) return false;
    this.#fillSlot(true);
    switchHeights("probed");
    this.#root.cssText = `height:${DEFAULT_HEIGHT_PX}px!important;position:relative`;
    const grows = flat.some((box) => box.offsetHeight >= DEFAULT_HEIGHT_PX / 4);
    this.#fillSlot(false);
    return grows;
  }

  #fillSlot(fills: boolean): void {
    switchHeights(fills ? "declared" : "released");
    if (fills === this.#body.length > 0) return;
    this.#root.cssText = fills ? FILL_SLOT : AUTO_HEIGHT;
    this.#body.cssText = fills ? FILL_SLOT : "";
  }

  #noteScrolled(target: EventTarget | null): void {
    this.#scrolled.add(target instanceof Element ? target : document.documentElement);
  }

  /** Content is shorter at another width, and the browser then cuts scroll positions down to fit. */
  #saveScrolling(): () => void {
    for (const element of this.#scrolled) if (!element.isConnected) this.#scrolled.delete(element);
    const saved = [...this.#scrolled].map((element) => ({ element, top: element.scrollTop, left: element.scrollLeft }));
    return () => {
      for (const { element, top, left } of saved) {
        if (element.scrollTop === top && element.scrollLeft === left) continue;
        element.scrollTo({ top, left, behavior: "instant" });
      }
    };
  }
}
