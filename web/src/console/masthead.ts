import { button } from "./button.ts";
import { type Content, el, fill, forScreenReaders, isolated } from "./dom.ts";
import { number } from "./format.ts";
import { type Route, SECTIONS, WAITING } from "./routes.ts";
import type { Session } from "./types.ts";

interface Masthead {
  element: HTMLElement;
  markCurrent(route: Route): void;
  showWaiting(total: number): void;
}

export function masthead(session: Session, upload: Content, signOut: () => Promise<void>): Masthead {
  const waiting = el("span", { class: "count" });
  const links = SECTIONS.map((section) =>
    el("a", { href: section.address }, section.label, section === WAITING && waiting),
  );
  const element = el(
    "header",
    { class: "masthead" },
    el(
      "p",
      { class: "brand" },
      el("img", { src: "icon.svg", alt: "", width: "26", height: "26" }),
      el("span", {}, session.installation === "default" ? "Widget console" : session.installation),
    ),
    el("nav", { "aria-label": "Sections" }, links),
    el(
      "div",
      { class: "account" },
      el("span", { class: "who" }, forScreenReaders("Signed in as "), isolated(session.who)),
      button("Sign out", signOut, { tone: "quiet" }),
      upload,
    ),
  );
  return {
    element,
    markCurrent({ address }) {
      for (const link of links) link.setAttribute("aria-current", link.hash === address ? "page" : "false");
    },
    showWaiting: (total) => fill(waiting, total > 0 && number(total)),
  };
}
