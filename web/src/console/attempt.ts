// Sends a decision, and reports whether it was made, was refused, or may have been made.
import { isOutdated, isUncertain } from "./api.ts";
import { type Content, el, isolated } from "./dom.ts";
import { explain } from "./format.ts";
import { announce, clearFailures } from "./notices.ts";

export interface Attempt {
  /** What the decision is about, and what it does, such as "revoked". */
  subject: Content;
  done: string;
  /** Anything more to say once it is done. */
  note?: Content;
  send(): Promise<unknown>;
}

/** Returns what to tell the approver if the page is now out of date, and nothing if the decision was made. */
export async function attempt({ subject, done, note, send }: Attempt): Promise<Content> {
  clearFailures();
  try {
    await send();
  } catch (error) {
    if (isOutdated(error)) return [el("b", {}, `Nothing was ${done}. `), isolated(explain(error))];
    if (!isUncertain(error)) throw error;
    return [el("b", {}, "It is not known whether ", subject, ` was ${done}. `), isolated(explain(error))];
  }
  announce(
    typeof subject === "string" ? subject.replace(/^./, (first) => first.toUpperCase()) : subject,
    ` is ${done}.`,
    note,
  );
  return undefined;
}
