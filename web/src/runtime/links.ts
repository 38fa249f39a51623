// Links that the frame cannot follow: to other sites, to new windows and to downloads. The host is asked instead.

import { onLinkClick } from "../common/link-clicks.ts";
import { DOWNLOAD, type Init, LINK } from "../protocol/messages.ts";
import type { Channel } from "../rpc/channel.ts";

const nativeOpen = window.open;

export function handleLinks(channel: Channel, { src, links }: Init): void {
  if (!Array.isArray(links)) return;
  const nativeTargets: unknown[] = links;
  const ask = ({ href }: URL, inFrame?: boolean): void => channel.notify(LINK, { url: href, inFrame });

  const onClick = onLinkClick((event, link, href, url, target) => {
    const name = link.getAttribute("download");
    const inFrame = target === "_self";
    const isWeb = url.protocol.startsWith("http");

    if (name !== null) {
      // A file of another server is fetched only if the page's policy lets it be.
      fetch(url)
        .then((response) => (response.ok ? response.blob() : Promise.reject()))
        .then((file) => channel.notify(DOWNLOAD, { name, file, url: isWeb && url.href }))
        .catch(() => ask(url));
    } else if (inFrame && href[0] === "#") {
      // The base may be elsewhere than the page, and only scrollIntoView also scrolls the host.
      location.hash = url.hash;
      document.querySelector(":target")?.scrollIntoView();
    } else if (
      nativeTargets.includes(target) ||
      (inFrame && isWeb && url.origin === location.origin) ||
      target in frames
    ) {
      return;
    } else if (!isWeb || (inFrame && src.startsWith(`${url.origin}/`))) {
      ask(url, inFrame);
    } else {
      window.open(url, "_blank", "noopener");
    }
    event.preventDefault();
  });
  addEventListener("click", onClick, true);

  // Scripts save files through a link that is in no document, whose clicks never reach the window.
  const anchors = HTMLAnchorElement.prototype as unknown as Record<string, (...args: unknown[]) => unknown>;
  for (const method of ["click", "dispatchEvent"]) {
    const native = anchors[method];
    anchors[method] = function (this: Element, ...args) {
      if (!this.isConnected) this.addEventListener("click", onClick, { capture: true, once: true });
      return native?.apply(this, args);
    };
  }

  window.open = (url, target, features) => {
    // With noopener, a window that has opened could not be told from one that was refused.
    const rest = features?.replace(/noopener|noreferrer/g, "");
    try {
      const opened = nativeOpen(url, target, rest);
      if (opened) return features && rest !== features ? Object.assign(opened, { opener: null }) : opened;
    } catch {
      // Firefox throws where the others return null.
    }
    if (url) ask(new URL(url, document.baseURI));
    return null;
  };
}
