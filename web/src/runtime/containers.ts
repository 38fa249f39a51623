// Lets <body> and <html> stand in for the host's two nearest query containers.

import type { Layout } from "../protocol/messages.ts";
import { addRule } from "./sheets.ts";

export class Containers {
  readonly #root = addRule(":root");
  readonly #body = addRule("body");

  /** Returns by how much the root is now wider than the slot. With no layout, there are no containers. */
  set(layout?: Layout): number {
    const { width = 0, containers: [nearest, next] = [] } = layout ?? {};
    const inner = nearest && Math.abs(nearest.width - width) < 0.01 ? nearest : undefined;
    const outer = inner ? next : nearest;
    const extra = Math.max(0, (outer?.width ?? 0) - width);
    // The extra width hangs out at the start, where it cannot be scrolled to.
    this.#root.cssText = extra
      ? `margin-inline-start:-${extra}px;display:grid;grid-template-columns:${extra}px minmax(0,1fr)`
      : "";
    this.#body.cssText = extra ? "grid-column:2;position:relative;width:-webkit-fill-available" : "";
    if (outer) this.#root.setProperty("container", `${outer.name || "none"}/inline-size`);
    if (inner) this.#body.setProperty("container", `${inner.name || "none"}/inline-size`);
    return extra;
  }
}
