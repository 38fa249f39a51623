import { api } from "../api.ts";
import { attempt } from "../attempt.ts";
import { button } from "../button.ts";
import { confirmLoss } from "../confirm.ts";
import { el, literal } from "../dom.ts";
import { day } from "../format.ts";
import { announceFailure } from "../notices.ts";
import { pagedList } from "../paged-list.ts";
import { byline, emptyState, listItem, pageHead } from "../parts.ts";
import type { Pin } from "../types.ts";
import type { View, Visit } from "../view.ts";

function row(pin: Pin, visit: Visit): HTMLElement {
  const { name, fingerprint, since } = pin;

  async function forget(): Promise<void> {
    const confirmed = await confirmLoss({
      title: `Forget the key of ${name}?`,
      loss: [
        "You will no longer be warned of a version that ",
        literal(fingerprint),
        " did not sign. The next signed widget that you approve sets the new key.",
      ],
      verb: "Forget key",
    });
    if (!confirmed) return;
    const problem = await attempt({ subject: `the key of ${name}`, done: "forgotten", send: () => api.forgetKey(pin) });
    if (problem) announceFailure(problem);
    await visit.reload();
  }
  return listItem(
    name,
    byline(literal(fingerprint), since ? `pinned on ${day(since)}` : "set in the Caddyfile"),
    since && el("div", { class: "aside" }, button("Forget", forget, { label: `Forget the key of ${name}` })),
  );
}

export async function keysView(visit: Visit): Promise<View> {
  const empty = emptyState(
    "key",
    "No keys are pinned",
    "Approve a signed widget, and its publisher’s key appears here.",
  );
  const list = pagedList("rows", (pin: Pin) => row(pin, visit), empty, visit.place);
  list.show(await api.pins());
  const head = pageHead(
    "Publisher keys",
    "A publisher’s first approved signature pins its key. You are warned of any other.",
  );
  return { title: "Keys", content: el("div", { class: "column" }, head, list.element) };
}
