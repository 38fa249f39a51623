import { button } from "./button.ts";
import { type Content, el } from "./dom.ts";

const MAX_REASON_LENGTH = 500;

interface Question {
  title: Content;
  loss: Content;
  verb: string;
  /** If set, there is a field for a reason, and this says who will read it. */
  readers?: string;
}

/**
 * Asks before something is lost, and returns nothing if the answer is no.
 * The focus starts on the reason or on Cancel, so that no stray key confirms.
 */
export function confirmLoss({ title, loss, verb, readers }: Question): Promise<{ reason: string } | undefined> {
  const reason = el("textarea", {
    id: "reason",
    rows: "2",
    maxlength: `${MAX_REASON_LENGTH}`,
    "aria-describedby": "readers",
  });
  const dialog: HTMLDialogElement = el(
    "dialog",
    { "aria-labelledby": "question", "aria-describedby": "loss" },
    el("h2", { id: "question" }, title),
    el("p", { id: "loss" }, loss),
    readers &&
      el(
        "div",
        { class: "field" },
        el("label", { for: "reason" }, "Reason (optional)"),
        reason,
        el("p", { id: "readers", class: "hint" }, readers),
      ),
    el(
      "div",
      { class: "buttons" },
      button("Cancel", () => dialog.close()),
      button(verb, () => dialog.close("confirmed"), { tone: "danger" }),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "confirmed" ? { reason: reason.value } : undefined);
    });
  });
}

export function cancelConfirmation(): void {
  document.querySelector("dialog")?.close();
}
