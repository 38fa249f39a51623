// Installs uploads and the catalog's offers. Either can take minutes, by when the approver may be at something else.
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

/** The page, from the moment at which an install begins. */
export interface Watch {
  /** Whether the approver has done nothing since, but answer questions. */
  isIdle(): boolean;
  /** Opens an address if that takes nothing from under the approver's hands, and otherwise refreshes the view. */
  offer(address: string): boolean;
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

/** To send a package again changes nothing, so a second answer tells what became of the first. */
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

export function installer(startWatch: () => Watch, signal: AbortSignal): Install {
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

  async function installOne(source: Source, replaces: string, watch: Watch): Promise<Widget | undefined> {
    const name = literal(source.name);
    try {
      return await send(source, replaces);
    } catch (error) {
      const replacement = replacementIn(error);
      if (signal.aborted) return undefined;
      if (replacement && watch.isIdle()) {
        if (await agreesToReplace(replacement)) return installOne(source, replacement.waiting.hash, watch);
      } else if (replacement) {
        askLater([name, " is not installed yet, since another version is waiting."], "Choose…", () =>
          install([source]),
        );
      } else if (isUncertain(error)) {
        const doubt = ["It is not known whether ", name, " was installed. ", isolated(explain(error))];
        askLater(doubt, "Try again", () => install([source], replaces));
      } else {
        announceFailure(name, " was not installed. ", isolated(explain(error)));
      }
      return undefined;
    }
  }

  async function install(sources: Source[], replaces = "none"): Promise<void> {
    clearFailures();
    const watch = startWatch();
    const installed: Widget[] = [];
    for (const source of sources) {
      const widget = await installOne(source, replaces, watch);
      if (signal.aborted) return;
      if (widget) installed.push(widget);
    }
    const [first, second] = installed;
    if (!first) return;
    const address = second ? "#/" : widgetAddress(first.id);
    const link = !watch.offer(address) && [" ", el("a", { href: address }, first.waiting ? "Review" : "Open")];
    if (second) announce(`${count(installed.length, "package")} are installed.`, link);
    else announce(literal(first.id), first.waiting ? " is installed." : " is already approved in this version.", link);
  }

  return install;
}
