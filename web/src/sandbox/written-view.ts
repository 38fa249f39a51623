// Writes a view into a frame of the proxy's origin, and finds the lines of its problems.
//
// Browsers miscount the lines of a written document. Chromium and WebKit start again in each script, and Firefox is
// off by a constant.

import { type Problem, watchProblems } from "../common/problems.ts";
import { lineAt, type PlacedProblem, type Report, VIEW_FILE } from "./view-problems.ts";

const MAX_LINES = 8;
const TOP_FRAME = /^.*:\d+:\d+\)?$/m;
/** How Chromium and Firefox name a written script in a stack. */
const WRITTEN_FRAME = /(?:at <anonymous>|\(<anonymous>|> injectedScript):(\d+):(\d+)\)?$/;
/** Code in an attribute such as onclick, whose lines are not those of any script. */
const HANDLER_FRAME = /^on[a-z]+@| at \w+Element\.on[a-z]+ \(/;

/** Unlike srcdoc, writing gives the view a real location, which routers and map libraries read. */
export function writeView(frame: HTMLIFrameElement, html: string, report: Report): void {
  const page = frame.contentDocument as Document;
  // Opening removes the window's listeners, so they come after it.
  page.open();
  watchProblems(frame.contentWindow as Window, (problem, thrown) =>
    report(problem, () => place(problem, thrown, page, html)),
  );
  page.write(html);
  page.close();
}

function place(problem: Problem, thrown: unknown, page: Document, html: string): PlacedProblem {
  const topFrame = TOP_FRAME.exec(String((thrown as Error | undefined)?.stack))?.[0] ?? "";
  const written = WRITTEN_FRAME.exec(topFrame);
  const isInOtherFile = problem.file?.includes("://") && !problem.file.startsWith(location.origin + location.pathname);
  if (!written && isInOtherFile) return problem;
  const line = Number(written?.[1] ?? problem.line);
  const column = Number(written?.[2] ?? problem.column);
  // The place of a blocked request may be the proxy's own call to write.
  const isKnown = problem.kind === "uncaught" && (written || problem.file) && line > 0 && !HANDLER_FRAME.test(topFrame);
  return { ...problem, file: VIEW_FILE, column, lines: isKnown ? findLines(line, column, page, html) : [] };
}

function findLines(line: number, column: number, page: Document, html: string): number[] {
  reportedThirdLine ??= measureThirdLine();
  if (reportedThirdLine > 1) return [line - (reportedThirdLine - 3)];
  // The parser has turned each script's line ends into \n.
  const source = html.replace(/\r\n?/g, "\n");
  const lines = [...page.scripts].flatMap((script) => {
    const { src, text, type } = script;
    const reachesThere = (text.split("\n", line)[line - 1]?.length ?? -1) >= column - 1;
    const start = !src && !/json|importmap/.test(type) && reachesThere ? source.indexOf(`>${text}</`) : -1;
    return start < 0 ? [] : [lineAt(source, start) + line - 1];
  });
  return [...new Set(lines)].slice(-MAX_LINES);
}

let reportedThirdLine: number | undefined;

/** Returns the line that this browser gives for a script on the third line of a written document. */
function measureThirdLine(): number {
  const frame = document.head.appendChild(document.createElement("iframe"));
  frame.contentDocument?.open().write("\n\n<script>stack = Error().stack</script>");
  const { stack } = frame.contentWindow as { stack?: string };
  frame.remove();
  return Number(/:(\d+):\d+$/m.exec(stack ?? "")?.[1] ?? 1);
}
