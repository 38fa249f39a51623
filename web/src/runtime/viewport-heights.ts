// The frame is as tall as the page, so a height in vh would depend on itself. Such heights give way to the content.

const CONTENT_VALUES = Object.entries({
  height: "auto",
  "min-height": "auto",
  "max-height": "none",
  "block-size": "auto",
  "min-block-size": "auto",
  "max-block-size": "none",
});

const VIEWPORT_UNITS = /([\d.]+)[dsl]?v[hb]\b/gi;

/** The height of a page that only fills whatever it is given. */
export const DEFAULT_HEIGHT_PX = 400;

/** Whether a style that has been seen asks about a container. Looking at every rule is costly, so it is noted here. */
export let queriesContainers = false;

/** A sheet is read again only when its number of rules changes. */
const ruleCounts = new WeakMap<CSSStyleSheet, number>();

type Declaration = [value: string, priority: string];

interface Edit {
  style: CSSStyleDeclaration;
  property: string;
  declared: Declaration;
  released: Declaration;
  /** As declared, in a viewport of the default height. */
  probed: Declaration;
  owner: Element | undefined;
}

const edits = new Set<Edit>();
let state: "declared" | "released" | "probed" = "released";

/** Switches the edits off, for a slot with a height of its own, or on again. The page's later changes stay. */
export function switchHeights(wanted: typeof state): void {
  for (const edit of edits) {
    const { style, property, owner } = edit;
    const untouched = style.getPropertyValue(property) === edit[state][0];
    const removed = owner?.isConnected === false;
    if (untouched && (removed || wanted !== state)) style.setProperty(property, ...edit[removed ? "declared" : wanted]);
    if (!untouched || removed) edits.delete(edit);
  }
  state = wanted;
}

function replace(style: CSSStyleDeclaration, property: string, released: Declaration, owner?: Element): void {
  const declared: Declaration = [style.getPropertyValue(property), style.getPropertyPriority(property)];
  // As the browser writes it, so that a change by the page can be told from this.
  style.setProperty(
    property,
    declared[0].replace(VIEWPORT_UNITS, (_, n) => `${(n * DEFAULT_HEIGHT_PX) / 100}px`),
  );
  const probed: Declaration = [style.getPropertyValue(property), declared[1]];
  edits.add({ style, property, declared, released, probed, owner });
  style.setProperty(property, ...released);
}

/** Edits the declarations in place, which keeps the cascade. Returns false if a sheet could not be read. */
export function releaseDeclaredHeights(): boolean {
  for (const element of document.querySelectorAll<HTMLElement>("[style*=vh i],[style*=vb i],[style*=cq]"))
    release(element.style, element);
  return [...document.styleSheets, ...document.adoptedStyleSheets].map(releaseSheet).every(Boolean);
}

/** For heights whose declaration is out of reach: takes any that equals the viewport's to be 100vh. */
export function releaseComputedHeights(): void {
  const matches = [...document.querySelectorAll<HTMLElement>("body,body *")].flatMap((element) => {
    const computed = getComputedStyle(element);
    return ["height", "min-height"]
      .filter((property) => innerHeight > 0 && computed.getPropertyValue(property) === `${innerHeight}px`)
      .map((property) => ({ element, property }));
  });
  for (const { element, property } of matches)
    if (element.style) replace(element.style, property, ["auto", "important"], element);
}

function releaseSheet(sheet: CSSStyleSheet): boolean {
  let rules: CSSRuleList;
  try {
    rules = sheet.cssRules;
  } catch {
    // It is from another origin, as every linked sheet of an opaque page is.
    return false;
  }
  if (ruleCounts.get(sheet) !== rules.length) releaseRules(rules);
  ruleCounts.set(sheet, rules.length);

  let readable = true;
  for (const rule of rules) {
    if (rule instanceof CSSStyleRule) break; // imports come first
    const { styleSheet } = rule as Partial<CSSImportRule>;
    if (styleSheet && !releaseSheet(styleSheet)) readable = false;
  }
  return readable;
}

function releaseRules(rules: CSSRuleList): void {
  for (const rule of rules) {
    const { style, cssRules } = rule as Partial<CSSStyleRule>;
    queriesContainers ||= "containerQuery" in rule;
    release(style);
    if (cssRules) releaseRules(cssRules);
  }
}

function release(style: CSSStyleDeclaration | undefined, owner?: Element): void {
  if (!style) return;
  queriesContainers ||= /\dcq/.test(style.cssText);
  for (const [property, value] of CONTENT_VALUES) {
    if (style.getPropertyValue(property).match(VIEWPORT_UNITS)) {
      replace(style, property, [value, style.getPropertyPriority(property)], owner);
    }
  }
}
