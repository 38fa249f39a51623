// The remote's half of the handshake.

import { INITIALIZE, type Init, initializeRefusal, initializeResult, PROTOCOL } from "../protocol/messages.ts";
import { randomToken, readNonce, withoutNonce } from "../protocol/nonce.ts";
import type { InitializeRequest } from "../protocol/remote-messages.ts";
import { isObject } from "../rpc/shape.ts";
import { navigationTiming } from "./progress.ts";

const RETRY_MS = 100;
const MAX_ATTEMPTS = 300;

/** Asks the parent for a port, and calls `onConnect` at most once. */
export function requestConnection(onConnect: (port: MessagePort, init: Init) => void): void {
  const host = window.parent;
  const { hash } = location;
  const nonce = readNonce(hash) || readNonce(window.name);
  // Pages route by their fragment.
  if (readNonce(hash)) history.replaceState(history.state, "", withoutNonce(location));
  const session = randomToken();
  const request: InitializeRequest = {
    jsonrpc: "2.0",
    id: session,
    method: INITIALIZE,
    params: {
      nonce,
      session,
      protocol: { min: PROTOCOL, max: PROTOCOL },
      runtime: "caddy-widgets",
      enclosable: true,
      status: navigationTiming()?.responseStatus,
    },
  };
  let answered = false;
  let attempts = 0;

  function ask(): void {
    if (answered) return;
    if (attempts++ === MAX_ATTEMPTS) {
      console.warn("rc: no host answered. Embed this page with <remote-component>.");
      return;
    }
    host.postMessage(request, "*");
    setTimeout(ask, RETRY_MS);
  }

  function receive(event: MessageEvent<unknown>): void {
    const { data, source, ports } = event;
    // A host may put a document of its own around the page. Only the parent was told the session.
    if ((source !== host && source !== host.parent) || !isObject(data) || data.id !== session) return;
    // This listener is the page's first, so page code sees neither the answer nor the port.
    event.stopImmediatePropagation();
    if (answered) return;
    if (initializeResult(data) && data.result.nonce === nonce && ports[0]) {
      answered = true;
      // Another implementation's host wants the nonce from the frame's next page too.
      if (!data.result.init.links) window.name ||= hash;
      onConnect(ports[0], data.result.init);
    } else if (initializeRefusal(data) && data.error.data.nonce === nonce) {
      answered = true;
      console.error(`rc: the host refused to connect. ${data.error.message}`);
    }
  }

  addEventListener("message", receive, true);
  ask();
}
