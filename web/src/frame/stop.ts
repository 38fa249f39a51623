export type StopReason =
  | "session" // the host gave no usable session
  | "unapproved"
  | "unreachable"
  | "navigated"
  | "timeout"
  | "untrusted"
  | "load"
  | "closed"; // by the host

/** Why a widget is not running. The message is for the person who sees the frame. */
export class WidgetStop extends Error {
  override name = "WidgetStop";

  constructor(
    readonly reason: StopReason,
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}
