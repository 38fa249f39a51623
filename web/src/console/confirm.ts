import { button } from "./button.ts";
import { type Content, el } from "./dom.ts";

interface Question {
  title: Content;
  loss: Content;
  verb: string;
}

/** Asks before something is lost. The focus starts on Cancel. */
export function confirmLoss({ title, loss, verb }: Question): Promise<boolean> {
  const dialog: HTMLDialogElement = el(
    "dialog",
    { "aria-labelledby": "question", "aria-describedby": "loss" },
    el("h2", { id: "question" }, title),
    el("p", { id: "loss" }, loss),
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
      resolve(dialog.returnValue === "confirmed");
    });
  });
}

export function cancelConfirmation(): void {
  document.querySelector("dialog")?.close();
}
