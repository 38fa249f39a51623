// The MCP Apps sandbox proxy: shows a view in an inner frame, and relays between it and the host.

import { covers } from "../common/origins.ts";
import { anything, isObject, object, optional, string, stringOfLength } from "../rpc/shape.ts";
import { isFramed, readSettings, showRefusal, TOP_LEVEL, tellAppsHost } from "./page.ts";

interface Settings {
  domain: string;
  /** The origins that may be the host; null for any. */
  hosts: string[] | null;
  /** The entries of the address that are in this page's policy, by field, as they were written. */
  granted: Record<string, string[]>;
  /** A sentence for each entry that is not. */
  omitted: string[];
}

const RESERVED = "ui/notifications/sandbox-";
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

const { domain, hosts, granted, omitted } = readSettings<Settings>();
let view: { frame: HTMLIFrameElement; origin: string; hostOrigin: string } | undefined;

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

/** A view can load this page again with an address of its choice. Only the host's word counts. */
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
  if (isOpaque) frame.srcdoc = html;
  view = { frame, origin: isOpaque ? "null" : window.origin, hostOrigin };
  document.body.replaceChildren(frame);
  // Unlike srcdoc, this gives the view a real location, which routers and map libraries read.
  if (!isOpaque) {
    frame.contentDocument?.write(html);
    frame.contentDocument?.close();
  }
}

function fromHost({ data, origin, ports }: MessageEvent<unknown>): void {
  if (!isHost(origin)) {
    refuse(`${origin} may not use this proxy. Add it to frame_ancestors in mcp_apps.`);
  } else if (isObject(data) && methodOf(data) === `${RESERVED}resource-ready`) {
    show(data.params, origin);
  } else {
    view?.frame.contentWindow?.postMessage(data, view.origin === "null" ? "*" : view.origin, [...ports]);
  }
}

function receive(event: MessageEvent<unknown>): void {
  const { data, origin, source, ports } = event;
  if (source === window.parent) {
    fromHost(event);
  } else if (view && source === view.frame.contentWindow && origin === view.origin) {
    if (!methodOf(data).startsWith(RESERVED)) window.parent.postMessage(data, view.hostOrigin, [...ports]);
  }
}

if (isFramed()) {
  addEventListener("message", receive);
  window.parent.postMessage({ jsonrpc: "2.0", method: `${RESERVED}proxy-ready`, params: {} }, "*");
} else {
  refuse(TOP_LEVEL);
}
