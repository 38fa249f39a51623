// Hands a document to a Safe Content Frame shim.

import { isObject } from "../rpc/shape.ts";
import type { Content } from "../sandbox/content.ts";
import type { Enclosure } from "./enclosure.ts";

/**
 * Hands `message` to the shim once the enclosed frame has loaded it, and passes on the shim's reason if it refuses.
 * The function that it returns says whether the shim is up, with the document still to come.
 */
export function deliver(
  enclosure: Enclosure,
  origin: string,
  message: Content & { salt: string },
  onRefusal: (reason: string) => void,
  lifetime: AbortSignal,
): () => boolean {
  const { frame } = enclosure;
  let shimIsUp = false;
  let loads = 0;
  const { port1, port2 } = new MessageChannel();
  // Once the document runs, it could speak in the shim's name.
  const answered = new AbortController();
  const { signal } = answered;
  const onShimMessage = (data: unknown): void => {
    if (isObject(data) && data.type === "ready") shimIsUp = true;
    if (isObject(data) && data.type === "error") onRefusal(String(data.message).slice(0, 500));
  };
  const send = (): void => {
    const salt = new TextEncoder().encode(message.salt).buffer;
    frame.contentWindow?.postMessage({ ...message, salt, unsafeDocumentWrite: false }, origin, [port2]);
  };

  lifetime.addEventListener("abort", () => answered.abort(), { signal });
  signal.addEventListener("abort", () => port1.close());
  enclosure.onMessage((event) => event.origin === origin && onShimMessage(event.data), signal);
  frame.addEventListener("load", () => loads++ === 0 && send(), { signal: lifetime });
  port1.onmessage = ({ data }) => {
    answered.abort();
    onShimMessage(data);
  };
  return () => shimIsUp && loads === 1;
}
