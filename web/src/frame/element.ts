// <widget-frame>: a session in; a running widget, its contributions and events out.

import { adoptEarlyProperties, isSwitchedOn } from "../common/element.ts";
import { isObject } from "../rpc/shape.ts";
import type { AnyApi, ContextOf, Events, EventsOf, HostApi, Meta, Theme } from "../sdk/api.d.ts";
import { AutoRestart } from "./auto-restart.ts";
import type { ContextPermissions, EmitArguments, HostMethods, HostSettings } from "./host-api.ts";
import { readContext, readContextPermissions, readEvent, readMethods } from "./host-api.ts";
import { hasUserActivation, type PaneOpener } from "./host-methods.ts";
import { declaredLook, type Look, NO_LOOK, type StatusItem } from "./look.ts";
import { defaultMetaOf, patchMeta } from "./meta.ts";
import { Run } from "./run.ts";
import type { Command, Manifest, Pane, Session, SessionSource } from "./session.ts";
import { WidgetStop } from "./stop.ts";
import { prefersDark, resolveTheme, type ThemeChoice, themeChoice } from "./theme.ts";
import { View } from "./view.ts";

export type Status = "idle" | "loading" | "ready" | "paused" | "stopped";

/** `Api` describes the host's own methods, events and context. */
export class WidgetFrameElement<Api extends HostApi = AnyApi> extends HTMLElement {
  static readonly observedAttributes = ["pane", "allow-trusted"];

  /** Answers `panes.open`. */
  declare openPane: PaneOpener | undefined;

