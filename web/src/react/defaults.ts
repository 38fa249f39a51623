"use client";

// The provider of default settings.

import type { Defaults } from "caddy-widgets";
import { createContext, createElement, type ReactElement, type ReactNode, useContext } from "react";
import { DEFAULTABLE, type Settings } from "./settings.js";

export interface RemoteComponentProviderProps extends Defaults {
  children?: ReactNode;
}

const DefaultsContext = createContext<Settings>({});

/** Gives settings to each RemoteComponent inside it that lacks its own. */
export function RemoteComponentProvider({ children, ...given }: RemoteComponentProviderProps): ReactElement {
  // A misspelt name could be a protection, so it is refused.
  const unknown = Object.keys(given).find((name) => !DEFAULTABLE.some((known) => known === name));
  if (unknown)
    throw new TypeError(`RemoteComponentProvider has no setting "${unknown}"; use ${DEFAULTABLE.join(", ")}.`);
  return createElement(DefaultsContext.Provider, { value: useDefaults(given) }, children);
}

/** Returns `own`, with what it leaves null or undefined taken from the providers. */
export function useDefaults(own: Settings): Settings {
  const defaults = useContext(DefaultsContext);
  const scf = defaults.scf && own.scf && { scf: overlay(defaults.scf, own.scf) };
  return { ...overlay(defaults, own), ...scf };
}

function overlay<T extends object>(under: T, over: T): T {
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== null && value !== undefined)),
  };
}
