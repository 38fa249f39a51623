// Installs uploads and the catalog's offers. That can take minutes, and the approver may have moved on meanwhile.
import { isUncertain, replacementIn } from "./api.ts";
import { button } from "./button.ts";
import { confirmLoss } from "./confirm.ts";
import { type Content, el, isolated, literal } from "./dom.ts";
import { count, explain } from "./format.ts";
import { announce, announceFailure, announceProgress, announceQuestion, clearFailures } from "./notices.ts";
import type { Replacement, Widget } from "./types.ts";
import { widgetAddress } from "./view.ts";

export interface Source {
  name: string;
  /** `replaces` is the hash of the waiting upload that may be deleted, or "none". */
  send(replaces: string): Promise<Widget>;
}

/** Tracks what the approver has done since an install began. */
export interface IdleTracker {
  /** Whether the approver has done nothing since, but answer questions. */
  isIdle(): boolean;
  /** Opens an address unless that would interrupt the approver, and returns whether it did. */
  openIfIdle(address: string): boolean;
}

export type Install = (sources: Source[]) => Promise<void>;

async function agreesToReplace({ id, waiting, uploader, uploaded }: Replacement): Promise<boolean> {
  const answer = await confirmLoss({
    title: ["Replace the waiting version of ", id, "?"],
    loss: [
      [literal(waiting.version), uploader && [" from ", isolated(uploader)], " is waiting for a decision. "],
      ["Installing ", literal(uploaded.version), " deletes it. "],
      uploaded.lower_than &&
        el("b", { class: "danger" }, "This is a downgrade from ", literal(uploaded.lower_than), "."),
    ],
    verb: "Replace",
  });
  return answer !== undefined;
}

/** Sending a package twice changes nothing, so this retries once when the outcome is unknown. */
async function send(source: Source, replaces: string): Promise<Widget> {
  const finish = announceProgress("Installing ", literal(source.name), "…");
  try {
    return await source.send(replaces).catch((error: unknown) => {
      if (!isUncertain(error)) throw error;
      return source.send(replaces);
    });
  } finally {
    finish();
  }
}

export function installer(trackIdleness: () => IdleTracker, signal: AbortSignal): Install {
  function askLater(message: Content, answer: string, action: () => Promise<void>): void {
    const dismiss = announceQuestion(
      message,
      " ",
      button(answer, () => {
        dismiss();
        return action();
      }),
    );
  }

  async function installOne(source: Source, replaces: string, tracker: IdleTracker): Promise<Widget | undefined> {
    const name = literal(source.name);
    try {
      return await send(source, replaces);
    } catch (error) {
      const replacement = replacementIn(error);
      if (signal.aborted) return undefined;
      if (replacement && tracker.isIdle()) {
        if (await agreesToReplace(replacement)) return installOne(source, replacement.waiting.hash, tracker);
      } else if (replacement) {
        askLater([name, " is not installed yet, since another version is waiting."], "Choose…", () =>
          install([source]),
        );
      } else if (isUncertain(error)) {
        const message = ["It is not known whether ", name, " was installed. ", isolated(explain(error))];
        askLater(message, "Try again", () => install([source], replaces));
      } else {
        announceFailure(name, " was not installed. ", isolated(explain(error)));
      }
      return undefined;
    }
  }

  async function install(sources: Source[], replaces = "none"): Promise<void> {
    clearFailures();
    const tracker = trackIdleness();
    const installed: Widget[] = [];
    for (const source of sources) {
      const widget = await installOne(source, replaces, tracker);
      if (signal.aborted) return;
      if (widget) installed.push(widget);
    }
    const [first, second] = installed;
    if (!first) return;
    const address = second ? "#/" : widgetAddress(first.id);
    const link = !tracker.openIfIdle(address) && [" ", el("a", { href: address }, first.waiting ? "Review" : "Open")];
    if (second) announce(`${count(installed.length, "package")} are installed.`, link);
    else announce(literal(first.id), first.waiting ? " is installed." : " is already approved in this version.", link);
  }

  return install;
}