  readonly #view = new View(this, {
    act: ({ id, source }) => this.runAction(id, source),
    reload: () => this.reload(),
  });
  readonly #autoRestart = new AutoRestart();
  readonly #host: HostSettings = {
    methods: readMethods({}),
    context: readContext({}),
    contextPermissions: readContextPermissions({}),
  };
  #source: SessionSource | undefined;
  #run: Run | undefined;
  #widget: Manifest | undefined;
  #look = NO_LOOK;
  #status: Status = "idle";
  #error: WidgetStop | undefined;
  #themeChoice: ThemeChoice = {};
  #meta: Meta = {};
  /** The widget and pane that the meta belongs to. Meta that the host sets while none is open goes to the next. */
  #metaOwner: string | undefined;
  #startQueued = false;

  get session(): SessionSource | undefined {
    return this.#source;
  }

  set session(source: SessionSource | null | undefined) {
    if (source === this.#source) return;
    this.#source = source ?? undefined;
    this.reload();
  }

  get status(): Status {
    return this.#status;
  }

  /** Why the status is "stopped". */
  get error(): WidgetStop | undefined {
    return this.#error;
  }

  get commands(): Command[] {
    return structuredClone(this.#widget?.contributes.commands ?? []);
  }

  get statusItems(): StatusItem[] {
    return structuredClone(this.#look.statusitems.items);
  }

  get theme(): Theme {
    return resolveTheme(this.#themeChoice);
  }

  set theme(choice: ThemeChoice | null | undefined) {
    const given = choice ?? {};
    if (!themeChoice(given)) throw new TypeError('theme must be like {mode: "dark", vars: {"--am-accent": "teal"}}.');
    this.#themeChoice = { mode: given.mode, vars: { ...given.vars } };
    this.#applyTheme();
  }

  get meta(): Meta {
    return structuredClone(this.#meta);
  }

  set meta(meta: Meta | null | undefined) {
    if (!isObject(meta ?? {})) throw new TypeError('meta must be an object, such as {city: "Lisbon"}.');
    if (!this.#widget) this.#metaOwner = undefined;
    this.#setMeta(patchMeta({}, JSON.parse(JSON.stringify(meta ?? {}))));
  }

  /** The host's own methods, by name. */
  get methods(): HostMethods<Api> {
    return this.#host.methods as HostMethods<Api>;
  }

  set methods(methods: HostMethods<Api> | null | undefined) {
    this.#host.methods = readMethods(methods ?? {});
  }

  /** JSON that the widget can read and watch. To change it, assign it again. */
  get context(): ContextOf<Api> {
    return this.#host.context as ContextOf<Api>;
  }

  set context(context: ContextOf<Api> | null | undefined) {
    this.#host.context = readContext(context ?? {});
    this.#run?.contextChanged();
  }

  /** The permission that a widget needs for each key of `context`. A key that is not here goes to every widget. */
  get contextPermissions(): ContextPermissions<Api> {
    return this.#host.contextPermissions as ContextPermissions<Api>;
  }

  set contextPermissions(permissions: ContextPermissions<Api>) {
    this.#host.contextPermissions = readContextPermissions(permissions);
    this.#run?.contextChanged();
  }

  /** Sends one of the host's own events, if the widget has connected. */
  emit<Name extends keyof EventsOf<Api> & string>(
    name: Name,
    ...[params, options]: EmitArguments<EventsOf<Api>[Name]>
  ): void {
    const event = readEvent(name, params ?? {}, options ?? {});
    this.#run?.emit(event);
  }

  /** Sends one of `commands` to the widget. Call it from the handler of a person's click. */
  runCommand(id: string, source: Events["command"]["source"] = "palette"): void {
    if (!this.commands.some((command) => command.id === id)) {
      throw new DOMException(`No running widget declares "${id}"; pass the id of one of commands.`, "NotFoundError");
    }
    if (!hasUserActivation()) {
      throw new DOMException("A command needs a user activation; run it from a click handler.", "NotAllowedError");
    }
    this.#run?.notify("command", { id, source: source === "status" ? source : "palette" });
  }

  /** Tells the widget that a header action or menu item was chosen, for hosts that draw their own. */
  runAction(id: string, source: Events["action"]["source"] = "header"): void {
    const offered = source === "menu" ? this.#look.menu.items : this.#look.actions.actions;
    if (!offered.some((item) => "id" in item && item.id === id && !("disabled" in item && item.disabled))) {
      throw new DOMException(`The widget's ${source} offers no "${id}"; pass an enabled item's id.`, "NotFoundError");
    }
    this.#run?.notify("action", { id, source });
  }

  /** Starts the widget afresh, with a new session if `session` is a function. */
  reload(): void {
    this.#end(this.#source && this.isConnected ? "loading" : "idle");
    if (this.#startQueued) return;
    this.#startQueued = true;
    // Waiting a microtask makes several changes one start, and lets listeners be added first.
    queueMicrotask(() => {
      this.#startQueued = false;
      if (this.#source && this.#status === "loading") this.#start(this.#source);
    });
  }

  /** Stops the widget. Unlike removing the element, this lets it hear `dispose`. */
  stop(): void {
    this.#stopped(new WidgetStop("closed", "The page closed it."));
  }

  connectedCallback(): void {
    adoptEarlyProperties(this, ["session", "theme", "meta", "methods", "contextPermissions", "context"]);
    prefersDark.addEventListener("change", this.#applyTheme);
    this.reload();
    this.#applyTheme();
  }

  disconnectedCallback(): void {
    prefersDark.removeEventListener("change", this.#applyTheme);
    this.#end("idle");
  }

  attributeChangedCallback(_name: string, before: string | null, after: string | null): void {
    if (before !== after && this.isConnected) this.reload();
  }

  #start(source: SessionSource, first?: Session): void {
    const allowTrusted = isSwitchedOn(this, "allow-trusted");
    this.#run = new Run(
      { source, first, pane: this.getAttribute("pane"), allowTrusted },
      {
        element: this,
        stage: this.#view.stage,
        host: this.#host,
        theme: () => this.theme,
        meta: () => this.#meta,
        setMeta: (meta) => {
          if (this.#setMeta(meta)) this.#emit("meta", { meta });
        },
        paneOpener: () => this.openPane,
        show: (change) => this.#show(change),
        toast: (toast) => {
          if (this.#emit("toast", toast, true)) this.#view.toast(toast);
        },
        opened: (widget, pane) => this.#opened(widget, pane),
        ready: () => {
          this.#autoRestart.succeeded();
          if (this.#status === "loading") this.#setStatus("ready");
          this.#emit("ready", null);
        },
        paused: (reason) => this.#paused(reason),
        outdated: () => this.#emit("outdated", null),
        problem: (problem) => this.#emit("error", problem),
        stopped: (why) => this.#stopped(why),
      },
    );
  }

  #opened(widget: Manifest, pane: Pane): void {
    const owner = `${widget.id}/${pane.name}`;
    // One widget's meta must not reach the next that this element shows.
    if (owner !== this.#metaOwner) this.#meta = { ...defaultMetaOf(pane), ...(this.#metaOwner ? {} : this.#meta) };
    this.#metaOwner = owner;
    this.#widget = widget;
    this.#show(declaredLook(widget, pane));
    this.#emit("commands", { commands: this.commands });
  }

  #paused(message: string | undefined): void {
    const wasPaused = this.#status === "paused";
    this.#setStatus(message ? "paused" : "ready");
    this.#view.showPause(message);
    if (!message) this.#emit("resumed", null);
    else if (!wasPaused) this.#emit("paused", { message });
  }

  #stopped(why: WidgetStop): void {
    const [source, last] = [this.#source, this.#run?.session];
    this.#end("stopped", why);
    // A listener of the events that this has fired may have removed the element, or started it again.
    if (source && this.#status === "stopped") {
      this.#autoRestart.schedule(why.reason, source, last, (session) => {
        this.#end("loading");
        this.#start(source, session);
      });
    }
    this.#emit("stopped", { reason: why.reason, message: why.message });
  }

  #end(status: Status, error?: WidgetStop): void {
    const wasOpen = this.#widget !== undefined;
    this.#autoRestart.cancel();
    this.#run?.close();
    this.#run = this.#widget = undefined;
    this.#error = error;
    this.#setStatus(status);
    this.#view.showStop(error?.message);
    if (!wasOpen) return;
    // The title stays, to say which widget stopped.
    this.#show({ ...NO_LOOK, title: error ? this.#look.title : NO_LOOK.title });
    this.#emit("commands", { commands: [] });
  }

  #show(change: Partial<Look>): void {
    this.#look = { ...this.#look, ...change };
    this.#view.show(change);
    for (const [name, detail] of Object.entries(change)) this.#emit(name, detail);
  }

  /** Returns whether it changed. */
  #setMeta(meta: Meta): boolean {
    if (JSON.stringify(meta) === JSON.stringify(this.#meta)) return false;
    this.#meta = meta;
    this.#run?.notify("meta", { meta });
    return true;
  }

  readonly #applyTheme = (): void => {
    const { theme } = this;
    this.#view.setTheme(theme);
    this.#run?.notify("theme", theme);
  };

  #setStatus(status: Status): void {
    this.#status = status;
    if (this.isConnected || this.dataset.status) this.dataset.status = status;
  }

  /** Returns false if a listener cancelled it. */
  #emit(name: string, detail: unknown, cancelable = false): boolean {
    return this.dispatchEvent(new CustomEvent(name, { detail: structuredClone(detail), cancelable }));
  }
}
