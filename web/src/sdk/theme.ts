import type { Theme } from "./api.d.ts";

const appliedVars = new WeakMap<HTMLElement, string[]>();

export function applyTheme(element: HTMLElement, { mode, vars }: Theme): void {
  for (const name of appliedVars.get(element) ?? []) if (!(name in vars)) element.style.removeProperty(name);
  appliedVars.set(element, Object.keys(vars));
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(name, value);
  element.style.colorScheme = mode;
  element.dataset.amTheme = mode;
}
