// A trusted widget: a module that runs in the host page.

import { reasonOf } from "../common/reason.ts";
import { openClient } from "../sdk/client.ts";
import { WidgetStop } from "./stop.ts";

export async function runTrusted(
  url: URL,
  container: HTMLElement,
  offerPort: () => MessagePort | undefined,
  lifetime: AbortSignal,
): Promise<void> {
  try {
    const { default: start } = await import(url.href);
    if (typeof start !== "function") throw new Error("its default export must be a function (container, client)");
    const port = offerPort();
    if (!port) return;
    const client = await openClient(port);
    if (!lifetime.aborted) await start(container, client);
  } catch (error) {
    throw new WidgetStop("load", `The widget failed to start: ${reasonOf(error)}`, error);
  }
}
