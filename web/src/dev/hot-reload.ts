// Listens to the hot-reload socket of a dev server such as Vite. A save that breaks the widget stops it,
// so the widget's own page cannot learn of the save that fixes it.

import { object, string } from "../rpc/shape.ts";
import { log } from "./activity.ts";
import { frame } from "./page.ts";
import type { State } from "./state.ts";

const RESTART_MS = 1000;

const viteError = object({ err: object({ message: string }) });

let current: WebSocket | undefined;
let currentUrl: string | undefined;

export function followDevServer(address: State["socket"], restart: () => void): void {
  if (!address || (address.url === currentUrl && current?.readyState !== WebSocket.CLOSED)) return;
  current?.close();
  const socket = new WebSocket(address.url, address.protocol || []);
  current = socket;
  currentUrl = address.url;

  socket.onmessage = ({ data }) => {
    const message = parse(data);
    if (viteError(message)) log({ kind: "error", title: "dev server", message: message.err.message });
    else if (frame.status === "stopped") restart();
  };
  // Vite waits out its own restart in a SharedWorker, which an opaque page cannot have.
  socket.onopen = () => {
    socket.onclose = () => setTimeout(() => current === socket && restart(), RESTART_MS);
  };
}

function parse(data: unknown): unknown {
  try {
    return JSON.parse(String(data));
  } catch {
    return undefined;
  }
}
