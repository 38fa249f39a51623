// The host application's own API, as the host sets it: its methods, events and context.

import { isObject, string } from "../rpc/shape.ts";
import type { AnyApi, ContextOf, HostApi, MethodsOf } from "../sdk/api.d.ts";
import { deepFreeze } from "../sdk/freeze.ts";
import { EVENTS } from "../sdk/wire.ts";
import { MB } from "./method.ts";

const MAX_JSON_LENGTH = 32 * MB;

// Whole groups, so that a later built-in method cannot take the place of a host's.
const BUILT_IN_METHODS =
  /^(\$\/|(hello|ping|rpc|session|context|theme|meta|ui|panes|files|clipboard|storage|net|agents)(\.|$))/;

/** What a widget has sent. Only the names can be relied on, since it may send any JSON. */
export type Unchecked<Params> = { [Name in keyof Params]?: unknown };

export type FailureName =
  "invalid_params" | "permission_denied" | "limit_exceeded" | "not_found" | "unavailable" | "cancelled";

export interface HostCall {
  /** Which widget calls. */
  widget: { id: string; version: string; pane: string };
  /** Aborted if the widget is stopped. */
  signal: AbortSignal;
  /** Returns an error to throw. The widget gets its message, and never the message of any other error. */
  fail(name: FailureName, message: string): Error;
}

export interface HostMethod<Params = Record<string, unknown>, Result = unknown> {
  /** Left out, every widget may call it. */
  permission?: string;
  run(params: Unchecked<Params>, call: HostCall): Result | Promise<Result>;
}

export type HostMethods<Api extends HostApi = AnyApi> = {
  readonly [Name in keyof MethodsOf<Api>]: MethodsOf<Api>[Name] extends (params: infer Params) => infer Result
    ? HostMethod<NonNullable<Params>, Awaited<Result>>
    : never;
};

export interface EmitOptions {
  /** Left out, every widget gets the event. */
  permission?: string;
}

export type EmitArguments<Params> =
  Record<never, never> extends Params
    ? [params?: Params, options?: EmitOptions]
    : [params: Params, options?: EmitOptions];

export type ContextPermissions<Api extends HostApi = AnyApi> = { readonly [Key in keyof ContextOf<Api>]?: string };

export interface HostEvent extends EmitOptions {
  name: string;
  params: object;
}

/** Each member is a frozen copy, so that nothing changes it past the checks below. */
export interface HostSettings {
  methods: Readonly<Record<string, HostMethod>>;
  context: Readonly<Record<string, unknown>>;
  contextPermissions: Readonly<Record<string, string>>;
}

export function readMethods(methods: unknown): HostSettings["methods"] {
  const usage = 'methods must be like {"ticket.addComment": {permission: "tickets:write", run(params) {}}}.';
  if (!isObject(methods)) throw new TypeError(usage);
  const copies = Object.entries(methods).map(([name, method]) => {
    if (BUILT_IN_METHODS.test(name)) {
      throw new TypeError(`"${name}" is among the built-in methods; give yours another prefix, such as "app.".`);
    }
    if (!isObject(method) || typeof method.run !== "function") throw new TypeError(usage);
    const options = readPermission(method, `The method "${name}"`, "run");
    return [name, Object.freeze({ ...options, run: method.run.bind(method) })];
  });
  return Object.freeze(Object.fromEntries(copies));
}

export function readEvent(name: unknown, params: unknown, options: unknown): HostEvent {
  if (!string(name) || !isObject(params) || !isObject(options)) {
    throw new TypeError('Call emit like emit("ticket.closed", {id: 7}, {permission: "tickets:read"}).');
  }
  if (name.startsWith("$/") || EVENTS.some((builtIn) => builtIn === name)) {
    throw new TypeError(`"${name}" is a built-in event; give yours a prefix, such as "app.".`);
  }
  return { name, params: copyAsJson(params) as object, ...readPermission(options, `The event "${name}"`) };
}

export function readContext(context: unknown): HostSettings["context"] {
  const copy = copyAsJson(context);
  if (!isObject(copy)) throw new TypeError("context must be an object, such as {ticket: {id: 7}}.");
  return deepFreeze(copy);
}

export function readContextPermissions(permissions: unknown): HostSettings["contextPermissions"] {
  // A Map has no properties of its own, so it would restrict nothing.
  const isPlain = isObject(permissions) && !(Symbol.iterator in permissions);
  if (!isPlain || !Object.values(permissions).every(string)) {
    throw new TypeError('contextPermissions must be like {ticket: "tickets:read"}.');
  }
  return Object.freeze({ ...(permissions as Record<string, string>) });
}

/** A slip such as `permissions`, or a constant that is undefined, must not open something to every widget. */
function readPermission(options: Record<string, unknown>, what: string, alsoKnown?: string): EmitOptions {
  // It may be inherited, as a class's getter is, and a copy of the object would lack it.
  const { permission } = options;
  const other = Object.keys(options).find((key) => key !== "permission" && key !== alsoKnown);
  if (other !== undefined) throw new TypeError(`${what} has "${other}", which means nothing; write "permission".`);
  if (string(permission)) return { permission };
  if ("permission" in options) throw new TypeError(`${what} needs a permission's name; give one, or leave it out.`);
  return {};
}

/** A port would carry more than JSON, such as a handle to a file. */
export function copyAsJson(value: unknown): unknown {
  const json = JSON.stringify(value) ?? "null";
  if (json.length > MAX_JSON_LENGTH) throw new RangeError(`The limit is ${MAX_JSON_LENGTH} characters of JSON.`);
  return JSON.parse(json);
}
