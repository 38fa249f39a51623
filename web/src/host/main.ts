// rc-host.js: defines <remote-component>.

import { RemoteComponentElement } from "./element.ts";

export { type ErrorCode, RemoteComponentError } from "../protocol/errors.ts";
export { RemoteComponentElement };

// A page may import this module from several widget origins.
if (!customElements.get("remote-component")) customElements.define("remote-component", RemoteComponentElement);
