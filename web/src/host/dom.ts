// Small DOM helpers, none of which parses markup.

export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Returns a function that adds `css` to a shadow tree, once. All trees share one constructed sheet, which works under
 * a host's CSP that forbids inline styles.
 */
export function sharedStyles(css: string): (root: ShadowRoot) => void {
  let sheet: CSSStyleSheet | undefined;
  return ({ adoptedStyleSheets }) => {
    if (!sheet) {
      sheet = new CSSStyleSheet();
      sheet.replaceSync(css);
    }
    if (!adoptedStyleSheets.includes(sheet)) adoptedStyleSheets.push(sheet);
  };
}

/** From `element` itself up to the root, through slots and shadow hosts. */
export function ancestorsOf(element: Element): Element[] {
  const parent = element.assignedSlot ?? element.parentElement ?? (element.parentNode as ShadowRoot | null)?.host;
  return parent ? [element, ...ancestorsOf(parent)] : [element];
}
