// What a remote inherits from its place in the host, and when that changes.

import type { Theme } from "../protocol/messages.ts";
import { ancestorsOf } from "./dom.ts";
import { hostFonts } from "./host-fonts.ts";
import { withPalette } from "./palette.ts";

const prefixed = (prefix: string, names: string): string[] => names.split(" ").map((name) => prefix + name);

/** Sent only when they differ from `color`, so that they go on following the page's own colours. */
const FOLLOW_COLOR = ["-webkit-text-fill-color", "-webkit-text-stroke-color", "caret-color", "text-emphasis-color"];

const INHERITED = [
  ...FOLLOW_COLOR,
  ...prefixed("font-", "family size style weight stretch variant feature-settings variation-settings kerning"),
  ...prefixed("font-", "optical-sizing size-adjust synthesis palette"),
  ...prefixed("text-", "align indent transform shadow rendering underline-offset underline-position"),
  ...prefixed("text-", "decoration-skip-ink emphasis-position emphasis-style wrap-mode wrap-style"),
  ...prefixed("", "color color-scheme line-height letter-spacing word-spacing white-space-collapse word-break"),
  ...prefixed("", "overflow-wrap line-break hyphens hyphenate-character tab-size direction writing-mode"),
  ...prefixed("", "accent-color cursor quotes list-style-type list-style-position image-rendering paint-order"),
  ...prefixed("", "forced-color-adjust print-color-adjust"),
  ...prefixed("-", "webkit-font-smoothing moz-osx-font-smoothing webkit-text-stroke-width"),
];

/** The sensor inherits as the remote does. It reveals what computed values hide, and any change starts a transition. */
export const SENSOR_CSS = `
.sensor { position: absolute; visibility: hidden; font-size: 200%; transition: 1ms allow-discrete; transition-property: none }
.sensor::before { font-family: monospace }
.sensor::after { font-size: medium }
`;

export class ThemeWatcher {
  current: Theme;
  readonly #element: Element;
  readonly #sensor: HTMLElement;
  readonly #onChange: (theme: Theme) => void;
  readonly #observer = new MutationObserver(() => this.checkSoon());
  #timer: number | undefined;

  /** `sensor` has the class "sensor", and is in the shadow tree of `element`. */
  constructor(element: Element, sensor: HTMLElement, onChange: (theme: Theme) => void, signal: AbortSignal) {
    this.#element = element;
    this.#sensor = sensor;
    this.#onChange = onChange;
    this.current = this.#read();

    // The sensor misses a new variable or font, a change of lang, and whatever happens while it is not displayed.
    const checkSoon = (): void => this.checkSoon();
    this.#observe();
    document.head.addEventListener("load", checkSoon, { capture: true, signal });
    document.fonts.addEventListener("loadingdone", checkSoon, { signal });
    sensor.addEventListener("transitionend", checkSoon, { signal });
    const onTransitionEnd = ({ target }: Event): unknown =>
      ancestorsOf(element).includes(target as Element) && checkSoon();
    document.addEventListener("transitionend", onTransitionEnd, { signal });
    signal.addEventListener("abort", () => {
      this.#observer.disconnect();
      clearTimeout(this.#timer);
    });
  }

  moved(): void {
    this.#observer.disconnect();
    this.#observe();
    this.checkSoon();
  }

  #observe(): void {
    for (const ancestor of ancestorsOf(this.#element)) this.#observer.observe(ancestor, { attributes: true });
    this.#observer.observe(document.head, { subtree: true, childList: true, characterData: true, attributes: true });
  }

  checkSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const theme = this.#read();
      if (JSON.stringify(theme) === JSON.stringify(this.current)) return;
      this.current = theme;
      this.#onChange(theme);
    });
  }

  #read(): Theme {
    const style = getComputedStyle(this.#element);
    const valuesOf = (names: string[]): Record<string, string> =>
      Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name)]).filter(([, value]) => value));
    const names = [...(this.#element.computedStyleMap?.().keys() ?? style)];
    const varNames = names.filter((name) => name.startsWith("--") && !name.startsWith("--rc-")).sort();
    const inherited = valuesOf(INHERITED);
    const vars = withPalette(valuesOf(varNames), style.color);
    for (const name of FOLLOW_COLOR) if (inherited[name] === style.color) delete inherited[name];

    // Computed, a line-height of 1.5 reads as pixels, which would not scale with the page's headings.
    const doubled = getComputedStyle(this.#sensor);
    if (doubled.lineHeight !== style.lineHeight) {
      inherited["line-height"] = (Number.parseFloat(doubled.lineHeight) / Number.parseFloat(doubled.fontSize)).toFixed(
        5,
      );
    }
    // Monospace text is smaller only while no ancestor gives a size in pixels.
    const sizeOf = (pseudo: string): string => getComputedStyle(this.#sensor, pseudo).fontSize;
    let rootFontSize = getComputedStyle(document.documentElement).fontSize;
    const isDefault = [rootFontSize, sizeOf("::after")].every((size) => size === style.fontSize);
    if (isDefault && sizeOf("::before") !== doubled.fontSize) rootFontSize = inherited["font-size"] = "medium";

    this.#sensor.style.transitionProperty = [...INHERITED, ...varNames.map((name) => CSS.escape(name))].join();
    const lang =
      ancestorsOf(this.#element)
        .find((each) => each.hasAttribute("lang"))
        ?.getAttribute("lang") ?? "";
    return { inherited, vars, fonts: hostFonts(), lang, rootFontSize };
  }
}
