import type { AuditPage, Catalog, Diff, Pin, Session, Version, Widget } from "./types.ts";

class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

/** Whether a request was about something that has changed or gone since it was shown. */
export const isOutdated = (error: unknown): boolean => hasStatus(error, 409) || hasStatus(error, 404);

/** Hears that the session has ended (401) or is another approver's (412), and whether that stopped an action. */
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
  // The console tells its page 403 for 401, at which a browser would forget its password for a basic_auth.
  const status = response.headers.get("WWW-Authenticate") === "Bearer" ? 401 : response.status;
  const error = new ApiError(status, body?.error ?? `the server's answer (HTTP ${status}) is unreadable`);
  if (approver === shown && (status === 401 || status === 412)) approver?.onLost(error, method !== "GET");
  throw error;
}

const request = <T>(method: string, path: string, init?: RequestInit): Promise<T> =>
  send(method, `api/${path}`, init, shown);

const widgetPath = (id: string): string => `widgets/${encodeURIComponent(id)}`;

export const api = {
  session: (): Promise<Session> => send("GET", "api/session"),
  signOut: (): Promise<unknown> => request("DELETE", "session"),

  widgets: async (): Promise<Widget[]> => (await request<{ widgets: Widget[] }>("GET", "widgets")).widgets,
  widget: (id: string): Promise<Widget> => request("GET", widgetPath(id)),
  upload: (zip: Blob): Promise<Widget> =>
    request("POST", "widgets", { body: zip, headers: { "Content-Type": "application/zip" } }),
  diff: (id: string, file?: string): Promise<Diff> =>
    request("GET", `${widgetPath(id)}/diff${file ? `?${new URLSearchParams({ file })}` : ""}`),

  /** The server refuses unless `seen` is the version that is there now. */
  decide: (id: string, decision: "approve" | "decline", seen: Version, stopOpenCopies: boolean): Promise<Widget> =>
    request("POST", `${widgetPath(id)}/${decision}`, {
      body: JSON.stringify({
        hash: seen.hash,
        fingerprint: seen.signature.fingerprint,
        signature_state: seen.signature.state,
        stop_open_copies: stopOpenCopies,
      }),
      headers: { "Content-Type": "application/json" },
    }),
  change: (id: string, action: "revoke" | "disable" | "enable"): Promise<Widget> =>
    request("POST", `${widgetPath(id)}/${action}`),
  remove: (id: string): Promise<unknown> => request("DELETE", widgetPath(id)),

  pins: async (): Promise<Pin[]> => (await request<{ publishers: Pin[] }>("GET", "publishers")).publishers,
  forgetKey: (publisher: string): Promise<unknown> => request("DELETE", `publishers/${encodeURIComponent(publisher)}`),

  catalog: (): Promise<Catalog> => request("GET", "catalog"),
  install: (id: string): Promise<Widget> => request("POST", `catalog/${encodeURIComponent(id)}/install`),

  audit: (before?: number): Promise<AuditPage> => request("GET", before ? `audit?before=${before}` : "audit"),
};
