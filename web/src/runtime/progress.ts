// How far the page has loaded.

const MAX_LOAD_WAIT_MS = 1500;
const STREAMING_MS = 250;
const MAX_FONT_WAIT_MS = 1000;

export interface PageProgress {
  /** Settles after the page's own DOMContentLoaded listeners, which may be where it subscribes to props. */
  parsed: Promise<unknown>;
  /** Calls `show` if the page has not all arrived after a moment, or at once if it `isWritten` piece by piece. */
  ifStreaming(isWritten: boolean, show: () => void): void;
  /** Waits, for a limited time, for the images and fonts that decide the page's size. */
  presentable(onStylesLoaded: () => void): Promise<void>;
}

const delay = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const next = (type: string): Promise<unknown> =>
  new Promise((resolve) => addEventListener(type, resolve, { once: true }));

export const navigationTiming = (): PerformanceNavigationTiming | undefined =>
  performance.getEntriesByType("navigation")[0] as PerformanceNavigationTiming | undefined;

export function watchProgress(): PageProgress {
  const loaded = document.readyState === "complete" ? Promise.resolve() : next("load");
  // A runtime that is added late has missed DOMContentLoaded.
  const parsed = Promise.race([next("DOMContentLoaded"), loaded]).then(() => delay(0));
  const loadedOrLate = Promise.race([loaded, parsed.then(() => delay(MAX_LOAD_WAIT_MS))]);
  return {
    parsed,
    ifStreaming(isWritten, show) {
      // Firefox hides these times from a frame, so there a page that waits for a script counts too.
      const hasArrived = (timing = navigationTiming()): unknown =>
        !isWritten && timing?.responseStart && timing.responseEnd;
      setTimeout(() => document.readyState === "loading" && !hasArrived() && show(), isWritten ? 0 : STREAMING_MS);
    },
    async presentable(onStylesLoaded) {
      await loadedOrLate;
      onStylesLoaded();
      // Fonts start to load only once a layout needs them.
      document.documentElement.getBoundingClientRect();
      if (document.fonts.status === "loading") await Promise.race([document.fonts.ready, delay(MAX_FONT_WAIT_MS)]);
    },
  };
}
