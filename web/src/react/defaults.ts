"use client";

// The provider of default settings.

import type { Defaults } from "caddy-widgets";
import { createContext, createElement, type ReactElement, type ReactNode, useContext } from "react";
import { checkDefaults, mergeDefaults } from "../common/defaults.js";
import type { Settings } from "./settings.js";

export interface RemoteComponentProviderProps extends Defaults {
  children?: ReactNode;
}

const DefaultsContext = createContext<Settings>({});

/** Gives settings to each RemoteComponent inside it that lacks its own. */
export function RemoteComponentProvider({ children, ...given }: RemoteComponentProviderProps): ReactElement {
  checkDefaults("RemoteComponentProvider", given);
  return createElement(DefaultsContext.Provider, { value: useDefaults(given) }, children);
}

/** Returns `own`, with what it leaves null or undefined taken from the providers. */
export function useDefaults(own: Settings): Settings {
  return mergeDefaults(useContext(DefaultsContext), own);
}
