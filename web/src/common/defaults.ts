// How default settings work, for both configure() and React's provider.

/** The settings that can have a default. */
export const DEFAULTABLE = [
  "sandbox",
  "allow",
  "network",
  "resources",
  "isolation",
  "scf",
  "overlayOrigins",
  "loading",
  "timeout",
] as const;

/** Throws for an unknown name, since a misspelt setting could be a protection. */
export function checkDefaults(receiver: string, given: object): void {
  const unknown = Object.keys(given).find((name) => !DEFAULTABLE.some((known) => known === name));
  if (unknown) throw new TypeError(`${receiver} has no setting "${unknown}"; use ${DEFAULTABLE.join(", ")}.`);
}

/** Returns `own`, with what it leaves null or undefined taken from `defaults`. The same goes for the fields of `scf`. */
export function mergeDefaults<T extends { scf?: object | null }>(defaults: T, own: T): T {
  const scf = defaults.scf && own.scf && { scf: merge(defaults.scf, own.scf) };
  return { ...merge(defaults, own), ...scf };
}

function merge<T extends object>(defaults: T, own: T): T {
  const given = Object.entries(own).filter(([, value]) => value !== null && value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) };
}
