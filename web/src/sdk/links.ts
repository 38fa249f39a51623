// A widget cannot leave its page, so its links go to the host.

import { onLinkClick } from "../common/link-clicks.ts";

export function routeLinks(openUrl: (url: string) => void): void {
  const onClick = onLinkClick((event, link, _href, url, target) => {
    const isOwn = url.origin === location.origin;
    if (link.hasAttribute("download") && (isOwn || !url.protocol.startsWith("http"))) return;
    const isFragment = url.href.includes("#") && url.href.split("#")[0] === location.href.split("#")[0];
    // On its own origin, a widget may go from page to page.
    if (target === "_self" && (isFragment || (isOwn && window.origin !== "null"))) return;
    event.preventDefault();
    openUrl(url.href);
  });
  addEventListener("click", onClick, true);
}
