// An element's shadow tree. A widget's text only ever enters it as text.

import type { Events, MenuItem, Theme } from "../sdk/api.d.ts";
import { applyTheme } from "../sdk/theme.ts";
import type { Look, Toast } from "./look.ts";
import { sheet } from "./view-style.ts";

const TOAST_MS = 5000;
const MAX_TOASTS = 3;
const MENU_STEPS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
]);

export interface ViewListener {
  act(action: Events["action"]): void;
  reload(): void;
}

/** `name` is both the class and the part, by which a host restyles it. */
function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  name: string,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), { className: name }, properties);
  element.setAttribute("part", name);
  return element;
}

export class View {
  readonly stage = make("div", "stage");
  readonly #frame = make("div", "frame");
  readonly #header = make("header", "header");
  readonly #title = make("span", "title");
  readonly #actions = make("span", "actions");
  readonly #more = make("button", "more", { textContent: "⋯", ariaLabel: "Menu", ariaHasPopup: "menu", hidden: true });
  readonly #menu = make("div", "menu", { role: "menu" });
  readonly #toasts = make("div", "toasts", { role: "status" });
  readonly #notice = make("div", "notice", { role: "alert", hidden: true });
  readonly #cover = make("div", "cover", { role: "status", hidden: true });
  readonly #listener: ViewListener;

  constructor(element: HTMLElement, listener: ViewListener) {
    this.#listener = listener;
    this.#header.append(this.#title, this.#actions, this.#more);
    this.stage.append(document.createElement("slot"), this.#cover, this.#notice);
    this.#frame.append(this.#header, this.#menu, this.stage, this.#toasts);

    this.#openMenu(false);
    this.#more.onclick = () => this.#openMenu(this.#menu.hidden !== false);
    // Otherwise pressing it would first close the menu by taking the focus, and then open it again.
    this.#more.onmousedown = this.#menu.onmousedown = (event) => event.preventDefault();
    this.#menu.onkeydown = (event) => this.#menuKey(event);
    this.#menu.addEventListener("focusout", ({ relatedTarget }) => {
      if (!this.#menu.contains(relatedTarget as Node | null)) this.#openMenu(false);
    });

    const root = element.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#frame);
  }

  setTheme(theme: Theme): void {
    applyTheme(this.#frame, theme);
  }

  show({ title, actions, menu }: Partial<Look>): void {
    if (title) this.#title.textContent = title.text;
    if (actions) {
      const buttons = actions.actions.map(({ id, title: textContent, tooltip }) => {
        const onclick = (): void => this.#listener.act({ id, source: "header" });
        return make("button", "action", { textContent, title: tooltip, onclick });
      });
      this.#actions.replaceChildren(...buttons);
    }
    if (menu) {
      this.#openMenu(false);
      this.#menu.replaceChildren(...menu.items.map((item) => this.#menuItem(item)));
      this.#more.hidden = menu.items.length === 0;
    }
  }

  toast({ text, kind }: Toast): void {
    const toast = this.#toasts.appendChild(make("div", `toast ${kind}`, { textContent: text }));
    if (this.#toasts.childElementCount > MAX_TOASTS) this.#toasts.firstElementChild?.remove();
    setTimeout(() => toast.remove(), TOAST_MS);
  }

  /** With no message, takes the cover away. */
  showPause(message: string | undefined): void {
    const text = message ? `${message} The widget will go on by itself.` : "";
    if (text === this.#cover.textContent) return; // or a screen reader would say it again
    this.#openMenu(false);
    this.#header.inert = message !== undefined;
    this.#cover.hidden = message === undefined;
    this.#cover.replaceChildren(make("p", "reason", { textContent: text }));
  }

  /** With no message, takes the notice away. */
  showStop(message: string | undefined): void {
    this.showPause(undefined);
    this.#toasts.replaceChildren();
    this.#notice.replaceChildren();
    this.#notice.hidden = message === undefined;
    if (message === undefined) return;
    this.#notice.append(
      make("strong", "heading", { textContent: "This widget is stopped" }),
      make("p", "reason", { textContent: message }),
      make("button", "reload", { textContent: "Reload", onclick: () => this.#listener.reload() }),
    );
  }

  #menuItem(item: MenuItem): HTMLElement {
    if ("separator" in item) return make("hr", "separator");
    const onclick = (): void => {
      this.#more.focus();
      this.#openMenu(false);
      this.#listener.act({ id: item.id, source: "menu" });
    };
    return make("button", "item", { role: "menuitem", textContent: item.label, disabled: item.disabled, onclick });
  }

  #choices(): HTMLElement[] {
    return [...this.#menu.querySelectorAll<HTMLElement>("button:enabled")];
  }

  #openMenu(open: boolean): void {
    this.#menu.hidden = !open;
    this.#more.ariaExpanded = String(open);
    if (open) this.#choices()[0]?.focus();
  }

  #menuKey(event: KeyboardEvent): void {
    if (event.key === "Escape") this.#more.focus();
    const step = MENU_STEPS.get(event.key);
    if (!step) return;
    event.preventDefault();
    const choices = this.#choices();
    choices.at((choices.indexOf(event.target as HTMLElement) + step) % choices.length)?.focus();
  }
}
