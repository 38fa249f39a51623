// What `caddy widgets dev` tells its page. internal/devserver documents the fields.

import type { Manifest } from "../frame/session.ts";

export interface State {
  page: string;
  revision: number;
  source: string;
  isDevServer: boolean;
  ownOrigins: boolean;
  allowTrusted: boolean;
  hostScript: string;
  socket: { url: string; protocol: string } | null;
  widget: Manifest | null;
  permissions: string[] | null;
  problem: string;
  note: string;
}

export function followState(changed: (state: State) => void, lost: () => void): void {
  let events: EventSource | undefined;
  // Tabs from earlier runs would otherwise use up the browser's six connections to this server.
  const listenIfVisible = (): void => {
    events?.close();
    if (document.hidden) return;
    events = new EventSource("state");
    events.onmessage = ({ data }) => changed(JSON.parse(data));
    events.onerror = () => {
      // Firefox gives up on a server that refuses the connection.
      events?.close();
      lost();
      setTimeout(listenIfVisible, 500);
    };
  };
  document.addEventListener("visibilitychange", listenIfVisible);
  listenIfVisible();
}

export async function post(path: string): Promise<Response> {
  const response = await fetch(path, { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
