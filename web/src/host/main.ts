// rc-host.js: defines <remote-component>.

import { RemoteComponentElement } from "./element.ts";
import type { Defaults } from "./options.ts";

export { type ErrorCode, RemoteComponentError } from "../protocol/errors.ts";
export type { Html, RemoteComponentEventMap, Status } from "./element.ts";
export type { DownloadDetail, LinkDetail } from "./exits.ts";
export type { Defaults, ScfOptions } from "./options.ts";
export type { ProblemData } from "./page-errors.ts";
export { RemoteComponentElement };

declare global {
  interface HTMLElementTagNameMap {
    "remote-component": RemoteComponentElement;
  }
}

// A page may import this module from several widget origins. The first copy serves them all.
if (globalThis.customElements && !customElements.get("remote-component"))
  customElements.define("remote-component", RemoteComponentElement);

/** Sets defaults for all elements. Elements whose settings change by it load again. */
export function configure(defaults: Defaults): void {
  const defined = globalThis.customElements?.get("remote-component") as typeof RemoteComponentElement | undefined;
  (defined ?? RemoteComponentElement).configure(defaults);
}
