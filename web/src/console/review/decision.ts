import { api } from "../api.ts";
import { type Attempt, attempt } from "../attempt.ts";
import { button } from "../button.ts";
import { confirmLoss } from "../confirm.ts";
import { type Content, el, fill, literal } from "../dom.ts";
import { count } from "../format.ts";
import { announceFailure } from "../notices.ts";
import { choice } from "../parts.ts";
import { describeEvent, reasonClause } from "../trail.ts";
import type { Diff, Version, Widget } from "../types.ts";
import type { Visit } from "../view.ts";
import { countUnshown } from "./changes.ts";

export const UPLOADER_READS = "It goes into the audit trail, and whoever uploads this widget can read it.";

const MAX_EVENTS_SHOWN = 3;

// The bar is fixed, and its height depends on its text. The page leaves that much room for it.
const heightWatcher = new ResizeObserver(() => {
  const height = document.querySelector<HTMLElement>(".decision")?.offsetHeight ?? 0;
  document.documentElement.style.setProperty("--bar-height", `${height}px`);
});

/** Makes a decision about the widget on screen, and then shows it afresh, or opens `next`. */
export type Decide = (attempt: Attempt, next?: string) => Promise<void>;

interface DecisionBar {
  element: HTMLElement;
  decide: Decide;
  /** Counts the files that are not shown again, after one has been loaded. */
  drawSummary(): void;
  /** Withdraws the decisions, since what is on screen is no longer what is on the server. */
  markOutdated(): void;
}

interface Review {
  widget: Widget;
  diff?: Diff | undefined;
  wasRevoked: boolean;
  /** Returns the remembered key, if the approver has chosen to replace it. */
  keyToReplace(): string | undefined;
}

function consequence({ widget, wasRevoked }: Review): Content {
  if (wasRevoked) return "This version was revoked, and runs again only with a new approval.";
  if (widget.state === "disabled") return "The widget stays disabled either way.";
  if (widget.running) return [literal(widget.running.version), " keeps running until you approve."];
  return widget.waiting ? "Nothing runs until you approve." : "This version was declined, but can still be approved.";
}

/** The bar stays in view while the rest may not, so it repeats what matters most. */
function reminders(diff: Diff): Content {
  const warnings = diff.to.warnings?.length ?? 0;
  const added = diff.from ? diff.permissions.added.length : 0;
  const addresses = diff.from ? diff.new_addresses.length + (diff.unlisted_addresses ?? 0) : 0;
  const unshown = countUnshown(diff);
  const attention = (text: string): HTMLElement => el("b", { class: "attention" }, text);
  return [
    warnings > 0 && el("b", { class: "danger" }, `${count(warnings, "warning")}. `),
    added > 0 && attention(`${count(added, "new permission")}. `),
    addresses > 0 && attention(`${count(addresses, "new web address", "new web addresses")}. `),
    unshown > 0 && attention(`${count(unshown, "file")} not shown. `),
  ];
}

async function eventsSince({ id, seq }: Widget): Promise<Content> {
  const { entries } = await api.audit(new URLSearchParams({ id, limit: `${MAX_EVENTS_SHOWN}` }));
  const later = entries.filter((event) => event.seq > seq).reverse();
  return later.map((event) => [" ", describeEvent(event, true), reasonClause(event)]);
}

/** Only a version whose diff is on screen can be approved. */
export function decisionBar(review: Review, visit: Visit): DecisionBar {
  const { widget, diff } = review;
  const { id, seq, waiting } = widget;
  const element = el("section", { class: "decision", "aria-label": "Decision" });
  const stopOpenCopies = choice(
    "Stop open copies",
    "Otherwise they finish on the version that they have, within an hour.",
  );
  const summary = el("p");
  const drawSummary = (): void => fill(summary, diff && reminders(diff), consequence(review));
  let underWay = 0;
  heightWatcher.observe(element);

  function withdraw(reason: Content): void {
    const hadFocus = element.matches(":focus-within");
    const lookAgain = button("Look again", visit.reload);
    element.classList.add("outdated");
    fill(element, el("p", { role: "alert" }, reason), lookAgain);
    if (hadFocus) lookAgain.focus();
  }

  // Two decisions can be under way at once. Both are sent, and the server takes the one that arrives first.
  const decide: Decide = async (decision, next) => {
    underWay++;
    const problem = await attempt(decision).finally(() => underWay--);
    if (!problem) await (next ? visit.go(next) : visit.reload());
    else if (underWay > 0 || visit.isOver()) announceFailure(problem);
    else withdraw(problem);
  };

  async function approve(version: Version): Promise<void> {
    const question = {
      title: ["Approve ", id, ` ${version.version} again?`],
      loss: "It was revoked. Approve it only if the reason for that no longer holds.",
      verb: "Approve again",
    };
    if (review.wasRevoked && !(await confirmLoss(question))) return;
    const consent = {
      signature_state: version.signature.state,
      stop_open_copies: stopOpenCopies.isChosen(),
      replace_key: review.keyToReplace(),
    };
    await decide({
      subject: [literal(id), " ", literal(version.version)],
      done: "approved",
      note: consent.replace_key && " Its key is now the remembered one.",
      send: () => api.decide(id, "approve", { version, seq, ...consent }),
    });
  }

  async function decline(version: Version): Promise<void> {
    const outcome =
      widget.source === "root"
        ? " stays in its folder, and can still be approved."
        : review.wasRevoked
          ? " stops waiting, and stays in the history."
          : " is deleted. It can be uploaded again.";
    const answer = await confirmLoss({
      title: ["Decline ", id, "?"],
      loss: ["Version ", literal(version.version), outcome],
      verb: "Decline",
      readers: UPLOADER_READS,
    });
    if (!answer) return;
    const send = () => api.decide(id, "decline", { version, seq, ...answer });
    await decide({ subject: [literal(id), " ", literal(version.version)], done: "declined", send });
  }

  function approveButton({ to }: Diff): HTMLElement {
    if (review.wasRevoked) return button("Approve again…", () => approve(to));
    return button("Approve", () => approve(to), { tone: "primary" });
  }

  if (waiting || diff) {
    drawSummary();
    fill(
      element,
      summary,
      diff && widget.running && widget.source === "upload" && stopOpenCopies.element,
      el(
        "div",
        { class: "buttons" },
        waiting && button("Decline", () => decline(waiting)),
        diff ? approveButton(diff) : button("Try again", visit.reload),
      ),
    );
  }
  return {
    element,
    decide,
    drawSummary,
    markOutdated() {
      if (underWay > 0 || element.classList.contains("outdated")) return;
      const events = el("span", {}, " What you see is out of date.");
      withdraw([el("b", {}, "This widget has changed since you opened it."), events]);
      eventsSince(widget).then(
        (told) => events.before(el("span", {}, told)),
        () => {}, // the notice holds without them
      );
    },
  };
}
