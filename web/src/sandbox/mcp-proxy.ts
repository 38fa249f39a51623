// The MCP Apps sandbox proxy: shows a view in an inner frame, and relays between it and the host.

import { covers } from "../common/origins.ts";
import { isProblem } from "../common/problem-shape.ts";
import { rateLimit, watchProblems } from "../common/problems.ts";
import { anything, isObject, object, optional, string, stringOfLength } from "../rpc/shape.ts";
import { RESERVED, VIEW_PROBLEM } from "./app-messages.ts";
import { isFramed, readSettings, showRefusal, TOP_LEVEL, tellAppsHost } from "./page.ts";
import { type Allowed, explain, type Report, VIEW_FILE } from "./view-problems.ts";
import { writeView } from "./written-view.ts";

/** The code of opaque-view.ts, which the build fills in. */
declare const OPAQUE_VIEW_SOURCE: string;

interface Settings extends Allowed {
  domain: string;
  /** The origins that may be the host; null for any. */
  hosts: string[] | null;
  /** A sentence for each entry of the address that is not in this page's policy. */
  omitted: string[];
}

interface View {
  frame: HTMLIFrameElement;
  origin: string;
  hostOrigin: string;
  report: Report;
}

// A srcdoc is never in quirks mode, so this may come before the doctype. It has no line break, so lines keep their numbers.
const WATCHER = `<script>${OPAQUE_VIEW_SOURCE}</script>`;
const DEFAULT_SANDBOX = "allow-scripts allow-same-origin allow-forms";
const FEATURES = {
  camera: "camera",
  microphone: "microphone",
  geolocation: "geolocation",
  clipboardWrite: "clipboard-write",
};

const resource = object({
  html: stringOfLength(0, 64 << 20),
  sandbox: optional(stringOfLength(0, 1024)),
  csp: anything,
  permissions: anything,
});

const settings = readSettings<Settings>();
const { domain, hosts, granted, omitted } = settings;
let view: View | undefined;

function isHost(origin: string): boolean {
  if (!origin.includes("://") || `.${new URL(origin).hostname}`.endsWith(`.${domain}`)) return false;
  return hosts?.some((listed) => covers(listed, origin)) ?? true;
}

const methodOf = (message: unknown): string => (isObject(message) && string(message.method) ? message.method : "");

function refuse(reason: string): void {
  view = undefined;
  showRefusal(reason);
  tellAppsHost("error", reason);
}

/** A view can load this page again with an address of its choice, so the host's message must declare each entry too. */
function findUndeclared(csp: unknown): string | undefined {
  for (const [field, entries] of Object.entries(granted)) {
    const declared: unknown = isObject(csp) ? csp[field] : undefined;
    const extra = entries.find((entry) => !Array.isArray(declared) || !declared.includes(entry));
    if (extra) return `${field} ${extra}`;
  }
  return undefined;
}

function warnOfGaps(csp: unknown): void {
  const isUnused = isObject(csp) && Object.values(csp).flat().length > 0 && !/[?&]csp=/.test(location.search);
  const unused = isUnused
    ? ["The message's csp has no effect. Put it in the proxy's address too, as ?csp=<JSON>."]
    : [];
  for (const warning of [...omitted, ...unused]) {
    console.warn(`Sandbox: ${warning}`);
    tellAppsHost("warning", warning);
  }
}

/** Returns a function that tells the host of a problem, for as long as `frame` is the view. */
function reporter(frame: HTMLIFrameElement, html: string): Report {
  const passes = rateLimit();
  return (problem, place) => {
    if (view?.frame !== frame || !passes(`${problem.line} ${problem.message}`)) return;
    const params = { level: "error", logger: "sandbox-view", data: explain(place?.() ?? problem, html, settings) };
    window.parent.postMessage({ jsonrpc: "2.0", method: "notifications/message", params }, view.hostOrigin);
  };
}

function reportPosted(posted: unknown): void {
  if (!isProblem(posted)) return;
  const { kind, message, file, line, column, url, directive } = posted;
  // A violation names about:srcdoc by its scheme alone.
  const isInView = file === "about:srcdoc" || file === "about";
  const shift = isInView && line === 1 ? WATCHER.length : 0;
  const place = { file: isInView ? VIEW_FILE : file, line, column: column && Math.max(column - shift, 0) };
  view?.report({ kind, message, url, directive, ...place });
}

function show(params: unknown, hostOrigin: string): void {
  if (!resource(params)) {
    refuse("sandbox-resource-ready needs html as text of up to 64 MiB, and any sandbox as text of up to 1 KiB.");
    return;
  }
  const { html, sandbox = DEFAULT_SANDBOX, csp, permissions } = params;
  const undeclared = findUndeclared(csp);
  if (undeclared) {
    refuse(`The proxy's address allows ${undeclared}, which the host did not declare. Send the same csp in both.`);
    return;
  }
  warnOfGaps(csp);

  const frame = document.createElement("iframe");
  frame.title = "App";
  frame.style.cssText = "position:fixed;inset:0;width:100%;height:100%;border:0";
  frame.sandbox.value = sandbox.toLowerCase();
  // A frame of the same origin would inherit whatever is not turned off.
  frame.allow = Object.entries(FEATURES)
    .map(([name, feature]) => (isObject(permissions) && permissions[name] ? feature : `${feature} 'none'`))
    .join("; ");
  const isOpaque = !frame.sandbox.contains("allow-same-origin");
  if (isOpaque) frame.srcdoc = WATCHER + html;
  view = { frame, origin: isOpaque ? "null" : window.origin, hostOrigin, report: reporter(frame, html) };
  document.body.replaceChildren(frame);
  if (!isOpaque) writeView(frame, html, view.report);
}

function fromHost({ data, origin, ports }: MessageEvent<unknown>): void {
  if (!isHost(origin)) {
    refuse(`${origin} may not use this proxy. Add it to frame_ancestors in mcp_apps.`);
  } else if (isObject(data) && methodOf(data) === `${RESERVED}resource-ready`) {
    show(data.params, origin);
  } else if (!methodOf(data).startsWith(RESERVED)) {
    view?.frame.contentWindow?.postMessage(data, view.origin === "null" ? "*" : view.origin, [...ports]);
  }
}

function receive(event: MessageEvent<unknown>): void {
  const { data, origin, source, ports } = event;
  if (source === window.parent) {
    fromHost(event);
  } else if (view && source === view.frame.contentWindow && origin === view.origin) {
    if (isObject(data) && data.method === VIEW_PROBLEM) reportPosted(data.params);
    else if (!methodOf(data).startsWith(RESERVED)) window.parent.postMessage(data, view.hostOrigin, [...ports]);
  }
}

if (isFramed()) {
  addEventListener("message", receive);
  // A view's own navigation is blocked here, not in the view. In Firefox, so is a frame inside a written view.
  watchProblems(window, ({ kind, message, url, directive }) => {
    if (kind === "blocked") view?.report({ kind, message, url, directive });
  });
  window.parent.postMessage({ jsonrpc: "2.0", method: `${RESERVED}proxy-ready`, params: {} }, "*");
} else {
  refuse(TOP_LEVEL);
}
