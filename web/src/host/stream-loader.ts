// The first document in the frame of a streamed page. It writes each piece into itself, so the browser's own
// parser reads them, and each script runs once.
//
// While the parser waits for a file, it queues what is written. Once the file has come, Firefox parses a new piece
// before that queue. So the pieces wait here instead.

import { STREAM_GREETING } from "./stream-greeting.ts";

/** A tag after which the parser may wait. */
const PAUSING_TAG = /<(link|\/script|\/style)\b[^>]*>/i;
const UNFINISHED_TAG = /<([a-z/][^<>]{0,2000})?$|$/i;
const AWAITED = [
  'script[src]:not([async],[defer],[nomodule]):is(:not([type]),[type=""],[type*=javascript i])',
  'link[rel=stylesheet i][href]:not([disabled],[href=""])',
  "style",
].join();

// The page may replace any of these.
const { open, write, close, querySelectorAll } = document;
const settled = new WeakSet<EventTarget>();
let unwritten = "";
let isWaiting = false;

function isLoading(element: Element): boolean {
  return !settled.has(element) && (element.localName !== "style" || /@import/i.test(element.textContent));
}

function writeWhatMayBe(): void {
  for (;;) {
    isWaiting &&= [...querySelectorAll.call(document, AWAITED)].some(isLoading);
    if (isWaiting) return;
    const tag = PAUSING_TAG.exec(unwritten);
    const piece = unwritten.slice(0, tag ? tag.index + tag[0].length : unwritten.search(UNFINISHED_TAG));
    unwritten = unwritten.slice(piece.length);
    if (!piece) return;
    write.call(document, piece);
    isWaiting = tag !== null;
  }
}

/** Null ends the stream. Nothing follows the last write, so it need not wait. */
function receive({ data }: MessageEvent<string | null>): void {
  if (data !== null) {
    unwritten += data;
    writeWhatMayBe();
    return;
  }
  if (unwritten) write.call(document, unwritten);
  unwritten = "";
  close.call(document);
}

function noteSettled({ target }: Event): void {
  if (target) settled.add(target);
  if (isWaiting) setTimeout(writeWhatMayBe);
}

addEventListener("load", () => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = (first) => {
    // This removes every listener of the document.
    Reflect.apply(open, document, []);
    for (const type of ["load", "error"]) document.addEventListener(type, noteSettled, true);
    port1.onmessage = receive;
    receive(first);
  };
  parent.postMessage(STREAM_GREETING, "*", [port2]);
});
