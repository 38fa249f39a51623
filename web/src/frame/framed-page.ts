// A sandboxed widget's page, from its request until it says hello, and again if it is replaced by another.

import { isProblem } from "../common/problem-shape.ts";
import { type Problem, rateLimit, shortened } from "../common/problems.ts";
import type { Connection } from "./connection.ts";
import { explainSilence } from "./diagnose.ts";
import { type EnclosedPage, enclose, leftItsPage, type SendPort } from "./enclosure.ts";
import type { Lease } from "./lease.ts";
import { WidgetStop } from "./stop.ts";

const HELLO_TIMEOUT_MS = 10_000;
const PING_TIMEOUT_MS = 2000;
/** After this much silence, the gate is asked for a cause. */
const FAULT_TIMEOUT_MS = 750;

const NEXT_PAGE_SILENT = "The widget reloaded or went to another page, which did not call connect() within 10 seconds.";

export interface PageOwner {
  readonly lease: Lease;
  readonly connection: Connection;
  readonly lifetime: AbortSignal;
  /** Resolves once Caddy has confirmed the session. Until then the page loads, but gets no port. */
  readonly opened: Promise<unknown>;
  problem(problem: Problem): void;
  stop(why: WidgetStop): void;
}

export class FramedPage implements EnclosedPage {
  readonly url: URL;
  readonly hasOwnOrigin: boolean;
  readonly #owner: PageOwner;
  readonly #passesRateLimit = rateLimit();
  readonly #sendPort: Promise<SendPort>;
  #loads = 0;
  /** Whether the SDK runs in the page, and so tells of its faults. */
  #hasSdk = false;
  /** The first script that threw or failed. It need not be why the page is silent. */
  #fault: string | undefined;
  /** Set while the page is expected to say hello or answer a ping, and aborted when it does. */
  #silence: AbortController | undefined;

  constructor(frame: HTMLIFrameElement, stage: Element, url: URL, owner: PageOwner) {
    this.url = url;
    this.hasOwnOrigin = owner.lease.session.own_origin === true;
    this.#owner = owner;
    this.#sendPort = Promise.all([enclose(frame, stage, this), owner.opened]).then(([send]) => send);
  }

  /** Rejects if the page cannot be given a port. */
  get reachable(): Promise<unknown> {
    return this.#sendPort;
  }

  stop(why: WidgetStop): void {
    this.#owner.stop(why);
  }

  greeted(): void {
    this.#silence?.abort();
    this.#silence = this.#fault = undefined;
  }

  wantsPort(): void {
    this.#hasSdk = true;
    void this.#offerPort();
  }

  async loaded(): Promise<void> {
    const { connection } = this.#owner;
    const isFirst = this.#loads++ === 0;
    await this.#offerPort();
    if (!connection.isGreeted) return this.#awaitHello();
    if (isFirst) return;
    this.#awaitHello();
    await connection.ping();
    this.greeted();
  }

  reports(problem: unknown): void {
    if (!isProblem(problem) || this.#owner.lifetime.aborted) return;
    const { kind, message, file, line, column, url, directive } = shortened(problem);
    if (!this.#passesRateLimit(`${message} ${file} ${line}`)) return;
    this.#owner.problem({ kind, message, file, line, column, url, directive });
    if (this.#fault || !(kind === "uncaught" || message.startsWith("<script>"))) return;
    this.#fault = `${message}${file && line ? ` (${file.split("/").at(-1) || "its page"}:${line})` : ""}`;
    if (this.#silence && !this.#owner.connection.isGreeted) this.#explainLater(this.#silence.signal);
  }

  async #offerPort(): Promise<void> {
    const { connection, lease, lifetime } = this.#owner;
    const send = await this.#sendPort.catch(() => undefined);
    if (!send || lifetime.aborted) return;
    // Whatever its own origin sends is the widget's, so there a page may reload, or follow a link to the next.
    // But that origin sends only the latest version, which must not get an earlier one's session.
    if (this.hasOwnOrigin ? !lease.isOutdated : !connection.isGreeted) send(connection.offerPort());
    else if (!connection.isGreeted) this.stop(updated());
  }

  #awaitHello(): void {
    const { connection, lease, lifetime } = this.#owner;
    if (this.#silence || lifetime.aborted) return;
    this.#silence = new AbortController();
    const { signal } = this.#silence;
    const stopAfter = (milliseconds: number, why: () => WidgetStop): void =>
      void setTimeout(() => signal.aborted || this.stop(why()), milliseconds);

    if (!connection.isGreeted) {
      stopAfter(HELLO_TIMEOUT_MS, () => noHello(this.#fault));
      this.#explainLater(signal);
    } else if (!this.hasOwnOrigin) stopAfter(PING_TIMEOUT_MS, leftItsPage);
    else if (lease.isOutdated) stopAfter(PING_TIMEOUT_MS, updated);
    else stopAfter(HELLO_TIMEOUT_MS, () => new WidgetStop("navigated", NEXT_PAGE_SILENT));
  }

  #explainLater(silence: AbortSignal): void {
    setTimeout(async () => {
      if (silence.aborted || (this.#hasSdk && !this.#fault)) return;
      const why = await explainSilence(this.url, this.#owner.lifetime);
      if (!why || silence.aborted || this.#owner.lifetime.aborted) return;
      this.#owner.problem({ kind: "failed", message: why.message });
      this.stop(why);
    }, FAULT_TIMEOUT_MS);
  }
}

function noHello(fault: string | undefined): WidgetStop {
  const cause = fault
    ? `. Its first error was: ${fault}`
    : "; its page must call connect(), and its scripts must load.";
  return new WidgetStop("timeout", `The widget did not say hello within 10 seconds${cause}`);
}

function updated(): WidgetStop {
  return new WidgetStop("unapproved", "The widget has been updated, and needs a new session.");
}
