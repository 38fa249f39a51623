// The settings as a host gives them, and the defaults for all elements.

import { checkDefaults, mergeDefaults } from "../common/defaults.ts";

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

let defaults: Defaults = {};

/** Merges into the earlier defaults. */
export function setDefaults(given: Defaults): void {
  checkDefaults("configure()", given);
  defaults = { ...defaults, ...structuredClone(given) };
}

export function withDefaults(own: Options): Options {
  const options = mergeDefaults<Options>(defaults, own);
  // An absent scf and an empty one must compare as equal.
  return { ...options, scf: options.scf ?? {} };
}
