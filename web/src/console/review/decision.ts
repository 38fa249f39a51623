import { api, isOutdated } from "../api.ts";
import { button } from "../button.ts";
import { cancelConfirmation, confirmLoss } from "../confirm.ts";
import { type Content, el, fill, isolated, literal } from "../dom.ts";
import { count, explain } from "../format.ts";
import { announce } from "../notices.ts";
import { choice } from "../parts.ts";
import type { Diff, Version, Widget } from "../types.ts";
import type { Visit } from "../view.ts";
import { changesReminder } from "./changes.ts";

interface DecisionBar {
  element: HTMLElement;
  /** Withdraws the decisions, since what is on screen is no longer what is on the server. */
  outdate(): void;
}

function consequence(widget: Widget): Content {
  if (widget.state === "disabled") return "The widget stays disabled either way.";
  if (widget.running) return [literal(widget.running.version), " keeps running until you approve."];
  return widget.waiting ? "Nothing runs until you approve." : "This version was declined, but can still be approved.";
}

/** The bar stays in view while the rest may not, so it repeats what matters most. */
function reminders({ from, to, permissions }: Diff): Content {
  const warnings = to.warnings?.length ?? 0;
  const added = from ? permissions.added.length : 0;
  return [
    warnings > 0 && el("b", { class: "danger" }, `${count(warnings, "warning")}. `),
    added > 0 && el("b", { class: "attention" }, `${count(added, "new permission")}. `),
  ];
}

/** Only a version whose diff is on screen can be approved. */
export function decisionBar(widget: Widget, diff: Diff | undefined, visit: Visit): DecisionBar {
  const element = el("section", { class: "decision", "aria-label": "Decision" });
  const stopOpenCopies = choice(
    "Stop open copies",
    "Otherwise they finish on the version that they have, within an hour.",
  );
  let deciding = false;

  function withdraw(reason: Content): void {
    cancelConfirmation();
    const hadFocus = element.matches(":focus-within");
    const lookAgain = button("Look again", visit.reload);
    element.classList.add("outdated");
    fill(element, el("p", { role: "alert" }, reason), lookAgain);
    if (hadFocus) lookAgain.focus();
  }

  async function decide(decision: "approve" | "decline", seen: Version): Promise<void> {
    if (deciding) return;
    deciding = true;
    try {
      await api.decide(widget.id, decision, seen, stopOpenCopies.isChosen());
    } catch (error) {
      if (!isOutdated(error)) throw error;
      withdraw([el("b", {}, `Nothing was ${decision}d. `), isolated(explain(error))]);
      return;
    } finally {
      deciding = false;
    }
    announce(literal(widget.id), " ", literal(seen.version), ` is ${decision}d.`);
    if (element.isConnected) await visit.reload();
  }

  async function decline(seen: Version): Promise<void> {
    const question = {
      title: ["Decline ", widget.id, "?"],
      loss: ["The upload of ", literal(seen.version), " is deleted. It can be uploaded again."],
      verb: "Decline",
    };
    if (widget.source === "root" || (await confirmLoss(question))) await decide("decline", seen);
  }

  const { waiting } = widget;
  if (waiting || diff) {
    fill(
      element,
      el("p", {}, diff && [reminders(diff), changesReminder(diff)], consequence(widget)),
      diff && widget.running && widget.source === "upload" && stopOpenCopies.element,
      el(
        "div",
        { class: "buttons" },
        waiting && button("Decline", () => decline(waiting)),
        diff
          ? button("Approve", () => decide("approve", diff.to), { tone: "primary" })
          : button("Try again", visit.reload),
      ),
    );
  }
  return {
    element,
    outdate() {
      if (deciding || element.classList.contains("outdated")) return;
      withdraw([el("b", {}, "This widget has changed since you opened it. "), "What you see is out of date."]);
    },
  };
}
