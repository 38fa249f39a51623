// sdk.js: what a sandboxed widget imports. Each export takes its type from the published api.d.ts.

import { decode, encode } from "../common/base64.ts";
import type * as Api from "./api.d.ts";
import { openClient } from "./client.ts";
import { applyTheme } from "./theme.ts";
import * as wire from "./wire.ts";

// The port is offered whether or not connect() has been called yet.
const offeredPort = new Promise<MessagePort>((resolve) => {
  addEventListener("message", ({ source, data, ports: [port] }) => {
    if (source === parent && data?.type === wire.CONNECT && port) resolve(port);
  });
});
if (document.readyState === "complete") parent.postMessage({ type: wire.MISSED_CONNECT }, "*");

let opening: Promise<Api.Client> | undefined;

export const connect: typeof Api.connect = async ({ applyTheme: themed = true, timeoutMs = 10_000 } = {}) => {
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
};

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

export const base64: typeof Api.base64 = { encode, decode };
export const AgentMuxError: typeof Api.AgentMuxError = wire.AgentMuxError;
