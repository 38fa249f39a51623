// One overlay: a remote of its own, in a panel that the host draws.

import { call } from "../protocol/calls.ts";
import { decode } from "../protocol/decode.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import { type DismissReason, type Encoded, OVERLAY_DISMISSED, type Path } from "../protocol/messages.ts";
import type { OpenParams, UpdateParams } from "../protocol/overlay-messages.ts";
import type { Channel } from "../rpc/channel.ts";
import { isObject } from "../rpc/shape.ts";
import type { Confinement } from "./confinement.ts";
import type { Holder, Remote, StartRemote } from "./holder.ts";
import { watchForDismissal } from "./light-dismiss.ts";
import { overlaySettings, publisherOf, refusal } from "./overlay-settings.ts";
import { Panel } from "./panel.ts";
import type { Props } from "./props.ts";
import type { Settings } from "./settings.ts";

/** The remote that asked for an overlay. */
export interface Owner {
  settings: Settings;
  holder: Holder;
  confinement(): Promise<Confinement>;
  channel(): Channel;
  restoreFocus(): void;
  startRemote: StartRemote;
}

export class Overlay {
  readonly #id: string;
  readonly #owner: Owner;
  readonly #panel: Panel;
  readonly #load: Remote;
  readonly #lifetime = new AbortController();
  readonly #ownerHadFocus: boolean;

  /** Throws an `overlay` error, before anything is drawn, if the request is refused. */
  constructor(request: OpenParams, owner: Owner, confinement: Confinement, open: Set<unknown>, onClose: () => void) {
    const { id, kind, content, keepFocus } = request;
    const { holder } = owner;
    this.#id = id;
    this.#owner = owner;
    this.#ownerHadFocus = holder.stage.hasFocus;
    const settings = overlaySettings(owner.settings, confinement, content);
    const props = this.#decode(content.props);
    const publisher = publisherOf(settings, owner.settings, holder.overlay?.publisher);

    const { signal } = this.#lifetime;
    const panel = new Panel(kind, publisher, holder.stage, request, signal, () => this.dismiss("outside"));
    this.#panel = panel;
    signal.addEventListener("abort", onClose);
    watchForDismissal(panel, holder.stage, (reason, focusMoved) => this.dismiss(reason, focusMoved), signal);

    this.#load = owner.startRemote(settings, {
      stage: panel.stage,
      overlay: { kind, publisher, open },
      loading: () => {},
      ready: () => {
        panel.reveal();
        if (kind === "dialog" ? panel.hasFocus : holder.stage.hasFocus && keepFocus !== true) this.#load.focus("first");
      },
      error: holder.error,
      exit: holder.exit,
      failed: (error) => {
        this.dismiss("error");
        holder.error(new RemoteComponentError("overlay", `An overlay failed: ${error.message}`));
      },
      focusExit: () => (kind === "dialog" ? panel.closeButton.focus() : owner.restoreFocus()),
      escape: () => this.dismiss("escape"),
      themed: (theme) => panel.paint(theme),
    });
    this.#load.setProps(props);
  }

  update({ props, ...appearance }: Omit<UpdateParams, "id">): void {
    if (props) this.#load.setProps(this.#decode(props));
    this.#panel.update(appearance);
  }

  clickedInOwner(): void {
    if (this.#panel.kind === "popover") this.dismiss("outside", true);
  }

  dismiss(reason: DismissReason, focusMoved = false): void {
    if (this.#lifetime.signal.aborted) return;
    this.close(focusMoved);
    this.#owner.channel().notify(OVERLAY_DISMISSED, { id: this.#id, reason });
  }

  /** `focusMoved` says that the user has put the focus somewhere, where it must stay. */
  close(focusMoved = false): void {
    const heldFocus = this.#panel.hasFocus || document.activeElement === document.body;
    this.#lifetime.abort();
    this.#load.close();
    if (this.#ownerHadFocus && heldFocus && !focusMoved) this.#owner.restoreFocus();
  }

  /** The content's calls are relayed to the owner. */
  #decode(wire: Encoded): Props {
    const scope = `overlay:${this.#id}`;
    const proxy =
      (path: Path) =>
      (...args: unknown[]): Promise<unknown> =>
        call(this.#owner.channel(), { scope, path }, args);
    try {
      const props = decode(wire, { proxy });
      if (isObject(props)) return props;
    } catch {
      // It is refused below, like any other value.
    }
    throw refusal("An overlay's props must be an object.");
  }
}
