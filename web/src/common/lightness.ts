/** From 0 to 1, for a computed colour. */
export function lightness(color: string): number {
  const [first = 0, second = 0, third = 0] = color.match(/(?<=[( ])[\d.]+/g)?.map(Number) ?? [];
  if (color.startsWith("ok")) return first;
  if (color.startsWith("l")) return first / 100;
  return (0.3 * first + 0.59 * second + 0.11 * third) / (color.startsWith("rgb") ? 255 : 1);
}
