// Listens to a dev server beside the widget. A save that breaks the widget has it stopped,
// and its page is then no longer there to hear of the save that mends it.

import { object, string } from "../rpc/shape.ts";
import { log } from "./activity.ts";
import { frame } from "./page.ts";
import type { State } from "./state.ts";

const RESTART_MS = 1000;

const viteError = object({ err: object({ message: string }) });

let held: WebSocket | undefined;
let heldUrl: string | undefined;

export function followDevServer(address: State["socket"], restart: () => void): void {
  if (!address || (address.url === heldUrl && held?.readyState !== WebSocket.CLOSED)) return;
  held?.close();
  const socket = new WebSocket(address.url, address.protocol || []);
  held = socket;
  heldUrl = address.url;

  socket.onmessage = ({ data }) => {
    const news = parse(data);
    if (viteError(news)) log({ kind: "error", title: "dev server", message: news.err.message });
    else if (frame.status === "stopped") restart();
  };
  // Vite waits out its own restart in a SharedWorker, which an opaque page cannot have.
  socket.onopen = () => {
    socket.onclose = () => setTimeout(() => held === socket && restart(), RESTART_MS);
  };
}

function parse(data: unknown): unknown {
  try {
    return JSON.parse(String(data));
  } catch {
    return undefined;
  }
}
