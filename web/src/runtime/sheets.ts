// The runtime's style sheets. Unlike a <style>, a constructed sheet needs no permission from the CSP.

const ours = new Set<CSSStyleSheet>();

export function addSheet(): CSSStyleSheet {
  const sheet = new CSSStyleSheet();
  ours.add(sheet);
  keepAdopted();
  return sheet;
}

/** Puts the rules in the lowest cascade layer, where any of the page's own wins unless ours is !important. */
export function replaceRules(sheet: CSSStyleSheet, css: string): CSSStyleDeclaration[] {
  sheet.replaceSync(`@layer rc{${css}}`);
  return [...(sheet.cssRules[0] as CSSLayerBlockRule).cssRules].map((rule) => (rule as CSSStyleRule).style);
}

export function addRule(selector: string, declarations = ""): CSSStyleDeclaration {
  return replaceRules(addSheet(), `${selector}{${declarations}}`)[0] as CSSStyleDeclaration;
}

/** A page may replace the whole list at any time. */
export function keepAdopted(): void {
  for (const sheet of ours) {
    if (!document.adoptedStyleSheets.includes(sheet)) document.adoptedStyleSheets.unshift(sheet);
  }
}

/** Layers rank by first mention, and adopted sheets come last, so a page with layers needs ours named earlier. */
export function yieldToPageLayers(): void {
  if (![...document.styleSheets].some(mayHaveLayers)) return;
  const first = document.styleSheets[0]?.ownerNode;
  first?.before(Object.assign(document.createElement("style"), { textContent: "@layer rc;" }));
}

function mayHaveLayers(sheet: CSSStyleSheet): boolean {
  try {
    return [...sheet.cssRules].some((rule) => /Layer|Import/.test(rule.constructor.name));
  } catch {
    return true;
  }
}
