// widget-frame.js, served as /_widgets/host.js: defines <widget-frame>.

import { WidgetFrameElement } from "./element.ts";
import { relayIfEnclosure } from "./enclosure.ts";

export { WidgetFrameElement };

declare global {
  interface HTMLElementTagNameMap {
    "widget-frame": WidgetFrameElement;
  }
}

relayIfEnclosure();
// A page may import this module from several widget origins.
if (!customElements.get("widget-frame")) customElements.define("widget-frame", WidgetFrameElement);
