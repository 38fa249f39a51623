// The overlays that one remote has open, and its messages about them.

import * as messages from "../protocol/messages.ts";
import * as params from "../protocol/overlay-messages.ts";
import { type Handler, handler } from "../rpc/channel.ts";
import type { Confinement } from "./confinement.ts";
import { Overlay, type Owner } from "./overlay.ts";
import { refusal } from "./overlay-settings.ts";

const MAX_OVERLAYS = 8;

export class OverlayStack {
  readonly #owner: Owner;
  readonly #own = new Map<string, Overlay>();
  readonly #ofElement: Set<unknown>;
  #confinement: Promise<Confinement> | undefined;

  // All three wait for the same promise, so they keep their order.
  readonly requests: Record<string, Handler> = {
    [messages.OPEN_OVERLAY]: handler(params.openParams, async (request, signal) => {
      this.#confinement ??= this.#owner.confinement();
      const confinement = await this.#confinement;
      if (!signal.aborted) this.#open(request, confinement);
    }),
    [messages.UPDATE_OVERLAY]: handler(params.updateParams, async (change) => {
      await this.#confinement;
      this.#own.get(change.id)?.update(change);
    }),
    [messages.CLOSE_OVERLAY]: handler(params.closeParams, async ({ id }) => {
      await this.#confinement;
      this.#own.get(id)?.close();
    }),
  };

  readonly notifications: Record<string, Handler> = {
    [messages.ANCHOR_CHANGED]: handler(params.anchorParams, ({ id, anchor }) => this.#own.get(id)?.update({ anchor })),
    [messages.POINTER_DOWN]: handler(params.pointerParams, ({ insideAnchorOf }) => {
      for (const [id, overlay] of this.#own) if (!insideAnchorOf.includes(id)) overlay.clickedInOwner();
    }),
  };

  constructor(owner: Owner) {
    this.#owner = owner;
    this.#ofElement = owner.holder.overlay?.open ?? new Set();
  }

  /** Dismisses the topmost overlay, and says whether there was one. */
  escape(): boolean {
    const topmost = [...this.#own.values()].at(-1);
    topmost?.dismiss("escape");
    return topmost !== undefined;
  }

  closeAll(): void {
    for (const overlay of this.#own.values()) overlay.close();
  }

  #open(request: params.OpenParams, confinement: Confinement): void {
    const { id, kind, anchor } = request;
    if (this.#own.has(id)) throw refusal(`The overlay ${id} is already open; use a new id.`);
    if (kind === "popover" && !anchor) throw refusal("A popover needs an anchor.");
    if (this.#ofElement.size >= MAX_OVERLAYS) throw refusal(`${MAX_OVERLAYS} overlays are open; close one.`);
    const overlay = new Overlay(request, this.#owner, confinement, this.#ofElement, () => {
      this.#own.delete(id);
      this.#ofElement.delete(overlay);
    });
    this.#own.set(id, overlay);
    this.#ofElement.add(overlay);
  }
}
