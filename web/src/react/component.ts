"use client";

// <RemoteComponent>: the element, given its settings and listeners in one step once React has committed it.

import "caddy-widgets";
import type { RemoteComponentElement, RemoteComponentError, RemoteComponentEventMap } from "caddy-widgets";
import {
  createElement,
  forwardRef,
  type HTMLAttributes,
  useEffect,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
} from "react";
import { useDefaults } from "./defaults.js";
import { keepStateOnMoves } from "./moves.js";
import { assignSettings, SETTINGS, type Settings } from "./settings.js";

interface Handlers {
  /** The page is shown. */
  onReady?: () => void;
  /** Something went wrong. It was fatal if the element's status is "error". */
  onError?: (error: RemoteComponentError) => void;
  /** The page wants to open `event.detail.url`. Unless the event is cancelled, the element asks the person. */
  onLink?: (event: RemoteComponentEventMap["link"]) => void;
  /** The page wants to save `event.detail.file`. Unless the event is cancelled, the element asks the person. */
  onDownload?: (event: RemoteComponentEventMap["download"]) => void;
}

export interface RemoteComponentProps
  extends Omit<HTMLAttributes<RemoteComponentElement>, "onError">,
    Omit<Settings, "props">,
    Handlers {
  /** What the page sees as `rc.props`, or gets from `useProps()`. */
  props?: object | null;
}

// React 18 warns of a layout effect on a server, where no effect runs.
const useCommitEffect = globalThis.document ? useLayoutEffect : useEffect;

/** Shows a page in a sandboxed frame. Its children show until the page is ready. */
export const RemoteComponent = forwardRef<RemoteComponentElement, RemoteComponentProps>(function RemoteComponent(
  { onReady, onError, onLink, onDownload, className, ...rest },
  ref,
) {
  const isSetting = ([name]: [string, unknown]): boolean => SETTINGS.some((setting) => setting === name);
  const settings = useDefaults(Object.fromEntries(Object.entries(rest).filter(isSetting)));
  const attributes = Object.fromEntries(Object.entries(rest).filter((entry) => !isSetting(entry)));

  const elementRef = useRef<RemoteComponentElement>(null);
  const applied = useRef<{ settings: Settings; listeners?: AbortController }>({ settings: {} });
  useImperativeHandle(ref, () => elementRef.current as RemoteComponentElement, []);

  // This has no cleanup. StrictMode and Suspense run cleanups on an element that stays, and undoing the settings
  // would load the page again or cancel its stream. An element that is removed stops by itself.
  useCommitEffect(() => {
    const element = elementRef.current as RemoteComponentElement;
    const before = applied.current;
    before.listeners?.abort();
    applied.current = { settings, listeners: listen(element, { onReady, onError, onLink, onDownload }) };
    assignSettings(element, before.settings, settings);
  });
  useCommitEffect(() => keepStateOnMoves(elementRef.current as Element), []);

  // No setting is rendered, so a server's HTML cannot start a page before its props and listeners are there.
  return createElement("remote-component", {
    ...attributes,
    ref: elementRef,
    // React 18 does not translate className for a custom element.
    class: className,
    // The element adds data-rc-status as soon as it is defined.
    suppressHydrationWarning: true,
  });
});

function listen(element: RemoteComponentElement, { onReady, onError, onLink, onDownload }: Handlers): AbortController {
  const listeners = new AbortController();
  const options = { signal: listeners.signal };
  if (onReady) element.addEventListener("ready", () => onReady(), options);
  if (onError) element.addEventListener("error", ({ detail }) => onError(detail), options);
  if (onLink) element.addEventListener("link", onLink, options);
  if (onDownload) element.addEventListener("download", onDownload, options);
  return listeners;
}
