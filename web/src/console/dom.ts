// Every string reaches the page through this file, which adds it as text and marks its invisible characters.
import { reveal, spellOut } from "./reveal.ts";

export type Content = Node | string | false | null | undefined | readonly Content[];
type Attributes = Record<string, string | boolean | undefined>;

function append(parent: Element, content: Content): void {
  if (!content) return;
  if (typeof content === "string") for (const part of reveal(content)) parent.append(part);
  else if (content instanceof Node) parent.append(content);
  else for (const item of content) append(parent, item);
}

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...content: Content[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === true) element.setAttribute(name, "");
    else if (value) element.setAttribute(name, spellOut(value));
  }
  append(element, content);
  return element;
}

export function fill(parent: Element, ...content: Content[]): void {
  parent.replaceChildren();
  append(parent, content);
}

/** Someone else's words, whose direction must not affect ours. */
export const isolated = (text: string): HTMLElement => el("bdi", {}, text);

/** An id, a path or a hash, whose characters are shown strictly in order. */
export const literal = (text: string): HTMLElement => el("code", {}, reveal(text, "name"));

export const forScreenReaders = (text: string): HTMLElement => el("span", { class: "spoken" }, text);
