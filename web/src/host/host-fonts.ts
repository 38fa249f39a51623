// Collects the host's @font-face rules.

import type { Font } from "../protocol/messages.ts";

const MAX_FONTS = 128;

const DESCRIPTORS = Object.entries({
  weight: "font-weight",
  style: "font-style",
  stretch: "font-stretch",
  display: "font-display",
  unicodeRange: "unicode-range",
});

/** A sheet is searched again only when its number of rules changes. */
const searched = new WeakMap<CSSStyleSheet, { count: number; rules: CSSRule[] }>();

export function hostFonts(): Font[] {
  return [...document.styleSheets, ...document.adoptedStyleSheets].flatMap(fontsOf).slice(0, MAX_FONTS);
}

function fontsOf(sheet: CSSStyleSheet): Font[] {
  let all: CSSRuleList;
  try {
    all = sheet.cssRules;
  } catch {
    // It is from another origin, and was linked without crossorigin.
    return [];
  }
  let found = searched.get(sheet);
  if (found?.count !== all.length) found = { count: all.length, rules: facesAndImports(all) };
  searched.set(sheet, found);
  return found.rules.flatMap((rule) => {
    if (rule instanceof CSSFontFaceRule) return describe(rule.style, sheet.href ?? document.baseURI);
    const imported = (rule as CSSImportRule).styleSheet;
    return imported ? fontsOf(imported) : [];
  });
}

function facesAndImports(rules: CSSRuleList): CSSRule[] {
  return [...rules].flatMap((rule) => {
    if (rule instanceof CSSFontFaceRule || rule instanceof CSSImportRule) return rule;
    return rule instanceof CSSGroupingRule ? facesAndImports(rule.cssRules) : [];
  });
}

/** Writes sources in the one form that runtimes accept: absolute, in double quotes. */
function describe(style: CSSFontFaceRule["style"], base: string): Font {
  const src = style
    .getPropertyValue("src")
    .replace(/(url|local|format)\((?:"([^"]*)"|([^)]*))\)/g, (_, kind, quoted, bare) => {
      const value: string = quoted ?? bare;
      return `${kind}("${kind === "url" && URL.canParse(value, base) ? new URL(value, base).href : value}")`;
    });
  const descriptors = DESCRIPTORS.map(([field, name]) => [field, style.getPropertyValue(name)]);
  return {
    family: style.getPropertyValue("font-family").replace(/^"(.*)"$/, "$1"),
    src,
    ...Object.fromEntries(descriptors.filter(([, value]) => value)),
  };
}
