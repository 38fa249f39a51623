import type { Theme } from "./api.d.ts";

export function applyTheme(element: HTMLElement, { mode, vars }: Theme): void {
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(name, value);
  element.style.colorScheme = mode;
  element.dataset.amTheme = mode;
}
