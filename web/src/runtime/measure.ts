// Lays the page out like a block, and measures it.

import type { Size } from "../protocol/messages.ts";
import { addRule, keepAdopted } from "./sheets.ts";
import { releaseDeclaredHeights, switchHeights } from "./viewport-heights.ts";

// The root's height is forced: any other would be the frame's height, which is what we compute.
const AUTO_HEIGHT = "height:auto!important;min-height:0!important;max-height:none!important;";
const FILL_SLOT = "height:100%;height:stretch";

export class Ruler {
  readonly #root = addRule(":root", AUTO_HEIGHT);
  readonly #body = addRule("body");
  readonly #scrolled = new Set<Element>();

  constructor() {
    addRule(":root", "scrollbar-width:none");
    addRule("body:not([hidden])", "margin:0;display:flow-root");
    addEventListener("scroll", ({ target }) => this.#noteScrolled(target), true);
  }

  /**
   * Measures the page with an automatic height at `width`, which the frame may not have reached yet.
   * Then leaves it so, or, if the slot has a `fixed` height, lets it fill that.
   */
  measure(width: number, fixed: boolean): Size {
    keepAdopted();
    const boxAt = (cssWidth: string): DOMRect => {
      this.#root.setProperty("width", cssWidth, "important");
      return document.documentElement.getBoundingClientRect();
    };
    const restoreScrolling = this.#saveScrolling();
    this.#fillSlot(false);
    releaseDeclaredHeights();
    const { height } = boxAt(Math.abs(innerWidth - width) < 1 ? "" : `${width}px`);
    const size = { width, height, minContent: boxAt("min-content").width, maxContent: boxAt("max-content").width };
    this.#fillSlot(fixed);
    boxAt("");
    restoreScrolling();
    return size;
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
