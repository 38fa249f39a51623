// Turns HTML text into a remote component, as the server does. Test vectors hold the two together.
//
// The policy goes where this says the head starts, so each pattern accepts only what a browser surely reads the
// same way. At anything else the search stops, and what is inserted there opens the head itself.

const BLANK = "\\t\\n\\f\\r ";
const VALUE = `(?:"[^"]*"|'[^']*'|[^${BLANK}"'>][^${BLANK}>]*)`;
const ATTRIBUTES = `(?:[${BLANK}]+[^${BLANK}/>="']+(?:[${BLANK}]*=[${BLANK}]*${VALUE})?)*[${BLANK}]*/?>`;
const IGNORED = `[${BLANK}]+|<!--(?:-?>|[^]*?--!?>)|<(?:!(?!--|doctype)|\\?)[^>]*>`;

const BEFORE_DOCTYPE = new RegExp(IGNORED, "iy");
const DOCTYPE = /<!doctype[^>]*>/iy;
const BEFORE_HEAD = new RegExp(`${IGNORED}|${DOCTYPE.source}|<html${ATTRIBUTES}`, "iy");
const HEAD = new RegExp(`<head${ATTRIBUTES}`, "iy");

const STANDARD_DOCTYPE = "<!doctype html>";

/** Returns `html` in standards mode, with `markup` first in its head. */
export function normalize(text: string, markup: string): string {
  const html = text.replace(/^\uFEFF/, "");
  const after = (pattern: RegExp, at: number): number => {
    pattern.lastIndex = at;
    return pattern.test(html) ? pattern.lastIndex : at;
  };
  const afterAll = (pattern: RegExp, from: number): number => {
    let at = from;
    for (let next = after(pattern, at); next > at; next = after(pattern, at)) at = next;
    return at;
  };

  const candidate = afterAll(BEFORE_DOCTYPE, 0);
  const rest = after(DOCTYPE, candidate);
  const theirs = html.slice(candidate, rest);
  const doctype = theirs.toLowerCase() === STANDARD_DOCTYPE ? theirs : STANDARD_DOCTYPE;
  const head = after(HEAD, afterAll(BEFORE_HEAD, rest));
  const [start, end] = theirs ? [candidate, rest] : [0, 0];
  return html.slice(0, start) + doctype + html.slice(end, head) + markup + html.slice(head);
}
