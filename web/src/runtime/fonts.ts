// The host's web fonts, of which only plain descriptions are accepted.

import type { Font } from "../protocol/messages.ts";

const SOURCE =
  /(url\("(https?:|data:font\/|data:application\/(font|x-font|octet-stream))[^"\\\n]*"\)|local\("[^"\\\n]+"\))(\s*format\("[\w-]+"\))?(\s*tech\([\w-]+\))?/;
const SOURCES = new RegExp(`^\\s*${SOURCE.source}(\\s*,\\s*${SOURCE.source})*\\s*$`, "i");
const KEYWORDS = /^[a-z\d .%+-]{1,64}$/i;
const RANGES = /^U\+[\da-f?]{1,6}(-[\da-f]{1,6})?(\s*,\s*U\+[\da-f?]{1,6}(-[\da-f]{1,6})?)*$/i;

function isPlain({ family, src, weight, style, stretch, display, unicodeRange }: Font): boolean {
  return (
    family.length > 0 &&
    family.length <= 200 &&
    src.length <= 8192 &&
    SOURCES.test(src) &&
    [weight, style, stretch, display].every((value) => value === undefined || KEYWORDS.test(value)) &&
    (unicodeRange === undefined || RANGES.test(unicodeRange))
  );
}

let faces = new Map<string, FontFace>();

/** A font of the host's that the page's policy blocks is not the page's error. */
export const isHostFont = (url: string): boolean => [...faces.keys()].some((key) => key.includes(url));

/** Keeps the faces that stay, so that text does not flash. No CSS text is ever put together. */
export function replaceFonts(fonts: Font[]): void {
  const previous = faces;
  faces = new Map();
  for (const font of fonts.filter(isPlain)) {
    const { family, src, weight, style, stretch, display, unicodeRange } = font;
    const descriptors = { weight, style, stretch, display, unicodeRange } as FontFaceDescriptors;
    const key = JSON.stringify([family, src, descriptors]);
    const face = previous.get(key) ?? new FontFace(family, src, descriptors);
    face.loaded.catch(() => {});
    faces.set(key, face);
  }
  for (const [key, face] of previous) if (!faces.has(key)) document.fonts.delete(face);
  for (const face of faces.values()) document.fonts.add(face);
}
