// <remote-component> in React 19's JSX. Add "caddy-widgets/react" to `types` in tsconfig.json.

import type { RemoteComponentElement, RemoteComponentEventMap } from "caddy-widgets";
import type { DetailedHTMLProps, HTMLAttributes } from "react";

type Setting =
  | "src"
  | "html"
  | "props"
  | "sandbox"
  | "allow"
  | "network"
  | "resources"
  | "isolation"
  | "scf"
  | "instanceId"
  | "publisherKey"
  | "overlayOrigins"
  | "loading"
  | "timeout"
  | "frameTitle"
  | "dangerouslyAllowSameOrigin";

interface RemoteComponentProps
  extends DetailedHTMLProps<HTMLAttributes<RemoteComponentElement>, RemoteComponentElement>,
    Partial<Pick<RemoteComponentElement, Setting>> {
  onready?: (event: RemoteComponentEventMap["ready"]) => void;
  onerror?: (event: RemoteComponentEventMap["error"]) => void;
}

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "remote-component": RemoteComponentProps;
    }
  }
}
