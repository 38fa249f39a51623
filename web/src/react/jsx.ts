// The bare <remote-component> in React 19's JSX.

import type { RemoteComponentElement, RemoteComponentEventMap } from "caddy-widgets";
import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { Settings } from "./settings.js";

export interface RemoteComponentAttributes
  extends DetailedHTMLProps<HTMLAttributes<RemoteComponentElement>, RemoteComponentElement>,
    Settings {
  onready?: (event: RemoteComponentEventMap["ready"]) => void;
  onerror?: (event: RemoteComponentEventMap["error"]) => void;
  onlink?: (event: RemoteComponentEventMap["link"]) => void;
  ondownload?: (event: RemoteComponentEventMap["download"]) => void;
}

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "remote-component": RemoteComponentAttributes;
    }
  }
}
