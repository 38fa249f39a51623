// sdk.js: what a sandboxed widget imports. Each export takes its type from the published api.d.ts.

import { decode, encode } from "../common/base64.ts";
import { type Problem, rateLimit, shortened, watchProblems } from "../common/problems.ts";
import type * as Api from "./api.d.ts";
import { openClient } from "./client.ts";
import { routeLinks } from "./links.ts";
import { rememberFocus } from "./refocus.ts";
import { applyTheme } from "./theme.ts";
import * as wire from "./wire.ts";

// A test or a server may import the SDK, and has no window.
const offeredPort = typeof window === "undefined" || parent === window ? new Promise<never>(() => {}) : joinHost();

/** Runs whether or not connect() is ever called, so that the host hears why it is not. */
function joinHost(): Promise<MessagePort> {
  const passesRateLimit = rateLimit();
  const report = (problem: Problem): void => {
    if (passesRateLimit(problem.message)) parent.postMessage({ type: wire.PROBLEM, problem: shortened(problem) }, "*");
  };
  watchProblems(window, report);
  rememberFocus();
  // A refusal is an unhandled rejection, which the console and the host both hear of.
  routeLinks(async (url) => (await connect({ applyTheme: false })).ui.openUrl(url));
  parent.postMessage({ type: wire.WANTS_PORT }, "*");
  return new Promise((resolve) => {
    addEventListener("message", ({ source, data, ports: [port] }) => {
      if (source === parent && data?.type === wire.CONNECT && port) resolve(port);
    });
  });
}

let opening: Promise<Api.Client> | undefined;

// The type argument only describes the host's API. Nothing checks it at run time.
export const connect = open as typeof Api.connect;

async function open({ applyTheme: themed = true, timeoutMs = 10_000 }: Api.ConnectOptions = {}): Promise<Api.Client> {
  opening ??= offeredPort.then(openClient);
  const client = await new Promise<Api.Client>((resolve, reject) => {
    const message = `No host answered within ${timeoutMs} ms; show this widget in a <widget-frame>.`;
    const timer = setTimeout(() => reject(wire.failure("unavailable", message)), timeoutMs);
    opening?.then(resolve, reject).finally(() => clearTimeout(timer));
  });
  if (themed) {
    applyToPage(client.info.theme);
    client.on("theme", applyToPage);
  }
  return client;
}

function applyToPage(theme: Api.Theme): void {
  applyTheme(document.documentElement, theme);
}

export const useVisibility: typeof Api.useVisibility = (client, { onActive, onDormant } = {}) => {
  let wasActive: boolean | undefined;
  const update = (state: Api.Visibility): void => {
    const active = state === "active";
    if (active === wasActive) return;
    wasActive = active;
    (active ? onActive : onDormant)?.();
  };
  update(client.info.visibility);
  return client.on("visibility", ({ state }) => update(state));
};

export const SDK_VERSION: typeof Api.SDK_VERSION = "1.0.0";
export const PROTOCOL: typeof Api.PROTOCOL = wire.PROTOCOL;
export const base64: typeof Api.base64 = { encode, decode };
export const AgentMuxError: typeof Api.AgentMuxError = wire.AgentMuxError;
