import type { AuditPage, Catalog, Diff, History, Pin, Replacement, Session, Version, Widget } from "./types.ts";

class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** What the console said, unless the answer was cut off or is someone else's. */
    readonly answer?: { error?: string; replaces?: Replacement },
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

/** Whether a request was about something that has changed or gone since it was shown. */
export const isOutdated = (error: unknown): boolean => hasStatus(error, 409) || hasStatus(error, 404);

/** Whether a request may have taken effect although it failed. */
export function isUncertain(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  const isFromCatalog = error.status === 502 && error.answer?.error !== undefined;
  return error.status < 300 || (error.status >= 500 && !isFromCatalog);
}

/** If an upload was refused because it would delete a waiting one, returns the two. */
export const replacementIn = (error: unknown): Replacement | undefined =>
  error instanceof ApiError ? error.answer?.replaces : undefined;

/** Called when the session has ended (401) or is another approver's (412). `wasAction` is false for a read. */
type OnLost = (error: Error, wasAction: boolean) => void;

/** The approver whom the page shows. All tabs share one cookie, so the server refuses if it is now someone else's. */
let shown: { who: string; onLost: OnLost } | undefined;

export function actAs(who: string, onLost: OnLost): void {
  shown = { who, onLost };
}

/** `approver` is absent for a request that acts as nobody yet. */
export async function send<T>(
  method: string,
  address: string,
  init: RequestInit = {},
  approver?: typeof shown,
): Promise<T> {
  const headers = new Headers(init.headers);
  headers.set("Widgets-Page", approver ? `${new URLSearchParams({ who: approver.who })}` : "anyone");
  const response = await fetch(address, { method, ...init, headers }).catch(() => {
    throw new ApiError(0, "the server cannot be reached; check the connection and try again");
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  // The console sends its page 403 in place of 401, since a 401 makes a browser forget its basic_auth password.
  const status = response.headers.get("WWW-Authenticate") === "Bearer" ? 401 : response.status;
  const error = new ApiError(status, body?.error ?? `the server's answer (HTTP ${status}) is unreadable`, body);
  if (approver === shown && (status === 401 || status === 412)) approver?.onLost(error, method !== "GET");
  throw error;
}

const request = <T>(method: string, path: string, init?: RequestInit): Promise<T> =>
  send(method, `api/${path}`, init, shown);

const widgetPath = (id: string): string => `widgets/${encodeURIComponent(id)}`;

/** What a decision is about. The server refuses unless that is what is there now. */
interface Decision {
  version?: Version | undefined;
  seq?: number;
  reason?: string;
  signature_state?: string;
  stop_open_copies?: boolean;
  replace_key?: string | undefined;
}

export const json = (body: object): RequestInit => ({
  body: JSON.stringify(body),
  headers: { "Content-Type": "application/json" },
});

const decisionBody = ({ version, ...rest }: Decision): RequestInit =>
  json({ hash: version?.hash, fingerprint: version?.signature.fingerprint, ...rest });

export const downloadAddress = (id: string, { hash, signature }: Version): string =>
  `api/${widgetPath(id)}/versions/${hash}?fingerprint=${signature.fingerprint}`;

export function exportAddress(filter: URLSearchParams): string {
  const query = new URLSearchParams(filter);
  query.delete("limit");
  query.set("format", "jsonl");
  return `api/audit?${query}`;
}

export const api = {
  session: (): Promise<Session> => send("GET", "api/session"),
  signOut: (): Promise<unknown> => request("DELETE", "session"),

  widgets: async (): Promise<Widget[]> => (await request<{ widgets: Widget[] }>("GET", "widgets")).widgets,
  widget: (id: string): Promise<Widget> => request("GET", widgetPath(id)),
  upload: (zip: Blob, replaces: string): Promise<Widget> =>
    request("POST", `widgets?replaces=${replaces}`, { body: zip, headers: { "Content-Type": "application/zip" } }),
  diff: (id: string, file?: string): Promise<Diff> =>
    request("GET", `${widgetPath(id)}/diff${file ? `?${new URLSearchParams({ file })}` : ""}`),
  history: (id: string): Promise<History> => request("GET", `${widgetPath(id)}/versions`),

  decide: (
    id: string,
    action: "approve" | "decline" | "rollback" | "revoke" | "disable" | "enable",
    decision: Decision,
  ): Promise<Widget> => request("POST", `${widgetPath(id)}/${action}`, decisionBody(decision)),
  remove: (id: string, decision: Decision): Promise<unknown> =>
    request("DELETE", widgetPath(id), decisionBody(decision)),

  pins: async (): Promise<Pin[]> => (await request<{ publishers: Pin[] }>("GET", "publishers")).publishers,
  forgetKey: ({ name, fingerprint }: Pin): Promise<unknown> =>
    request("DELETE", `publishers/${encodeURIComponent(name)}`, json({ fingerprint })),

  catalog: (): Promise<Catalog> => request("GET", "catalog"),
  install: (id: string, replaces: string): Promise<Widget> =>
    request("POST", `catalog/${encodeURIComponent(id)}/install?replaces=${replaces}`),

  audit(filter: URLSearchParams, before?: number): Promise<AuditPage> {
    const query = new URLSearchParams(filter);
    if (before) query.set("before", `${before}`);
    return request("GET", `audit?${query}`);
  },
};
