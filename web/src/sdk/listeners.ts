type Listener = (params: never) => void;

const MAX_EARLY_COMMANDS = 20;

/** A widget's event listeners. */
export class Listeners {
  readonly #byEvent = new Map<string, Set<Listener>>();
  // A command is often what opened the widget, so it can arrive before the widget has a listener.
  #earlyCommands: unknown[] | undefined = [];

  on(event: string, listener: Listener): () => void {
    const listeners = this.#byEvent.get(event) ?? new Set();
    this.#byEvent.set(event, listeners.add(listener));
    if (event === "command" && this.#earlyCommands) {
      // Later, so that the widget finishes setting itself up first.
      for (const params of this.#earlyCommands) queueMicrotask(() => listener(params as never));
      this.#earlyCommands = undefined;
    }
    return () => void listeners.delete(listener);
  }

  emit(event: string, params: unknown): void {
    if (event === "command" && this.#earlyCommands && this.#earlyCommands.length < MAX_EARLY_COMMANDS) {
      this.#earlyCommands.push(params);
    }
    for (const listener of [...(this.#byEvent.get(event) ?? [])]) {
      try {
        listener(params as never);
      } catch (error) {
        reportError(error);
      }
    }
  }
}
