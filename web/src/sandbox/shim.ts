// The Safe Content Frame shim: takes one document from its parent, and becomes it.

import { reasonOf } from "../common/reason.ts";
import { anything, object, type Shape } from "../rpc/shape.ts";
import { type Content, essence, textOf } from "./content.ts";
import { isFramed, readSettings, showRefusal, TOP_LEVEL, tellShimHost } from "./page.ts";
import { shimHash } from "./shim-hash.ts";
import { mediaType, verifyContent } from "./signed.ts";

const bytesUpTo =
  (limit: number): Shape<ArrayBuffer> =>
  (value): value is ArrayBuffer =>
    value instanceof ArrayBuffer && value.byteLength <= limit;

const request = object({
  body: bytesUpTo(64 << 20),
  mimeType: mediaType,
  salt: bytesUpTo(4 << 10),
  unsafeDocumentWrite: anything,
});

// The server has checked the product, and that this origin is listed.
const { domain } = readSettings<{ domain: string }>();
const product = location.pathname.split("/")[1] ?? "";
const parentOrigin = new URLSearchParams(location.search).get("origin") ?? "";

async function checkHostname(salt: ArrayBuffer): Promise<void> {
  const [, hash, rest] = /^([0-9a-z]{50})-h\d+\.(.+)$/.exec(location.hostname) ?? [];
  if (rest !== domain || hash !== (await shimHash(product, salt, parentOrigin))) {
    throw new Error(`The hostname is not the hash of this product, salt and parent origin under ${domain}.`);
  }
}

/** Returns the step that replaces this page, which cannot fail. */
function prepare({ body, mimeType }: Content, inPlace: boolean): () => void {
  if (!inPlace || essence(mimeType) !== "text/html") {
    const url = URL.createObjectURL(new Blob([body], { type: mimeType }));
    return () => location.replace(url + location.hash);
  }
  const html = textOf({ body, mimeType });
  return () => {
    document.open();
    document.write(html);
    document.close();
  };
}

async function accept({ data, origin, ports }: MessageEvent<unknown>): Promise<() => void> {
  if (origin !== parentOrigin) throw new Error(`The parent is ${origin}, but the address names ${parentOrigin}.`);
  if (!request(data) || !ports[0]) {
    throw new Error("Send a port, and {body, mimeType, salt}: ArrayBuffers of up to 64 MiB and 4 KiB, and a type.");
  }
  await checkHostname(data.salt);
  return prepare(await verifyContent(data.salt, data), data.unsafeDocumentWrite === true);
}

function refuse(message: string, port?: MessagePort): void {
  showRefusal(message);
  if (port) port.postMessage({ type: "error", message });
  else tellShimHost(message);
}

function receive(event: MessageEvent<unknown>): void {
  // A host may put a document of its own around the shim.
  const isAroundParent = event.source === window.parent.parent && event.origin === parentOrigin;
  if (event.source !== window.parent && !isAroundParent) return;
  removeEventListener("message", receive);
  const [port] = event.ports;
  accept(event).then(
    (show) => {
      port?.postMessage({ type: "msg" });
      show();
    },
    (error: unknown) => refuse(reasonOf(error), port),
  );
}

if (!isFramed()) {
  refuse(TOP_LEVEL);
} else if (!isSecureContext) {
  refuse("The shim needs a secure context. Serve it and the host over https, or on localhost.");
} else {
  addEventListener("message", receive);
  window.parent.postMessage({ type: "ready" }, "*");
}
