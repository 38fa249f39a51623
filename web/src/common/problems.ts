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

type Report = (problem: Problem, thrown?: unknown) => void;

const MAX_TEXT_LENGTH = 2000;

/** A blocked file also fails, and browsers tell of the two in either order. */
const VIOLATION_WAIT_MS = 100;
const STACK_FRAME = /((?:https?|blob|about):\S*?):(\d+):(\d+)\)?$/m;

/** `thrown` comes with an uncaught problem. A page that calls `document.open()` removes the listeners. */
export function watchProblems(view: Window, report: Report): void {
  listenForProblems(view, withMessages(report));
}

/** Reports the browser's events as they are. Only this part must run in the page. */
export function listenForProblems(view: Window, report: Report): void {
  view.addEventListener(
    "error",
    ({ target, error, message, filename: file, lineno: line, colno: column }) => {
      const { currentSrc, src, href, localName } = target as HTMLImageElement & { href?: string };
      if (target === view) report({ kind: "uncaught", message: error?.message || message, file, line, column }, error);
      else report({ kind: "failed", message: localName, url: String(currentSrc || src || href || "") });
    },
    true,
  );
  view.addEventListener("unhandledrejection", ({ reason }) =>
    report({ kind: "uncaught", message: reason?.message || describe(reason) }, reason),
  );
  view.addEventListener(
    "securitypolicyviolation",
    ({ disposition, blockedURI: url, effectiveDirective: directive, sourceFile: file, lineNumber: line }) =>
      disposition === "enforce" && report({ kind: "blocked", message: "", url, directive, file, line }),
    true,
  );
}

/** Wraps `report`: writes each problem's message, finds the line of a rejection, and reports each request once. */
export function withMessages(report: Report): Report {
  const blocked = new Set<string>();
  return (problem, thrown) => {
    const { kind, message, url, directive } = problem;
    if (kind === "uncaught") {
      const [, file, line, column] = STACK_FRAME.exec((thrown as Error | undefined)?.stack ?? "") ?? [];
      report({ ...(file && { file, line: Number(line), column: Number(column) }), ...problem }, thrown);
    } else if (!url || blocked.has(url)) {
      // Each policy that is in force reports the same request.
    } else if (kind === "blocked") {
      blocked.add(url);
      setTimeout(() => blocked.delete(url), 10 * VIOLATION_WAIT_MS);
      report({ ...problem, message: `${directive} blocked ${url}` });
    } else {
      // For a frame, Firefox names only the origin that it blocked.
      const wasBlocked = (): boolean => blocked.has(url) || blocked.has(url.split("/", 3).join("/"));
      setTimeout(
        () => wasBlocked() || report({ ...problem, message: `<${message}> could not load ${url}` }),
        VIOLATION_WAIT_MS,
      );
    }
  };
}

export function describe(value: unknown): string {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? String(value));
  } catch {
    return `A thrown ${typeof value} with no JSON form`;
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
