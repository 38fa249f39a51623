// <remote-component>: attributes and properties in, status and events out.

import { adoptEarlyProperties, isSwitchedOn } from "../common/element.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import { MAX_PROPS } from "../protocol/messages.ts";
import { isObject } from "../rpc/shape.ts";
import { type DownloadDetail, type Exit, type LinkDetail, takeExit } from "./exits.ts";
import { HtmlStream } from "./html-stream.ts";
import { Load } from "./load.ts";
import { type Defaults, type Options, type ScfOptions, setDefaults, withDefaults } from "./options.ts";
import type { Props } from "./props.ts";
import { readSettings } from "./settings.ts";
import { Stage } from "./stage.ts";
import { focusNeighbour } from "./tab-order.ts";

export type Status = "idle" | "loading" | "ready" | "error";

export interface RemoteComponentEventMap extends Omit<HTMLElementEventMap, "error"> {
  ready: Event;
  error: CustomEvent<RemoteComponentError>;
  /** The page wants to open an address. Unless this is cancelled, the element asks the person. */
  link: CustomEvent<LinkDetail>;
  /** The page wants to save a file. Unless this is cancelled, the element asks the person. */
  download: CustomEvent<DownloadDetail>;
}

export type Html = NonNullable<Options["html"]>;

const ALLOW_SAME_ORIGIN = "dangerously-allow-same-origin";

/** The properties that mirror an attribute. A list is written with commas. */
const REFLECTED: Record<string, string> = {
  src: "src",
  sandbox: "sandbox",
  allow: "allow",
  timeout: "timeout",
  frameTitle: "frame-title",
  network: "network",
  resources: "resources",
  isolation: "isolation",
  instanceId: "instance-id",
  publisherKey: "publisher-key",
  overlayOrigins: "overlay-origins",
  loading: "loading",
};

const connected = new Set<RemoteComponentElement>();

// A server that renders a host imports this module too.
const ElementBase = globalThis.HTMLElement ?? Object;

export class RemoteComponentElement extends ElementBase {
  static readonly observedAttributes = [...Object.values(REFLECTED), ALLOW_SAME_ORIGIN];

  /** Sets defaults for all elements, and loads those again whose settings change by it. */
  static configure(defaults: Defaults): void {
    setDefaults(defaults);
    for (const element of connected) element.#reloadIfChanged();
  }

  static {
    for (const [property, attribute] of Object.entries(REFLECTED)) {
      Object.defineProperty(RemoteComponentElement.prototype, property, {
        get(this: Element): string | null {
          return this.getAttribute(attribute);
        },
        set(this: Element, value: unknown): void {
          if (value === null || value === undefined) this.removeAttribute(attribute);
          else this.setAttribute(attribute, String(value));
        },
      });
    }
  }

  declare src: string | null;
  declare sandbox: string | null;
  declare allow: string | null;
  declare timeout: string | number | null;
  declare frameTitle: string | null;
  declare network: string | readonly string[] | null;
  declare resources: string | readonly string[] | null;
  declare isolation: "scf" | "none" | null;
  declare instanceId: string | null;
  declare publisherKey: string | null;
  declare overlayOrigins: string | readonly string[] | null;
  declare loading: "eager" | "lazy" | null;

