// A widget session, as the host's back end hands it to the page.

import { reasonOf } from "../common/reason.ts";
import { arrayOf, isObject, object, oneOf, optional, type Shaped, string } from "../rpc/shape.ts";
import { WidgetStop } from "./stop.ts";

const text = optional(string);
const pane = object({ name: string, label: string, icon: text, entry: string, defaultMeta: optional(isObject) });
const command = object({ id: string, title: string, icon: text, pane: text, keywords: text });
const statusItem = object({ id: string, text: string, icon: text, tooltip: text, command: text, alignment: text });

const manifest = object({
  id: string,
  name: string,
  version: string,
  icon: text,
  entry: text,
  kind: oneOf("sandboxed", "trusted"),
  permissions: arrayOf(string, Infinity),
  contributes: object({
    panes: arrayOf(pane, Infinity),
    commands: optional(arrayOf(command, Infinity)),
    statusItems: optional(arrayOf(statusItem, Infinity)),
  }),
});

const session = object({
  token: string,
  expires: string,
  path: string,
  url: text,
  call_url: string,
  user: text,
  widget: manifest,
  hash: text,
  own_origin: optional(oneOf(true, false)),
  installation: text,
});

export type Pane = Shaped<typeof pane>;
export type Command = Shaped<typeof command>;
export type Manifest = Shaped<typeof manifest>;
export type Session = Shaped<typeof session>;
export type SessionSource = Session | (() => Session | Promise<Session>);

export async function fetchSession(source: SessionSource): Promise<Session> {
  let given: unknown;
  try {
    given = await (typeof source === "function" ? source() : source);
  } catch (error) {
    throw new WidgetStop("session", `The widget could not be opened: ${reasonOf(error)}`, error);
  }
  if (!session(given)) {
    throw new WidgetStop("session", "The session is malformed; pass on the answer of POST /api/widgets/{id}/sessions.");
  }
  // A copy, so that nothing the host does to its object later changes a grant.
  return JSON.parse(JSON.stringify(given));
}

export function findPane({ id, contributes }: Manifest, name: string | null): Pane {
  const found = contributes.panes.find((each) => !name || each.name === name);
  if (found) return found;
  const names = contributes.panes.map((each) => each.name).join(", ");
  throw new WidgetStop("load", `${id} has no pane "${name}"; name one of: ${names}.`);
}

export function callUrl({ call_url }: Session): URL {
  return onGate(call_url);
}

export function entryUrl({ url, path, own_origin, widget }: Session, { entry }: Pane): URL {
  // A router knows the first page as "/".
  if (own_origin && entry === widget.entry && !entry.includes("/")) return onGate(url || path);
  return new URL(entry.split("/").map(encodeURIComponent).join("/"), onGate(url || path));
}

/** A path is relative to the gate, which may be under a prefix. This script is at <gate>/_widgets/host.js. */
function onGate(address: string): URL {
  const url = new URL(address.startsWith("/") ? `..${address}` : address, import.meta.url);
  if (url.protocol === "http:" || url.protocol === "https:") return url;
  throw new WidgetStop("session", "The session's addresses are not http(s); check the gate's origin setting.");
}
