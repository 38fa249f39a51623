/**
 * Returns a capturing listener for clicks. It calls `follow` after the page's own listeners,
 * at the last node that the click reaches.
 */
export const onLinkClick =
  (follow: (link: Element, event: Event) => void) =>
  (event: Event): void => {
    const path = event.composedPath();
    const link = path.find((node) => (node as Element).matches?.(":is(a,area)[*|href]"));
    const atEnd = (seen: Event): unknown =>
      seen === event && (event.cancelBubble || event.currentTarget === path.at(-1)) && follow(link as Element, event);
    if (link) for (const node of path) node.addEventListener("click", atEnd, { once: true });
  };
