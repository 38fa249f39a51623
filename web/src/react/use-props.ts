"use client";

// The host's props, for a page that is written in React.

import { useSyncExternalStore } from "react";
import type { Rc } from "../runtime/api.ts";

const NO_PROPS = Object.freeze({});

// Own properties only: an element with id="rc" also shows up as window.rc.
const runtime = (): Rc | undefined => (Object.hasOwn(window, "rc") ? Reflect.get(window, "rc") : undefined);

function subscribe(onChange: () => void): () => void {
  const events = runtime();
  events?.addEventListener("props-changed", onChange);
  return () => events?.removeEventListener("props-changed", onChange);
}

/**
 * Returns the host's props, and renders again when they change. There are none on a server, during hydration,
 * until the host has answered, and in a page that is opened directly.
 */
export function useProps<Props extends object = Record<string, unknown>>(): Readonly<Partial<Props>> {
  const props = useSyncExternalStore(
    subscribe,
    () => runtime()?.props ?? NO_PROPS,
    () => NO_PROPS,
  );
  return props as Partial<Props>;
}
