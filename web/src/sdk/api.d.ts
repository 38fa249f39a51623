// The types of the widget SDK, which is served at /_widgets/sdk.js.

export type Meta = Record<string, unknown>;
export type Visibility = "active" | "dormant" | "windowHidden";
export type Tone = "info" | "success" | "warning" | "error";
/** A string stands for its UTF-8 bytes. */
export type Bytes = string | ArrayBuffer | ArrayBufferView;

export interface Theme {
  mode: "dark" | "light";
  /** CSS variables by their full names, such as `--am-bg`. */
  vars: Record<string, string>;
}

/**
 * A host application's own API. Write one interface of this shape, and give it both to
 * `connect<Api>()` and to `WidgetFrameElement<Api>`.
 */
export interface HostApi {
  /** Each is `name(params: {...}): result`. */
  methods?: object;
  /** Each is `name: {...params}`. */
  events?: object;
  context?: object;
}

/** Stands for an API that has no interface. */
export interface AnyApi {
  methods: Record<string, (params: Record<string, unknown>) => unknown>;
  events: Record<string, Record<string, unknown>>;
  context: Record<string, unknown>;
}

export type MethodsOf<Api extends HostApi> = Api extends { methods: infer Methods } ? Methods : Record<never, never>;
export type EventsOf<Api extends HostApi> = Api extends { events: infer Events } ? Events : Record<never, never>;
/** Any key may be missing: the host may not have set it, or the widget may lack its permission. */
export type ContextOf<Api extends HostApi> = Readonly<
  Partial<Api extends { context: infer Context } ? Context : Record<never, never>>
>;

type CallOf<Methods> = string extends keyof Methods
  ? <T = unknown>(method: string, params?: object) => Promise<T>
  : <Name extends keyof Methods>(
      method: Name,
      ...params: Methods[Name] extends (...params: infer Params) => unknown ? Params : never
    ) => Promise<Methods[Name] extends (...params: never) => infer Result ? Awaited<Result> : never>;

export interface Info<Api extends HostApi = AnyApi> {
  protocol: 1;
  widget: { id: string; version: string; pane: string };
  agentmux: { version: string; host: string };
  permissions: string[];
  theme: Theme;
  meta: Meta;
  context: ContextOf<Api>;
  visibility: Visibility;
  focused: boolean;
}

export interface Events<Api extends HostApi = AnyApi> {
  visibility: { state: Visibility };
  focus: { focused: boolean };
  theme: Theme;
  meta: { meta: Meta };
  context: { context: ContextOf<Api> };
  action: { id: string; source: "header" | "menu" };
  command: { id: string; source: "palette" | "status" };
  storage: { keys: string[] };
  dispose: Record<string, never>;
}

export interface HeaderAction {
  id: string;
  /** A Font Awesome name, such as `rotate`. */
  icon?: string;
  title: string;
}

export type MenuItem = { id: string; label: string; disabled?: boolean } | { separator: true };

/** A field that is left out shows the manifest's value. */
export interface StatusLook {
  text?: string;
  icon?: string;
  tooltip?: string;
  tone?: Tone;
  hidden?: boolean;
}

export interface FetchOptions {
  method?: string;
  headers?: Record<string, string> | Headers;
  body?: Bytes | URLSearchParams;
  timeoutMs?: number;
  /** Send a bearer token that names this widget and its user. It needs the permission `identity`. */
  identify?: boolean;
}

/** The body has already arrived, so reading it needs no `await`. */
export interface FetchResult {
  ok: boolean;
  status: number;
  statusText: string;
  headers: Record<string, string>;
  url: string;
  body?: string;
  bodyBase64?: string;
  text(): string;
  json<T = unknown>(): T;
  bytes(): Uint8Array<ArrayBuffer>;
}

export interface PickedFile {
  name: string;
  type: string;
  size: number;
  dataBase64: string;
  bytes(): Uint8Array<ArrayBuffer>;
}

