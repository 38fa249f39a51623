// The events of window.rc. Each says what the state is now, so a listener that comes late hears the last one.

export class StateEvents extends EventTarget {
  readonly #announced = new Set<string>();
  /** Has the listeners that are still to hear an event that came before them. */
  readonly #late = new EventTarget();
  #isAnnouncing = false;

  announce(type: string): void {
    this.#announced.add(type);
    this.#dispatch(this, type);
  }

  override addEventListener(
    type: string,
    listener: EventListenerOrEventListenerObject | null,
    options?: boolean | AddEventListenerOptions,
  ): void {
    const once = (options as AddEventListenerOptions | undefined)?.once;
    // One that is added in answer to an event waits for the next.
    const isLate = this.#announced.has(type) && !(once && this.#isAnnouncing);
    if (!isLate || !once) super.addEventListener(type, listener, options);
    // A listener that adds itself again would otherwise be called for ever.
    if (!isLate || window.event?.currentTarget === this.#late) return;
    this.#late.addEventListener(type, listener, { ...(options as object), once: true });
    queueMicrotask(() => this.#dispatch(this.#late, type));
  }

  override removeEventListener(...args: Parameters<EventTarget["removeEventListener"]>): void {
    super.removeEventListener(...args);
    this.#late.removeEventListener(...args);
  }

  #dispatch(listeners: EventTarget, type: string): void {
    this.#isAnnouncing = true;
    setTimeout(() => {
      this.#isAnnouncing = false;
    });
    listeners.dispatchEvent(Object.defineProperty(new Event(type), "target", { value: this }));
  }
}
