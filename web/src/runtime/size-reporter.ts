// Tells the host the page's size whenever it changes.

import type { Init, Layout } from "../protocol/messages.ts";
import type { Size } from "../protocol/remote-messages.ts";
import { GrowthGuard } from "./growth-guard.ts";
import { PageMeasurer } from "./measure.ts";
import { releaseComputedHeights, releaseDeclaredHeights } from "./viewport-heights.ts";

/** A mutation is measured at once, and those that follow it at this pace. */
const RECHECK_MS = 50;
const MENU_EVENTS = ["pointerover", "pointerout", "focusin", "focusout", "change", "transitionend", "animationend"];

export class SizeReporter {
  readonly #measurer = new PageMeasurer();
  readonly #heightGuard = new GrowthGuard(() => this.#check());
  readonly #widthGuard = new GrowthGuard(() => this.#check());
  readonly #mutations = new MutationObserver(() => this.checkSoon());
  readonly #report: (size: Size) => void;
  readonly #hasUnusualHeight: boolean;
  #layout: Layout;
  #reported: Size | undefined;
  #recheck: number | undefined;
  #checkedAt = 0;

  constructor({ layout, shown }: Init, report: (size: Size) => void) {
    this.#layout = layout;
    this.#hasUnusualHeight = !shown;
    this.#report = report;
  }

  setLayout(layout: Layout): void {
    this.#layout = layout;
    this.#check();
  }

  /** Returns the size now, and reports the later ones. */
  start(): Size {
    if (!this.#reported) {
      if (!releaseDeclaredHeights() && this.#hasUnusualHeight) releaseComputedHeights();
      this.#observe();
    }
    this.#reported = this.#measure();
    return this.#reported;
  }

  #observe(): void {
    // Browsers do not render a frame that is out of view or has no height, so its ResizeObserver is silent.
    // Mutations and loads are seen there too, and also change the intrinsic widths, which no observer watches.
    const checkSoon = (): void => this.checkSoon();
    this.#mutations.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    document.addEventListener("load", checkSoon, true);
    document.fonts.addEventListener("loadingdone", checkSoon);
    addEventListener("resize", checkSoon);
    new ResizeObserver(() => this.#check()).observe(document.documentElement);
    // A menu can open by CSS alone.
    const ifOverhanging = (): unknown =>
      (this.#measurer.overhangs || document.documentElement.scrollHeight > innerHeight) && checkSoon();
    for (const type of MENU_EVENTS) addEventListener(type, ifOverhanging, true);
    addEventListener("toggle", checkSoon, true);
  }

  checkSoon(): void {
    this.#recheck ??= setTimeout(() => this.#check(), this.#checkedAt + RECHECK_MS - performance.now());
  }

  #measure(): Size {
    const { height, capped } = this.#layout;
    const size = this.#measurer.measure(
      this.#layout,
      !this.#heightGuard.looping && (height !== null || capped === true),
    );
    // Measuring edits style attributes, which must not ask for another measurement.
    this.#mutations.takeRecords();
    this.#checkedAt = performance.now();
    return size;
  }

  #check(): void {
    clearTimeout(this.#recheck);
    this.#recheck = undefined;
    const last = this.#reported;
    if (!last) return;

    const size = this.#measure();
    const wasLooping = this.#heightGuard.looping;
    if (!this.#heightGuard.admits(size.height, innerHeight)) size.height = last.height;
    // Its edits are mutations, so a check follows.
    if (this.#heightGuard.looping && !wasLooping) releaseComputedHeights();
    // A width in vw loops in the same way where the slot shrinks to fit.
    if (!this.#widthGuard.admits(size.minContent, innerWidth)) {
      size.minContent = last.minContent;
      size.maxContent = last.maxContent;
    }

    if (JSON.stringify(size) === JSON.stringify(last)) return;
    this.#reported = size;
    this.#report(size);
  }
}
