// Lists what passes over a widget's port. It listens at the page's end, so a widget
// cannot hide a call, and <widget-frame> needs no code for it.

import { isObject, string } from "../rpc/shape.ts";
import { AgentMuxError } from "../sdk/wire.ts";
import { type Entry, log } from "./activity.ts";
import { preview } from "./preview.ts";

// These errors are listed as refusals, and all others as errors.
const REFUSALS = ["permission_denied", "limit_exceeded", "method_not_found", "invalid_params", "invalid_request"];

/** `heard` gets the name of each event that the widget is sent. */
export function watchCalls(heard: (event: string) => void): void {
  globalThis.MessageChannel = class extends MessageChannel {
    constructor() {
      super();
      listenTo(this.port1, heard);
    }
  };
}

function listenTo(port: MessagePort, heard: (event: string) => void): void {
  const waiting = new Map<unknown, (answer: Record<string, unknown>) => void>();
  port.addEventListener("message", ({ data }) => {
    if (isObject(data) && string(data.method) && "id" in data) waiting.set(data.id, logCall(data.method, data.params));
  });
  const post = port.postMessage.bind(port);
  port.postMessage = (message: unknown, options?: object) => {
    post(message, options);
    if (!isObject(message) || message.jsonrpc !== "2.0") return;
    if (!string(message.method)) {
      waiting.get(message.id)?.(message);
      waiting.delete(message.id);
    } else if (!("id" in message) && message.method !== "dispose") {
      const params = preview(message.params);
      log({ kind: "event", title: message.method, brief: params, details: { params } });
      heard(message.method);
    }
  };
}

function logCall(title: string, given: unknown): (answer: Record<string, unknown>) => void {
  const started = performance.now();
  const params = preview(given ?? {});
  const call: Entry = { kind: "call", title, brief: params, took: "…", details: { params } };
  const replace = log(call);
  return ({ result, error }) => {
    const took = `${Math.round(performance.now() - started)} ms`;
    if (!isObject(error)) return replace({ ...call, took, details: { params, result: preview(result) } });
    const { name, message } = new AgentMuxError(Number(error.code), String(error.message));
    const kind = REFUSALS.includes(name) ? "refusal" : "error";
    return replace({ ...call, kind, took, message, details: { params, error: name } });
  };
}
