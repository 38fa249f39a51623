// A widget cannot leave its page, so its links go to the host.

import { onLinkClick } from "../common/link-clicks.ts";

export function routeLinks(openUrl: (url: string) => void): void {
  const follow = (link: Element, event: Event): void => {
    const href = link.getAttribute("href") ?? (link as SVGAElement).href.baseVal;
    const url = URL.canParse(href, document.baseURI) && new URL(href, document.baseURI);
    if (event.defaultPrevented || !url || url.protocol === "javascript:") return;
    const isOwn = url.origin === location.origin;
    if (link.hasAttribute("download") && (isOwn || !url.protocol.startsWith("http"))) return;
    const inFrame = (link.getAttribute("target") || document.querySelector("base")?.target || "_self") === "_self";
    const isFragment = url.href.includes("#") && url.href.split("#")[0] === location.href.split("#")[0];
    // On its own origin, a widget may go from page to page.
    if (inFrame && (isFragment || (isOwn && window.origin !== "null"))) return;
    event.preventDefault();
    openUrl(url.href);
  };
  addEventListener("click", onLinkClick(follow), true);
}