  declare addEventListener: (<Type extends keyof RemoteComponentEventMap>(
    type: Type,
    listener: (event: RemoteComponentEventMap[Type]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ) => void) &
    HTMLElement["addEventListener"];

  readonly #stage = new Stage(this);
  #load: Load | undefined;
  #props: Props = Object.freeze({});
  #html: Html | null = null;
  #scf: Readonly<ScfOptions> | null = null;
  /** The settings of the current load. */
  #loaded: Options = {};
  #status: Status = "idle";
  #error: RemoteComponentError | undefined;
  #updateQueued = false;
  #loadWanted = false;

  get status(): Status {
    return this.#status;
  }

  /** Why the status is "error". */
  get error(): RemoteComponentError | undefined {
    return this.#error;
  }

  get props(): Props {
    return this.#props;
  }

  set props(props: Props | null | undefined) {
    const given = props ?? {};
    if (!isObject(given) || Object.keys(given).length > MAX_PROPS) {
      throw new TypeError(`props must be an object with at most ${MAX_PROPS} keys, such as {city: "Lisbon"}.`);
    }
    // Frozen, so that `element.props.city = ...`, which would send nothing, throws.
    this.#props = Object.freeze({ ...given });
    this.#queueUpdate();
  }

  /** A document to show in place of `src`. A stream is shown as it arrives, and cancelled when it is replaced. */
  get html(): Html | null {
    return this.#html;
  }

  set html(html: Html | null | undefined) {
    const earlier = this.#html;
    if (html instanceof ReadableStream) HtmlStream.of(html); // which throws if something else is reading it
    this.#html = html instanceof ReadableStream ? html : html === null || html === undefined ? null : String(html);
    this.#reloadIfChanged();
    if (earlier instanceof ReadableStream && earlier !== html) HtmlStream.of(earlier).cancel();
  }

  get scf(): Readonly<ScfOptions> | null {
    return this.#scf;
  }

  set scf(scf: ScfOptions | null | undefined) {
    if (scf && !isObject(scf)) throw new TypeError('scf must be an object, such as {salt: "instance"}.');
    this.#scf = scf ? Object.freeze({ ...scf }) : null;
    this.#reloadIfChanged();
  }

  get dangerouslyAllowSameOrigin(): boolean {
    return isSwitchedOn(this, ALLOW_SAME_ORIGIN);
  }

  set dangerouslyAllowSameOrigin(allowed: boolean) {
    if (allowed === true) this.setAttribute(ALLOW_SAME_ORIGIN, "");
    else this.removeAttribute(ALLOW_SAME_ORIGIN);
  }

  /** Loads the remote again in a new frame. */
  reload(): void {
    if (!this.isConnected) return;
    const options = this.#options();
    // A page is not left to run under settings that have been changed, perhaps to confine it.
    const keepsView = hasContent(options) && securitySettings(options) === securitySettings(this.#loaded);
    this.#loaded = options;
    this.#stop(hasContent(options) && options.loading !== "lazy" ? "loading" : "idle");
    if (!keepsView) this.#stage.clear();
    this.#loadWanted = true;
    this.#queueUpdate();
  }

  /** Moves the focus to the remote's first tab stop, or on to the host's next if it has none. */
  override focus(): void {
    this.#load?.focus("first");
  }

  connectedCallback(): void {
    connected.add(this);
    this.reload();
    adoptEarlyProperties(this, [...Object.keys(REFLECTED), "dangerouslyAllowSameOrigin", "html", "scf", "props"]);
  }

  disconnectedCallback(): void {
    connected.delete(this);
    this.#loadWanted = false;
    this.#stop("idle");
    this.#stage.clear();
  }

  /** With this, `moveBefore()` keeps the frame and all that is in it. */
  connectedMoveCallback(): void {
    this.#load?.moved();
  }

  attributeChangedCallback(name: string): void {
    if (name === "frame-title") this.#updateTitle();
    else this.#reloadIfChanged();
  }

  #options(): Options {
    const { html, scf, dangerouslyAllowSameOrigin } = this;
    const attributes = Object.entries(REFLECTED).map(([property, name]) => [property, this.getAttribute(name)]);
    return withDefaults({ ...Object.fromEntries(attributes), html, scf, dangerouslyAllowSameOrigin });
  }

  #reloadIfChanged(): void {
    if (!this.isConnected) return;
    const [now, before] = [this.#options(), this.#loaded];
    const isSame =
      now.src === before.src && now.html === before.html && securitySettings(now) === securitySettings(before);
    if (this.#status === "idle" || !isSame) this.reload();
  }

  /** Waiting a microtask makes several changes one load or one message, and lets listeners be added first. */
  #queueUpdate(): void {
    if (this.#updateQueued) return;
    this.#updateQueued = true;
    queueMicrotask(() => {
      this.#updateQueued = false;
      if (this.#loadWanted) this.#start();
      this.#load?.setProps(this.#props);
    });
  }

  #start(): void {
    this.#loadWanted = false;
    const options = this.#options();
    if (!hasContent(options)) return;
    const stage = this.#stage;
    try {
      this.#load = new Load(readSettings(options, this.baseURI), {
        stage,
        focusExit: (direction) => stage.frame && focusNeighbour(stage.frame, direction),
        loading: () => this.#setStatus("loading"),
        ready: () => {
          this.#setStatus("ready");
          this.dispatchEvent(new Event("ready"));
        },
        error: (error) => this.#report(error),
        failed: (error) => this.#fail(error),
        exit: (exit) => this.#offer(exit),
      });
      this.#updateTitle();
    } catch (error) {
      if (!(error instanceof RemoteComponentError)) throw error;
      this.#fail(error);
    }
  }

  #stop(status: Status, error?: RemoteComponentError): void {
    const load = this.#load;
    this.#load = undefined;
    this.#error = error;
    this.#setStatus(status);
    load?.close();
  }

  #fail(error: RemoteComponentError): void {
    this.#stop("error", error);
    this.#stage.clear();
    if (this.#report(error)) console.error(`<remote-component>: ${error.message}`);
  }

  #offer(exit: Exit): void {
    if (this.dispatchEvent(new CustomEvent(exit.type, { detail: exit.detail, cancelable: true })))
      takeExit(exit, this.#stage);
  }

  /** The event does not bubble: on window it would pass for an uncaught error of the host. */
  #report(error: RemoteComponentError): boolean {
    return this.dispatchEvent(new CustomEvent("error", { detail: error, cancelable: true }));
  }

  #setStatus(status: Status): void {
    this.#status = status;
    if (this.dataset.rcStatus !== status) this.dataset.rcStatus = status;
  }

  #updateTitle(): void {
    this.#stage.setTitle(this.frameTitle || "Remote component");
  }
}

function hasContent({ src, html }: Options): boolean {
  return html !== undefined || Boolean(src?.trim());
}

/** The settings that decide what a running page may do, as text. */
function securitySettings(options: Options): string {
  const names = Object.keys(options).filter(
    (name) => !["src", "html", "timeout", "loading", "frameTitle"].includes(name),
  );
  return JSON.stringify(options, [...names.sort(), "base", "salt"]);
}
