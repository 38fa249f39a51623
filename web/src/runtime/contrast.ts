// A page that chooses only its background, or only its text, counts on the browser's default for the other.

import { lightness } from "../common/lightness.ts";

const MAX_SAMPLES = 50;
const MIN_CONTRAST = 0.18;

/** Counts the first texts of the page that cannot be told from their background. `canvas` is the lightness behind it all. */
export function countUnreadable(canvas: number): number {
  const texts = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
  let unreadable = 0;
  for (let samples = 0; samples < MAX_SAMPLES && texts.nextNode(); ) {
    const { textContent, parentElement: element } = texts.currentNode;
    if (!textContent?.trim() || !element?.checkVisibility()) continue;
    samples++;
    if (Math.abs(lightness(getComputedStyle(element).color) - backgroundOf(element, canvas)) < MIN_CONTRAST)
      unreadable++;
  }
  return unreadable;
}

/** NaN for a picture. */
function backgroundOf(element: Element | null, canvas: number): number {
  if (!element) return canvas;
  const { backgroundColor, backgroundImage } = getComputedStyle(element);
  if (backgroundImage !== "none") return Number.NaN;
  return /rgba|\//.test(backgroundColor) ? backgroundOf(element.parentElement, canvas) : lightness(backgroundColor);
}
