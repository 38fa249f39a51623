// Stops a page that grows whenever its frame does.
//
// An animation also grows while the frame does. To tell them apart, such growth is held back for a moment.
// An animation goes on by itself. A loop waits, and grows again as soon as the frame is resized.

const HOLD_MS = 100;

type State = "free" | "holding" | "probing" | "looping";

export class GrowthGuard {
  readonly #onRelease: () => void;
  #state: State = "free";
  #timer: number | undefined;
  #content = Infinity;
  #viewport = Infinity;

  /** `onRelease` is called when a height that was held back should be reported after all. */
  constructor(onRelease: () => void) {
    this.#onRelease = onRelease;
  }

  get looping(): boolean {
    return this.#state === "looping";
  }

  /** Takes each measurement, and says whether its height may be reported. */
  admits(content: number, viewport: number): boolean {
    if (content > this.#content && viewport > this.#viewport) {
      this.#enter(this.#state === "probing" || this.looping ? "looping" : "holding");
    } else if (content !== this.#content || (viewport !== this.#viewport && this.#state === "probing")) {
      this.#enter("free");
    }
    this.#content = content;
    this.#viewport = viewport;
    return this.#state === "free" || this.#state === "probing";
  }

  #enter(state: State): void {
    this.#state = state;
    clearTimeout(this.#timer);
    if (state !== "holding") return;
    this.#timer = setTimeout(() => {
      this.#state = "probing";
      this.#onRelease();
    }, HOLD_MS);
  }
}
