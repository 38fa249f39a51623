// Lays the page out like a block, and measures it.

import type { Size } from "../protocol/messages.ts";

// :where() has no specificity, so the page's own margin wins. The root's height
// is forced: any other would be the frame's height, which is what we compute.
const BLOCK_CSS =
  ":root{}" +
  ":root{height:auto!important;min-height:0!important;max-height:none!important}" +
  ":where(:root){scrollbar-width:none}" +
  ":where(body){margin:0}";

export class Ruler {
  // Unlike a <style>, a constructed sheet needs no permission from the CSP and adds nothing to the DOM.
  readonly #sheet = new CSSStyleSheet();
  readonly #scrolled = new Set<Element>();

  constructor() {
    this.#sheet.replaceSync(BLOCK_CSS);
    this.#adopt();
    addEventListener("scroll", ({ target }) => this.#noteScrolled(target), true);
  }

  /** Measures the page as it is at `width`, which the frame may not have reached yet. */
  measure(width: number): Size {
    this.#adopt();
    const root = document.documentElement;
    const { style } = this.#sheet.cssRules[0] as CSSStyleRule;
    const boxAt = (cssWidth: string): DOMRect => {
      style.setProperty("width", cssWidth, "important");
      return root.getBoundingClientRect();
    };
    const restoreScrolling = this.#saveScrolling();
    const { height } = boxAt(Math.abs(innerWidth - width) < 1 ? "" : `${width}px`);
    const size = { width, height, minContent: boxAt("min-content").width, maxContent: boxAt("max-content").width };
    boxAt("");
    restoreScrolling();
    return size;
  }

  /** A page may replace the whole list at any time. */
  #adopt(): void {
    if (!document.adoptedStyleSheets.includes(this.#sheet)) document.adoptedStyleSheets.unshift(this.#sheet);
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