export interface Agent {
  id: string;
  name: string;
  state: string;
}

export interface Client<Api extends HostApi = AnyApi> {
  /** The answer to `hello`. Events keep its theme, meta, context, visibility and focus current. */
  readonly info: Info<Api>;
  /** What the host says of where the widget is shown. It is frozen, and the event `context` tells of a new one. */
  readonly context: ContextOf<Api>;
  /** Returns a function that unsubscribes. A `command` that came early goes to its first listener. */
  on<E extends keyof Events>(event: E, listener: (params: Events<Api>[E]) => void): () => void;
  on<E extends keyof EventsOf<Api> & string>(event: E, listener: (params: EventsOf<Api>[E]) => void): () => void;
  /** Calls one of the host's own methods. Without an `Api`, it makes any call in its wire form. */
  call: CallOf<MethodsOf<Api>>;
  meta: {
    get(): Promise<Meta>;
    /** A null value deletes its key. */
    set(patch: Meta): Promise<unknown>;
  };
  ui: {
    setTitle(text: string, icon?: string): Promise<unknown>;
    setHeaderActions(actions: HeaderAction[]): Promise<unknown>;
    setContextMenu(items: MenuItem[]): Promise<unknown>;
    toast(text: string, kind?: Tone): Promise<unknown>;
    openUrl(url: string): Promise<unknown>;
    setStatusItem(id: string, look?: StatusLook): Promise<unknown>;
  };
  theme: { get(): Promise<Theme> };
  panes: { open(view: string, meta?: Meta, split?: string): Promise<{ pane: string }> };
  storage: {
    get<T = unknown>(key: string): Promise<T | null>;
    set(key: string, value: unknown): Promise<unknown>;
    delete(key: string): Promise<unknown>;
    list(prefix?: string): Promise<string[]>;
    /** The keys that start with `prefix`, sorted, with their values at one moment. */
    entries<T = unknown>(prefix?: string): Promise<[key: string, value: T][]>;
    /**
     * Stores what `change` makes of the value, and resolves to it. If another tab writes the key meanwhile, `change`
     * runs again on the new value, so it should only compute. It cannot be async.
     */
    update<T = unknown>(key: string, change: (value: T | null) => T): Promise<T>;
  };
  net: { fetch(url: string | URL, options?: FetchOptions): Promise<FetchResult> };
  files: {
    pick(options?: { accept?: string | string[]; multiple?: boolean }): Promise<PickedFile[]>;
    save(name: string, data: Bytes | Blob, type?: string): Promise<boolean>;
  };
  clipboard: { writeText(text: string): Promise<unknown> };
  agents: {
    list(): Promise<Agent[]>;
    /** Resolves to the message's id. */
    send(agent: string, text: string): Promise<string>;
  };
}

export interface ConnectOptions {
  /** Keep the host's theme on `<html>`. Default: true. */
  applyTheme?: boolean;
  /** Default: 10000. */
  timeoutMs?: number;
}

export interface VisibilityHandlers {
  onActive?(): void;
  onDormant?(): void;
}

/** Every call gives the same client. */
export function connect<Api extends HostApi = AnyApi>(options?: ConnectOptions): Promise<Client<Api>>;

/** Calls the handler for the present state, then at each change. Returns a function that unsubscribes. */
export function useVisibility<Api extends HostApi>(client: Client<Api>, handlers: VisibilityHandlers): () => void;

/** The version of this interface. */
export const SDK_VERSION: string;
/** The version of the wire protocol. */
export const PROTOCOL: 1;

export const base64: {
  encode(data: Bytes): string;
  decode(text: string): Uint8Array<ArrayBuffer>;
};

/** `name` is the code in words, such as `permission_denied`. */
export class AgentMuxError extends Error {
  constructor(code: number, message: string, data?: unknown);
  readonly code: number;
  readonly data: unknown;
}
