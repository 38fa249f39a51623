// The runtime's style sheets. Unlike a <style>, a constructed sheet needs no permission from the CSP.

const ours = new Set<CSSStyleSheet>();

/** Adds one rule in the lowest cascade layer, where any of the page's own wins unless ours is !important. */
export function addRule(selector: string, declarations = ""): CSSStyleDeclaration {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`@layer rc{${selector}{${declarations}}}`);
  ours.add(sheet);
  keepAdopted();
  return ((sheet.cssRules[0] as CSSLayerBlockRule).cssRules[0] as CSSStyleRule).style;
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
