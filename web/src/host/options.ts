// The settings as a host gives them, and the defaults for all elements.

export interface ScfOptions {
  /** The shim's domain as an origin, such as "https://usercontent.example". */
  base?: string;
  /** Who shares an origin, and with it storage. Default: "publisher". */
  salt?: "publisher" | "instance";
}

/** What `configure()` takes. An element's own setting wins. */
export interface Defaults {
  sandbox?: string;
  allow?: string;
  /** "public", "none", or origins and "'self'". */
  network?: string | readonly string[];
  /** The origins, files and folders that a closed page may still load from. */
  resources?: string | readonly string[];
  isolation?: "scf" | "none";
  scf?: ScfOptions;
  /** "same-origin", "any" or origins. An empty list turns overlays off. */
  overlayOrigins?: string | readonly string[];
  loading?: "eager" | "lazy";
  /** In milliseconds. */
  timeout?: number | string;
}

export interface Options extends Defaults {
  src?: string;
  html?: string | ReadableStream<string | Uint8Array>;
  instanceId?: string;
  publisherKey?: string;
  dangerouslyAllowSameOrigin?: boolean;
}

const CONFIGURABLE = [
  "sandbox",
  "allow",
  "network",
  "resources",
  "isolation",
  "scf",
  "overlayOrigins",
  "loading",
  "timeout",
];

let defaults: Defaults = {};

/** Merges into the earlier defaults. A misspelt name could be a protection, so it is refused. */
export function setDefaults(given: Defaults): void {
  const unknown = Object.keys(given).find((name) => !CONFIGURABLE.includes(name));
  if (unknown) throw new TypeError(`configure() has no setting "${unknown}"; use ${CONFIGURABLE.join(", ")}.`);
  defaults = { ...defaults, ...structuredClone(given) };
}

export function withDefaults(own: Options): Options {
  const given = Object.entries(own).filter(([, value]) => value !== null && value !== undefined);
  return { ...defaults, ...Object.fromEntries(given), scf: { ...defaults.scf, ...own.scf } };
}
