// What both custom elements need.

/** Frameworks write a false value as the text "false", which must not switch a guard off. */
export function isSwitchedOn(element: Element, attribute: string): boolean {
  return ["", "true", attribute].includes(element.getAttribute(attribute) ?? "false");
}

/** A property that was set before the element's class was defined hides its accessor. */
export function adoptEarlyProperties(element: Element, names: string[]): void {
  for (const name of names) {
    if (!Object.hasOwn(element, name)) continue;
    const value: unknown = Reflect.get(element, name);
    Reflect.deleteProperty(element, name);
    Reflect.set(element, name, value);
  }
}
