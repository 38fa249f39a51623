// What a remote says about its overlays. Only a host checks these, so the runtime imports just the types.

import {
  anything,
  arrayOf,
  finite,
  nonNegative,
  object,
  oneOf,
  optional,
  type Shaped,
  string,
  stringOfLength,
} from "../rpc/shape.ts";
import { encoded, MAX_HTML_LENGTH, optionalBoolean, overlayId, overlayKind } from "./messages.ts";

const rect = object({ x: finite, y: finite, width: nonNegative, height: nonNegative });
export type Rect = Shaped<typeof rect>;

const placement = object({ side: oneOf("top", "bottom", "left", "right"), align: oneOf("start", "center", "end") });
export type Placement = Shaped<typeof placement>;

const appearanceFields = {
  anchor: optional(rect),
  placement: optional(placement),
  offset: optional(finite),
  label: optional(string),
  matchAnchorWidth: optionalBoolean,
};
export type Appearance = Shaped<ReturnType<typeof object<typeof appearanceFields>>>;

export const openParams = object({
  id: overlayId,
  kind: overlayKind,
  content: object({ src: optional(string), html: optional(stringOfLength(0, MAX_HTML_LENGTH)), props: encoded }),
  ...appearanceFields,
  // Our addition: true when the user is typing, so that a popover of suggestions does not take the focus.
  keepFocus: anything,
});
export type OpenParams = Shaped<typeof openParams>;

export const updateParams = object({ id: overlayId, props: optional(encoded), ...appearanceFields });
export type UpdateParams = Shaped<typeof updateParams>;

export const closeParams = object({ id: overlayId });
export const anchorParams = object({ id: overlayId, anchor: rect });
export const pointerParams = object({ insideAnchorOf: arrayOf(string, 64) });
