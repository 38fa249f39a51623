import type { WidgetFrameElement } from "../frame/element.ts";

/** Returns an element of index.html. */
export const byId = <E extends HTMLElement = HTMLElement>(id: string): E => document.getElementById(id) as E;

export const frame = document.querySelector("widget-frame") as WidgetFrameElement;

/** Selects one of a group of radio buttons. */
export function check(group: string, value: string): void {
  for (const input of byId(group).querySelectorAll("input")) input.checked = input.value === value;
}

export function onChange(id: string, listener: (value: string) => void): void {
  byId(id).addEventListener("change", ({ target }) => listener((target as HTMLInputElement).value));
}

/** The page's choices are in its address, so that they outlast a reload. */
export const choices = {
  get: (name: string): string | null => new URLSearchParams(location.search).get(name),
  set(name: string, value: string): void {
    const url = new URL(location.href);
    url.searchParams.set(name, value);
    history.replaceState(null, "", url);
  },
};
