// <remote-component>: attributes and properties in, status and events out.

import { RemoteComponentError } from "../protocol/errors.ts";
import { MAX_PROPS } from "../protocol/messages.ts";
import { isObject } from "../rpc/shape.ts";
import { Load } from "./load.ts";
import type { Props } from "./props.ts";
import { ALLOW_SAME_ORIGIN, allowsSameOrigin, readSettings, UNSUPPORTED } from "./settings.ts";
import { Stage } from "./stage.ts";

export type Status = "idle" | "loading" | "ready" | "error";

/** The properties that mirror an attribute. */
const REFLECTED: Record<string, string> = {
  src: "src",
  sandbox: "sandbox",
  allow: "allow",
  timeout: "timeout",
  frameTitle: "frame-title",
  ...UNSUPPORTED,
};

export class RemoteComponentElement extends HTMLElement {
  // The timeout is read when a load starts; changing it restarts nothing.
  static readonly observedAttributes = [...Object.values(REFLECTED), ALLOW_SAME_ORIGIN].filter(
    (name) => name !== "timeout",
  );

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

  readonly #stage = new Stage(this);
  #load: Load | undefined;
  #props: Props = Object.freeze({});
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
    // Frozen, so that `element.props.city = ...`, which would send nothing, fails aloud.
    this.#props = Object.freeze({ ...given });
    this.#queueUpdate();
  }

  get dangerouslyAllowSameOrigin(): boolean {
    return allowsSameOrigin(this);
  }

  set dangerouslyAllowSameOrigin(allowed: boolean) {
    if (allowed === true) this.setAttribute(ALLOW_SAME_ORIGIN, "");
    else this.removeAttribute(ALLOW_SAME_ORIGIN);
  }

  /** Loads the remote again in a new frame. */
  reload(): void {
    if (!this.isConnected) return;
    this.#stop(this.src ? "loading" : "idle");
    this.#loadWanted = true;
    this.#queueUpdate();
  }

  connectedCallback(): void {
    this.reload();
    this.#adoptEarlyProperties();
  }

  disconnectedCallback(): void {
    this.#loadWanted = false;
    this.#stop("idle");
  }

  attributeChangedCallback(name: string, before: string | null, after: string | null): void {
    if (name === "frame-title") this.#updateTitle();
    else if (before !== after) this.reload();
  }

  /** A property that was set before this class was defined hides its accessor. */
  #adoptEarlyProperties(): void {
    for (const name of [...Object.keys(REFLECTED), "dangerouslyAllowSameOrigin", "props"]) {
      if (!Object.hasOwn(this, name)) continue;
      const value: unknown = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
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
    try {
      const settings = readSettings(this);
      if (!settings) {
        this.#setStatus("idle");
        return;
      }
      this.#load = new Load(settings, this.#stage, {
        loading: () => this.#setStatus("loading"),
        ready: () => {
          this.#setStatus("ready");
          this.dispatchEvent(new Event("ready"));
        },
        error: (error) => this.#report(error),
        failed: (error) => this.#fail(error),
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
    this.#report(error);
  }

  /** The event does not bubble: on window it would pass for an uncaught error of the host. */
  #report(error: RemoteComponentError): void {
    this.dispatchEvent(new CustomEvent("error", { detail: error }));
  }

  #setStatus(status: Status): void {
    this.#status = status;
    if (this.dataset.rcStatus !== status) this.dataset.rcStatus = status;
  }

  #updateTitle(): void {
    this.#stage.setTitle(this.frameTitle || "Remote component");
  }
}
