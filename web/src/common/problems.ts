// Notices what goes wrong in a page, for a host that cannot see its console.

export interface Problem {
  /** A script threw or left a promise rejected; a file did not load; or a policy refused something. */
  kind: "uncaught" | "failed" | "blocked";
  message: string;
  /** Where in the page's code it happened. */
  file?: string;
  line?: number;
  column?: number;
  /** What failed or was blocked. For code, it is "inline", "eval" or "wasm-eval". */
  url?: string;
  /** The CSP directive that blocked it. */
  directive?: string;
}

export const MAX_TEXT_LENGTH = 2000;

/** A blocked file also fails, and browsers tell of the two in either order. */
const BLOCK_NEWS_MS = 100;
const STACK_FRAME = /((?:https?|blob|about):\S*?):(\d+):(\d+)\)?$/m;

/** `thrown` comes with an uncaught problem. A page that calls `document.open()` removes the listeners. */
export function watchProblems(view: Window, report: (problem: Problem, thrown?: unknown) => void): void {
  const blocked = new Set<string>();

  function onFailedLoad(element: Element & { currentSrc?: unknown; src?: unknown; href?: unknown }): void {
    const url = element.currentSrc || element.src || element.href;
    if (typeof url !== "string" || !url) return;
    const problem: Problem = { kind: "failed", message: `<${element.localName}> could not load ${url}`, url };
    setTimeout(() => blocked.has(url) || report(problem), BLOCK_NEWS_MS);
  }

  view.addEventListener(
    "error",
    (event) => {
      if (event.target !== view) return onFailedLoad(event.target as Element);
      const { error, message, filename: file, lineno: line, colno: column } = event;
      report({ kind: "uncaught", message: error?.message || message, file, line, column }, error);
    },
    true,
  );
  view.addEventListener("unhandledrejection", ({ reason }) => {
    const [, file, line, column] = STACK_FRAME.exec(reason?.stack) ?? [];
    const place = file && { file, line: Number(line), column: Number(column) };
    report({ kind: "uncaught", message: reason?.message || describe(reason), ...place }, reason);
  });
  view.addEventListener(
    "securitypolicyviolation",
    ({ disposition, blockedURI: url, effectiveDirective: directive, sourceFile: file, lineNumber: line }) => {
      // Each policy that is in force reports the same request.
      if (disposition !== "enforce" || blocked.has(url)) return;
      blocked.add(url);
      setTimeout(() => blocked.delete(url), 10 * BLOCK_NEWS_MS);
      report({ kind: "blocked", message: `${directive} blocked ${url}`, url, directive, file, line });
    },
    true,
  );
}

export function describe(value: unknown): string {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? String(value));
  } catch {
    return `A thrown ${typeof value} that has no JSON form`;
  }
}

/** Cuts each text to a length that is still of use to a reader. */
export function shortened<T extends object>(fields: T): T {
  const cut = (value: unknown): unknown => (typeof value === "string" ? value.slice(0, MAX_TEXT_LENGTH) : value);
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, cut(value)])) as T;
}

const BURST = 20;
const REFILL_MS = 500;

/** Returns a test that passes 20 messages at once and then two a second, but none that repeats one of the last 20. */
export function rateLimit(): (message: string) => boolean {
  const recent: string[] = [];
  let busyUntil = 0;
  return (message) => {
    const now = performance.now();
    if (recent.includes(message) || busyUntil - now > (BURST - 1) * REFILL_MS) return false;
    busyUntil = Math.max(busyUntil, now) + REFILL_MS;
    if (recent.push(message) > BURST) recent.shift();
    return true;
  };
}
