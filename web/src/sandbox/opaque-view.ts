// Runs first in a view that has no origin, which the proxy cannot watch from outside.

import { shortened, watchProblems } from "../common/problems.ts";
import { VIEW_PROBLEM } from "./app-messages.ts";

const proxy = window.parent;
watchProblems(window, (problem) => proxy.postMessage({ method: VIEW_PROBLEM, params: shortened(problem) }, "*"));
document.currentScript?.remove();
