// Tells the host the page's size whenever it changes.

import type { Layout, Size } from "../protocol/messages.ts";
import { GrowthGuard } from "./growth-guard.ts";
import { Ruler } from "./measure.ts";
import { releaseComputedHeights, releaseDeclaredHeights } from "./viewport-heights.ts";

const RECHECK_MS = 50;

export class SizeReporter {
  readonly #ruler = new Ruler();
  readonly #guard = new GrowthGuard(() => this.#check());
  readonly #report: (size: Size) => void;
  #width: number;
  #reported: Size | undefined;
  #recheck: number | undefined;

  constructor(layout: Layout, report: (size: Size) => void) {
    this.#width = layout.width;
    this.#report = report;
  }

  setLayout(layout: Layout): void {
    this.#width = layout.width;
    this.#check();
  }

  /** Returns the first size, and reports the later ones. */
  start(): Size {
    if (!releaseDeclaredHeights()) releaseComputedHeights();
    this.#reported = this.#ruler.measure(this.#width);

    // Browsers do not render a frame that is out of view or has no height, so its ResizeObserver is silent.
    // Mutations and loads are seen there too, and also change the intrinsic widths, which no observer watches.
    const checkSoon = (): void => {
      this.#recheck ??= setTimeout(() => this.#check(), RECHECK_MS);
    };
    new MutationObserver(checkSoon).observe(document, {
      subtree: true,
      childList: true,
      attributes: true,
      characterData: true,
    });
    document.addEventListener("load", checkSoon, true);
    document.fonts.addEventListener("loadingdone", checkSoon);
    addEventListener("resize", checkSoon);
    new ResizeObserver(() => this.#check()).observe(document.documentElement);
    return this.#reported;
  }

  #check(): void {
    clearTimeout(this.#recheck);
    this.#recheck = undefined;
    const last = this.#reported;
    if (!last) return;

    releaseDeclaredHeights();
    const size = this.#ruler.measure(this.#width);
    const wasLooping = this.#guard.looping;
    if (!this.#guard.admits(size.height, innerHeight)) size.height = last.height;
    // Its edits are mutations, so a check follows.
    if (this.#guard.looping && !wasLooping) releaseComputedHeights();

    if (JSON.stringify(size) === JSON.stringify(last)) return;
    this.#reported = size;
    this.#report(size);
  }
}
