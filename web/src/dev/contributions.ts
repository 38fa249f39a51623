// What a host draws for a widget outside its frame: commands and status items.

import { el, fill, isolated } from "../console/dom.ts";
import { byId, frame } from "./page.ts";

const TONES: Record<string, string> = { success: "good", warning: "attention", error: "danger" };

export function showContributions(): void {
  frame.addEventListener("commands", () =>
    fill(
      byId("commands"),
      frame.commands.map(({ id, title }) => {
        const button = el("button", { type: "button", class: "button", title: id }, isolated(title));
        button.onclick = () => frame.runCommand(id);
        return button;
      }),
    ),
  );

  frame.addEventListener("statusitems", () => {
    const bar = byId("status-items");
    const focused = [...bar.children].indexOf(document.activeElement as Element);
    fill(
      bar,
      frame.statusItems.map(({ text, tooltip, tone, hidden, command, alignment }) => {
        const looks = `${alignment} ${command ? "button" : "tag"}`;
        const words = el("span", { class: TONES[tone ?? ""] }, isolated(text));
        const item = el(command ? "button" : "span", { class: looks, title: tooltip, hidden }, words);
        if (command) item.onclick = () => frame.runCommand(command, "status");
        return item;
      }),
    );
    (bar.children[focused] as HTMLElement | undefined)?.focus();
  });
}
