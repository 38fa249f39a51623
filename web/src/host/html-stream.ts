// An `html` that is still arriving. Its frame starts with stream-loader.ts, which is sent each piece.

import { reasonOf } from "../common/reason.ts";
import { MAX_HTML_LENGTH } from "../protocol/messages.ts";
import type { Enclosure } from "./enclosure.ts";
import { STREAM_GREETING } from "./stream-greeting.ts";

const streams = new WeakMap<ReadableStream, HtmlStream>();

/** A stream can be read only once, so this keeps its text for each frame that comes to show it. */
export class HtmlStream {
  /** Resolves at the stream's end, and rejects with words that follow the remote's name. */
  readonly ended: Promise<void>;
  readonly #reader: ReadableStreamDefaultReader<unknown>;
  readonly #followers = new Set<(piece: string) => void>();
  #text = "";

  static of(stream: ReadableStream): HtmlStream {
    const known = streams.get(stream) ?? new HtmlStream(stream);
    streams.set(stream, known);
    return known;
  }

  private constructor(stream: ReadableStream) {
    this.#reader = stream.getReader();
    this.ended = this.#read().catch((error: unknown) => {
      this.#reader.cancel().catch(() => {});
      throw new Error(`broke off: ${reasonOf(error)}`);
    });
    this.ended.catch(() => {}); // no frame may be following it
  }

  /** Tells the source that nobody wants the rest. */
  cancel(): void {
    if (this.#followers.size === 0) this.#reader.cancel().catch(() => {});
  }

  /** Answers the loader in `enclosure`, also if it starts again, with `prologue` and then the stream. */
  feed(enclosure: Enclosure, prologue: string, signal: AbortSignal): void {
    let port: MessagePort | undefined;
    const send = (piece: string | null): void => port?.postMessage(piece);
    const onMessage = ({ data, ports }: MessageEvent): void => {
      if (data !== STREAM_GREETING) return;
      [port] = ports;
      send(prologue + this.#text);
      this.ended.then(
        () => ports[0]?.postMessage(null),
        () => {},
      );
    };
    enclosure.onMessage(onMessage, signal);
    this.#followers.add(send);
    signal.addEventListener("abort", () => this.#followers.delete(send));
  }

  async #read(): Promise<void> {
    const decoder = new TextDecoder();
    for (;;) {
      const { done, value } = await this.#reader.read();
      if (done) return;
      if (typeof value !== "string" && !ArrayBuffer.isView(value))
        throw new Error("its pieces must be text or UTF-8 bytes.");
      const piece = typeof value === "string" ? value : decoder.decode(value, { stream: true });
      if (this.#text.length + piece.length > MAX_HTML_LENGTH) {
        throw new Error(`it is over ${MAX_HTML_LENGTH} characters long; serve it and set src.`);
      }
      this.#text += piece;
      for (const follower of this.#followers) follower(piece);
    }
  }
}
