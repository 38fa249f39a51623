// What a page shows below its own end: a menu, a tooltip, a dialog.

const DIALOG_MARGINS_PX = 48;

/** The height that the frame needs for all that is positioned out of the flow. `mayOverhang` spares a walk of the page. */
export function overhangingHeight(mayOverhang: boolean): number {
  const topLayer = [...document.querySelectorAll(":modal,:popover-open")];
  const edge = mayOverhang && document.body ? lowestEdgeIn(document.body) : 0;
  return Math.max(edge, ...topLayer.map(({ scrollHeight }) => scrollHeight + DIALOG_MARGINS_PX));
}

function lowestEdgeIn(parent: Element): number {
  let lowest = 0;
  for (const element of [...parent.children, ...(parent.shadowRoot?.children ?? [])]) {
    const { display, position, opacity, visibility, overflowY } = getComputedStyle(element);
    if (display === "none" || position === "fixed" || opacity === "0") continue;
    if (position === "absolute" && visibility === "visible") {
      lowest = Math.max(lowest, element.getBoundingClientRect().bottom + scrollY);
    }
    if (overflowY === "visible") lowest = Math.max(lowest, lowestEdgeIn(element));
  }
  return lowest;
}
