// The client that a widget holds: the wire protocol as functions.

import { decode, encode } from "../common/base64.ts";
import { Channel, type Handler, handler } from "../rpc/channel.ts";
import { anything } from "../rpc/shape.ts";
import type { Client, FetchOptions, FetchResult, Info, PickedFile } from "./api.d.ts";
import { deepFreeze } from "./freeze.ts";
import { Listeners } from "./listeners.ts";
import { openStorage } from "./storage.ts";
import { dialect, PROTOCOL, SDK_NAME } from "./wire.ts";

export async function openClient(port: MessagePort): Promise<Client> {
  const listeners = new Listeners();
  const notifications = (event: string): Handler => handler(anything, (params) => listeners.emit(event, params ?? {}));
  const call: Client["call"] = <T>(method: string, params: object = {}) =>
    channel.request(method, params) as Promise<T>;
  const { storage, change } = openStorage(call);
  const channel: Channel = new Channel(port, dialect, { notifications, requests: { "storage.change": change } });
  const on: Client["on"] = (event: string, listener: (params: never) => void) => listeners.on(event, listener);

  const info = await call<Info>("hello", { protocol: PROTOCOL, sdk: SDK_NAME });
  // A port does not tell that its other end has closed, so calls would wait for ever. Listeners may save first.
  on("dispose", () => setTimeout(() => channel.close()));
  on("theme", (theme) => Object.assign(info, { theme }));
  on("meta", ({ meta }) => Object.assign(info, { meta }));
  on("visibility", ({ state }) => Object.assign(info, { visibility: state }));
  on("focus", ({ focused }) => Object.assign(info, { focused }));
  // A host of another kind sends no context.
  const setContext = ({ context = {} }): Info => Object.assign(info, { context: deepFreeze(context) });
  setContext(info);
  on("context", setContext);
  return {
    info,
    get context() {
      return info.context;
    },
    on,
    call,
    storage,
    ...methods(call),
  };
}

function methods(call: Client["call"]): Omit<Client, "info" | "context" | "on" | "call" | "storage"> {
  const field = async <T>(name: string, method: string, params?: object): Promise<T> =>
    (await call<Record<string, T>>(method, params))[name] as T;
  return {
    meta: {
      get: () => field("meta", "meta.get"),
      set: (patch) => call("meta.set", { patch }),
    },
    ui: {
      setTitle: (text, icon) => call("ui.setTitle", { text, icon }),
      setHeaderActions: (actions) => call("ui.setHeaderActions", { actions }),
      setContextMenu: (items) => call("ui.setContextMenu", { items }),
      toast: (text, kind) => call("ui.toast", { text, kind }),
      openUrl: (url) => call("ui.openUrl", { url: String(url) }),
      setStatusItem: (id, look) => call("ui.setStatusItem", { ...look, id }),
    },
    theme: { get: () => call("theme.get") },
    panes: { open: (view, meta, split) => call("panes.open", { view, meta, split }) },
    net: {
      fetch: async (url, options) => readable(await call("net.fetch", fetchParams(url, options ?? {}))),
    },
    files: {
      async pick(options) {
        const files = await field<PickedFile[]>("files", "files.pick", options);
        return files.map((file) => ({ ...file, bytes: () => decode(file.dataBase64) }));
      },
      async save(name, data, type) {
        const dataBase64 = encode(data instanceof Blob ? await data.arrayBuffer() : data);
        return field("saved", "files.save", { name, type, dataBase64 });
      },
    },
    clipboard: { writeText: (text) => call("clipboard.writeText", { text }) },
    agents: {
      list: () => field("agents", "agents.list"),
      send: (agent, text) => field("id", "agents.send", { agent, text }),
    },
  };
}

function fetchParams(url: string | URL, { headers, body, ...rest }: FetchOptions): object {
  const named = headers instanceof Headers ? Object.fromEntries(headers) : headers;
  const params = { ...rest, url: String(url), headers: named };
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return { ...params, bodyBase64: encode(body) };
  if (!(body instanceof URLSearchParams)) return { ...params, body };
  // A server reads a form only if it comes with this type, which the browser's own fetch adds too.
  const form = new Headers(headers);
  if (!form.has("content-type")) form.set("content-type", "application/x-www-form-urlencoded");
  return { ...params, headers: Object.fromEntries(form), body: String(body) };
}

function readable(result: Omit<FetchResult, "ok" | "text" | "json" | "bytes">): FetchResult {
  const { status, body, bodyBase64 = "" } = result;
  const bytes = (): Uint8Array<ArrayBuffer> =>
    body === undefined ? decode(bodyBase64) : new TextEncoder().encode(body);
  const text = (): string => body ?? new TextDecoder().decode(bytes());
  return { ...result, ok: status >= 200 && status < 300, text, bytes, json: () => JSON.parse(text()) };
}
