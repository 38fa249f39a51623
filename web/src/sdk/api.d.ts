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

export interface Info {
  protocol: 1;
  widget: { id: string; version: string; pane: string };
  agentmux: { version: string; host: string };
  permissions: string[];
  theme: Theme;
  meta: Meta;
  visibility: Visibility;
  focused: boolean;
}

export interface Events {
  visibility: { state: Visibility };
  focus: { focused: boolean };
  theme: Theme;
  meta: { meta: Meta };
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

export interface Client {
  /** The answer to `hello`. Events keep its theme, meta, visibility and focus current. */
  readonly info: Info;
  /** Returns a function that unsubscribes. A `command` that came early goes to its first listener. */
  on<E extends keyof Events>(event: E, listener: (params: Events[E]) => void): () => void;
  call<T = unknown>(method: string, params?: object): Promise<T>;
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
export function connect(options?: ConnectOptions): Promise<Client>;

/** Calls the handler for the present state, then at each change. Returns a function that unsubscribes. */
export function useVisibility(client: Client, handlers: VisibilityHandlers): () => void;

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
