/** Whether `source`, an origin that may have wildcards, covers `origin`. */
export function covers(source: string, origin: string): boolean {
  const pattern = source
    .replace(/[^\w*]/g, "\\$&")
    .replace(/\\:\*$/, "(:\\d+)?")
    .replaceAll("*", "[^/]+");
  return new RegExp(`^${pattern}$`).test(origin);
}
