// What a remote needs of whatever holds it: the element, or an overlay.

import type { RemoteComponentError } from "../protocol/errors.ts";
import type { FocusParams, OverlayKind, Theme } from "../protocol/messages.ts";
import type { Direction } from "../protocol/remote-messages.ts";
import type { Exit } from "./exits.ts";
import type { Props } from "./props.ts";
import type { Settings } from "./settings.ts";
import type { Stage } from "./stage.ts";

export interface Holder {
  stage: Stage;
  /** Set for the content of an overlay. `open` holds all the overlays of one element, nested ones included. */
  overlay?: { kind: OverlayKind; publisher: string; open: Set<unknown> };
  /** The frame is on its way, or the page in it is giving way to another. */
  loading(): void;
  ready(): void;
  /** An error that the remote survives. */
  error(error: RemoteComponentError): void;
  /** The attempt is over, and must be closed. */
  failed(error: RemoteComponentError): void;
  /** The remote wants to open an address, or to save a file. */
  exit(exit: Exit): void;
  /** The remote has the focus, and gives it up. */
  focusExit(direction: Direction): void;
  escape?(): void;
  themed?(theme: Theme): void;
}

/** A remote, as its holder sees it. */
export interface Remote {
  setProps(props: Props): void;
  focus(target: FocusParams["target"]): void;
  close(): void;
}

export type StartRemote = (settings: Settings, holder: Holder) => Remote;
