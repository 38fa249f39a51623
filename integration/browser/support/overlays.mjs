// Finds what the host has drawn for the page's `element`.
import { eventually, pageIn } from "./components.mjs";
import { until } from "./processes.mjs";

export function overlayHelpers(rig) {
  const panel = () => rig.page.locator("[part~=overlay]").last();
  return {
    panel,
    count: () => rig.page.locator("[part~=overlay]").count(),

    /** Waits for the last overlay to be shown, and returns the frame of its content. */
    async content() {
      await until("the overlay to be shown", () => panel().evaluate((each) => each.classList.contains("ready")));
      return pageIn(await panel().locator("iframe").first().elementHandle());
    },

    /** Waits until the keyboard's focus is on the element `id` of a page or frame. */
    focused: (target, id) =>
      eventually(target, (wanted) => document.hasFocus() && document.activeElement.id === wanted, id),
  };
}
