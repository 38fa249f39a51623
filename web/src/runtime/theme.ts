// Makes the page inherit from the host. What the page says itself wins.

import { lightness } from "../common/lightness.ts";
import type { Theme } from "../protocol/messages.ts";
import { countUnreadable } from "./contrast.ts";
import { replaceFonts } from "./fonts.ts";
import { addRule, addSheet, replaceRules } from "./sheets.ts";

/** setProperty searches its whole rule, and design systems have thousands of variables. */
const VARIABLES_PER_RULE = 100;

export class PageTheme {
  readonly #root = addRule(":root");
  readonly #body = addRule("body");
  readonly #variables = addSheet();
  /** The attributes of <html> that came from the host. Any other value is the page's own. */
  readonly #inherited = new Map<string, string>();
  #theme: Theme;

  constructor(theme: Theme) {
    this.#theme = theme;
    this.apply();
  }

  /** With no argument, applies the current theme again, to a page whose own styles have since loaded. */
  apply(theme = this.#theme): void {
    this.#theme = theme;
    const { vars, lang, rootFontSize } = theme;
    const { direction = "", "font-size": fontSize = "", ...inherited } = theme.inherited;

    this.#root.cssText = this.#body.cssText = "";
    // setProperty parses one value, so none can add a declaration or a rule.
    for (const [name, value] of Object.entries(inherited)) this.#root.setProperty(name, value);
    this.#setVariables(Object.entries(vars).filter(([name]) => name.startsWith("--")));
    this.#root.setProperty("font-size", rootFontSize);
    // A size on <body> would hide one that the page gave to <html>.
    const rootIsOurs =
      !rootFontSize.endsWith("px") || getComputedStyle(document.documentElement).fontSize === rootFontSize;
    if (rootIsOurs && fontSize !== rootFontSize) this.#body.setProperty("font-size", fontSize);

    this.#inherit("lang", lang);
    // An attribute that the page did not render disturbs its hydration, and ltr is the default.
    this.#inherit("dir", direction === "rtl" ? direction : "");
    replaceFonts(theme.fonts);
    this.#keepReadable(inherited.color ?? "");
  }

  /** Gives the page the colours that it has when opened directly, if more of it can be read that way. */
  #keepReadable(hostText: string): void {
    const scheme = getComputedStyle(document.documentElement).colorScheme;
    const isOwnScheme = ![this.#root.colorScheme || "normal", "light dark"].includes(scheme);
    const isDark = isOwnScheme ? scheme.includes("dark") : lightness(hostText) > 0.5;
    const unreadable = countUnreadable(isDark ? 0.1 : 1);
    if (unreadable === 0) return;
    const themed = this.#root.cssText;
    this.#root.cssText += "color-scheme:light;color:CanvasText;background:Canvas";
    if (countUnreadable(Number.NaN) >= unreadable) this.#root.cssText = themed;
  }

  #setVariables(variables: [name: string, value: string][]): void {
    const rules = replaceRules(this.#variables, ":root{}".repeat(Math.ceil(variables.length / VARIABLES_PER_RULE)));
    for (const [index, [name, value]] of variables.entries()) {
      rules[Math.floor(index / VARIABLES_PER_RULE)]?.setProperty(name, value);
    }
  }

  #inherit(name: string, value: string): void {
    const root = document.documentElement;
    if (root.hasAttribute(name) && root.getAttribute(name) !== this.#inherited.get(name)) return;
    this.#inherited.set(name, value);
    if (value) root.setAttribute(name, value);
    else root.removeAttribute(name);
  }
}
