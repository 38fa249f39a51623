// What one running widget gets of the host's own API, by the grants that Caddy has confirmed.

import { failure } from "../sdk/wire.ts";
import { requirePermission } from "./grants.ts";
import { copyAsJson, type HostCall, type HostEvent, type HostSettings } from "./host-api.ts";
import type { Lease } from "./lease.ts";
import type { Method } from "./method.ts";
import type { Manifest, Pane } from "./session.ts";

const MAX_WAITING_EVENTS = 10_000;

/** Nothing passes while the session is in doubt, since the widget may have been revoked. */
export class HostLink {
  readonly #host: HostSettings;
  readonly #widget: Manifest;
  readonly #pane: Pane;
  readonly #lease: Lease;
  readonly #notify: (event: string, params: object) => void;
  readonly #events: HostEvent[] = [];
  /** The context as the widget has it, once it has said hello. */
  #told: Record<string, unknown> | undefined;
  #isContextNew = false;
  #isSending = false;

  constructor(
    host: HostSettings,
    widget: Manifest,
    pane: Pane,
    lease: Lease,
    notify: (event: string, params: object) => void,
  ) {
    this.#host = host;
    this.#widget = widget;
    this.#pane = pane;
    this.#lease = lease;
    this.#notify = notify;
  }

  /** Returns the context for the answer to hello. Saying hello again tells nothing new. */
  greet(): Record<string, unknown> {
    this.#told ??= this.#grantedContext();
    return this.#told;
  }

  findMethod(name: string): Method | undefined {
    if (!Object.hasOwn(this.#host.methods, name)) return undefined;
    return async (params, signal) => {
      await this.#lease.confirmed();
      if (signal.aborted) throw failure("cancelled", "The call was aborted.");
      const method = this.#host.methods[name];
      if (!method?.run) throw failure("method_not_found", `The host no longer has ${name}.`);
      if (method.permission !== undefined) requirePermission(this.#widget, method.permission);
      const { id, version } = this.#widget;
      const call: HostCall = { widget: { id, version, pane: this.#pane.name }, signal, fail: failure };
      return copyAsJson(await method.run(params, call));
    };
  }

  emit(event: HostEvent): void {
    if (!this.#told || !this.#isGranted(event.permission)) return;
    if (this.#events.push(event) > MAX_WAITING_EVENTS) this.#events.shift();
    this.#sendSoon();
  }

  contextChanged(): void {
    this.#isContextNew = true;
    this.#sendSoon();
  }

  /** Sends in a microtask at the soonest, so the host may set the context and its permissions in either order. */
  #sendSoon(): void {
    if (!this.#told || this.#isSending) return;
    this.#isSending = true;
    this.#lease.confirmed().then(
      () => this.#send(),
      () => {}, // the widget has been stopped
    );
  }

  #send(): void {
    this.#isSending = false;
    if (this.#isContextNew) this.#sendContext();
    for (const { name, params } of this.#events.splice(0)) this.#notify(name, params);
  }

  #sendContext(): void {
    this.#isContextNew = false;
    const context = this.#grantedContext();
    // Otherwise a widget could tell when a part that it may not see has changed.
    if (JSON.stringify(context) !== JSON.stringify(this.#told)) this.#notify("context", { context });
    this.#told = context;
  }

  #grantedContext(): Record<string, unknown> {
    const needs = new Map(Object.entries(this.#host.contextPermissions));
    return Object.fromEntries(Object.entries(this.#host.context).filter(([key]) => this.#isGranted(needs.get(key))));
  }

  #isGranted(permission: string | undefined): boolean {
    return permission === undefined || this.#widget.permissions.includes(permission);
  }
}
