type Follow = (event: Event, link: Element, href: string, url: URL, target: string) => void;

/**
 * Returns a capturing listener for clicks. It calls `follow` for a link that the browser is about to follow: after
 * the page's own listeners, at the last node that the click reaches.
 */
export const onLinkClick =
  (follow: Follow) =>
  (event: Event): void => {
    const path = event.composedPath();
    const link = path.find((node) => (node as Element).matches?.(":is(a,area)[*|href]")) as Element | undefined;
    if (!link) return;
    const atEnd = (seen: Event): void => {
      if (seen !== event || !(event.cancelBubble || event.currentTarget === path.at(-1))) return;
      const href = link.getAttribute("href") ?? (link as SVGAElement).href.baseVal;
      const url = URL.canParse(href, document.baseURI) && new URL(href, document.baseURI);
      if (event.defaultPrevented || !url || url.protocol === "javascript:") return;
      follow(event, link, href, url, link.getAttribute("target") || document.querySelector("base")?.target || "_self");
    };
    for (const node of path) node.addEventListener("click", atEnd, { once: true });
  };
