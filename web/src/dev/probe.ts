// Runs first in a widget's page under `caddy widgets dev`. It reports problems as the SDK does,
// which never runs if a module beside it has a syntax error. The element drops what both report.

import { shortened, watchProblems } from "../common/problems.ts";
import { PROBLEM } from "../sdk/wire.ts";
import { RELOADED } from "./reloaded.ts";

document.currentScript?.remove();
watchProblems(window, (problem) => parent.postMessage({ type: PROBLEM, problem: shortened(problem) }, "*"));

const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
// The parent is the frame's enclosure.
if (navigation?.type === "reload") parent.parent.postMessage(RELOADED, "*");
