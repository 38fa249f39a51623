// The messages of Remote Components protocol 3.

import {
  anything,
  arrayOf,
  finite,
  integer,
  nonNegative,
  nullable,
  object,
  oneOf,
  optional,
  recordOf,
  type Shaped,
  string,
  stringOfLength,
} from "../rpc/shape.ts";

export const PROTOCOL = 3;

export const INITIALIZE = "rc/initialize";
export const CALL = "rc/call";
export const OPEN_OVERLAY = "rc/overlay/open";
export const UPDATE_OVERLAY = "rc/overlay/update";
export const CLOSE_OVERLAY = "rc/overlay/close";
export const FOCUS = "rc/focus";
export const READY = "rc/notifications/ready";
export const SIZE_CHANGED = "rc/notifications/size-changed";
export const ERROR = "rc/notifications/error";
export const PROPS_CHANGED = "rc/notifications/props-changed";
export const LAYOUT_CHANGED = "rc/notifications/layout-changed";
export const THEME_CHANGED = "rc/notifications/theme-changed";
export const ANCHOR_CHANGED = "rc/notifications/overlay-anchor-changed";
export const OVERLAY_DISMISSED = "rc/notifications/overlay-dismissed";
export const POINTER_DOWN = "rc/notifications/pointer-down";
export const ESCAPE_PRESSED = "rc/notifications/escape-pressed";
export const FOCUS_ENTER = "rc/notifications/focus-enter";
export const FOCUS_EXIT = "rc/notifications/focus-exit";
export const FOCUS_CHANGED = "rc/notifications/focus-changed";
export const CANCELLED = "rc/notifications/cancelled";
// These four are our additions.
export const PROGRESS = "rc/notifications/progress";
export const LEAVING = "rc/notifications/leaving";
export const LINK = "rc/notifications/link";
export const DOWNLOAD = "rc/notifications/download";

export const MAX_PATH_LENGTH = 64;
export const MAX_FUNCTIONS = 10_000;
export const MAX_SIGNALS = 64;
export const MAX_PROPS = 10_000;
export const MAX_HTML_LENGTH = 2_000_000;

const PROTOTYPE_KEYS = ["__proto__", "constructor", "prototype"];

const step = (value: unknown): value is string | number =>
  string(value) ? !PROTOTYPE_KEYS.includes(value) : integer(value) && value >= 0;

export const path = arrayOf(step, MAX_PATH_LENGTH);
export type Path = Shaped<typeof path>;

/** A value with null in place of each function (paths in `f`) and each AbortSignal (paths in `s`). */
export const encoded = object({
  v: anything,
  f: optional(arrayOf(path, MAX_FUNCTIONS)),
  s: optional(arrayOf(path, MAX_SIGNALS)),
});
export type Encoded = Shaped<typeof encoded>;

const container = object({
  width: nonNegative,
  height: nullable(nonNegative),
  name: stringOfLength(0, 256),
  type: oneOf("inline-size", "size"),
});
export type Container = Shaped<typeof container>;

const layout = object({
  width: nonNegative,
  height: nullable(nonNegative),
  offsetX: finite,
  offsetY: finite,
  containers: optional(arrayOf(container, 2)),
  viewportHeight: optional(nonNegative),
  // Our addition: true when the slot is shorter than the content, which `height` does not tell.
  capped: anything,
});
export type Layout = Shaped<typeof layout>;

const optionalString = optional(string);

const font = object({
  family: string,
  src: string,
  weight: optionalString,
  style: optionalString,
  stretch: optionalString,
  display: optionalString,
  unicodeRange: optionalString,
});
export type Font = Shaped<typeof font>;

const theme = object({
  inherited: recordOf(string),
  vars: recordOf(string),
  fonts: arrayOf(font, 256),
  lang: string,
  rootFontSize: string,
});
export type Theme = Shaped<typeof theme>;

export const overlayId = stringOfLength(1, 128);
export const overlayKind = oneOf("popover", "dialog");
export type OverlayKind = Shaped<typeof overlayKind>;

export const wireError = object({
  name: string,
  message: string,
  stack: optionalString,
  code: optionalString,
  data: anything,
});
export type WireError = Shaped<typeof wireError>;

const init = object({
  src: string,
  props: recordOf(encoded),
  theme,
  layout,
  overlay: optional(object({ kind: overlayKind })),
  // Our addition: true when the frame is in the host's own tab order, so that Tab can be left to the browser.
  nativeTab: anything,
  // Our addition: the host follows links, but for those with one of these targets.
  links: anything,
  // Our addition: true when the host is still writing the page.
  streaming: anything,
  // Our addition: true when the frame has the height of an earlier page.
  shown: anything,
});
export type Init = Shaped<typeof init>;

export const jsonrpc = oneOf("2.0");

export const initializeResult = object({
  jsonrpc,
  result: object({ nonce: string, protocol: oneOf(PROTOCOL), init }),
});

export const initializeRefusal = object({
  jsonrpc,
  error: object({ code: integer, message: string, data: object({ name: string, message: string, nonce: string }) }),
});

export const callParams = object({ ref: object({ scope: string, path }), args: encoded });
export type CallParams = Shaped<typeof callParams>;

export const propsParams = object({ seq: integer, set: recordOf(encoded), del: arrayOf(string, MAX_PROPS) });
export type PropsChange = Omit<Shaped<typeof propsParams>, "seq">;

export const layoutParams = object({ layout });
export const themeParams = object({ theme });

export const optionalBoolean = optional(oneOf(true, false));

export const focusParams = object({ target: oneOf("first", "last", "restore"), focusVisible: optionalBoolean });
export type FocusParams = Shaped<typeof focusParams>;

export const dismissedParams = object({
  id: overlayId,
  reason: oneOf("escape", "outside", "host", "error", "unmount"),
});
export type DismissReason = Shaped<typeof dismissedParams>["reason"];
