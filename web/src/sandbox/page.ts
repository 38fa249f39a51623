// What the pages of a sandbox origin have in common.

/** Returns what the server wrote into the page. */
export function readSettings<T>(): T {
  return JSON.parse(document.getElementById("settings")?.textContent ?? "") as T;
}

export const isFramed = (): boolean => window.parent !== window;

export const TOP_LEVEL = "This page only works in a frame: it shows a document that the page around it sends.";

/** Tells the person at the screen, and the developer at the console. */
export function showRefusal(reason: string): void {
  console.error(`Sandbox: ${reason}`);
  const note = document.createElement("p");
  note.style.cssText = "font:14px/1.5 system-ui;margin:16px;overflow-wrap:anywhere";
  note.textContent = reason;
  document.body.replaceChildren(note);
}

// A reason holds nothing secret, and a parent that is refused needs it most: so these go to any origin.

export function tellShimHost(message: string): void {
  if (isFramed()) window.parent.postMessage({ type: "error", message }, "*");
}

/** MCP Apps has no message for a proxy's errors, but hosts already listen for log entries. */
export function tellAppsHost(level: "warning" | "error", data: string): void {
  const params = { level, logger: "sandbox-proxy", data };
  if (isFramed()) window.parent.postMessage({ jsonrpc: "2.0", method: "notifications/message", params }, "*");
}
