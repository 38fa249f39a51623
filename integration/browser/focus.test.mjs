import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenHost } from "./support/handwritten.mjs";
import { overlayHelpers } from "./support/overlays.mjs";
import { until } from "./support/processes.mjs";

const STOPS = `<button disabled></button><a>No link</a><input id="one"><input hidden><p inert><input></p>
  <p tabindex="-1"></p><a id="two" href="#">Link</a><input style="visibility: hidden">`;

describe("the keyboard's focus", () => {
  const rig = componentFixture();
  const { focused } = overlayHelpers(rig);

  async function between(settings) {
    const frame = await rig.show(settings);
    await rig.page.evaluate(() => {
      element.insertAdjacentHTML("beforebegin", '<input id="before">');
      element.insertAdjacentHTML("afterend", '<input id="after">');
    });
    return frame;
  }

  async function walk(key, stops) {
    for (const [target, id] of stops) {
      await rig.page.keyboard.press(key);
      await focused(target, id);
    }
  }

  async function tabsThrough(settings) {
    const frame = await between(settings);
    await rig.page.focus("#before");
    await walk("Tab", [
      [frame, "one"],
      [frame, "two"],
      [rig.page, "after"],
    ]);
    await walk("Shift+Tab", [
      [frame, "two"],
      [frame, "one"],
      [rig.page, "before"],
    ]);
    await rig.page.evaluate(() => element.focus());
    await focused(frame, "one");
  }

  test("Tab goes into, through and out of a remote, both ways", () => tabsThrough({ src: rig.publish(STOPS) }));
  test("so it does with html, in spite of the frame around that", () => tabsThrough({ html: STOPS }));

  test("Tab and focus() pass over a remote with no stops", async () => {
    await between({ src: rig.publish("Only text") });
    await rig.page.focus("#before");
    await walk("Tab", [[rig.page, "after"]]);
    await walk("Shift+Tab", [[rig.page, "before"]]);
    await rig.page.evaluate(() => element.focus());
    await focused(rig.page, "after");
  });

  test("a focus that was asked for outlasts late news that the host had it", async () => {
    const frame = await between({ src: rig.publish(`${STOPS}<script>one.onblur = () => lost = true</script>`) });
    await rig.page.click("#before");
    // The runtime minds such news for a second only, which a busy machine can miss.
    await until("the focus to come back", async () => {
      await rig.page.evaluate(() => element.focus());
      await focused(frame, "one");
      await frame.evaluate("lost = false");
      await rig.page.evaluate(() => {
        after.focus();
        pageFrame().contentWindow.focus();
      });
      await eventually(frame, () => lost && document.hasFocus());
      return frame.evaluate(() => new Promise((resolve) => setTimeout(() => resolve(document.activeElement === one))));
    });
  });

  test("another host is told when Tab reaches either end", async () => {
    await rig.page.evaluate(handwrittenHost, rig.publish(STOPS));
    await rig.page.evaluate(() => answer(resultWith({})));
    await eventually(rig.page, () => received.length > 0);
    const frame = rig.page.frames()[1];
    // A headless page gets the system's focus only from a click.
    await frame.click("#one");
    await rig.page.evaluate(() => {
      frames[0].focus();
      port.postMessage({ jsonrpc: "2.0", id: 1, method: "rc/focus", params: { target: "last" } });
    });
    await focused(frame, "two");
    await walk("Tab", [[frame, "two"]]);
    await walk("Shift+Tab", [
      [frame, "one"],
      [frame, "one"],
    ]);
    const exits = await eventually(rig.page, () => {
      const all = received.filter(({ method }) => method === "rc/notifications/focus-exit");
      return all.length > 1 && all.map(({ params }) => params);
    });
    assert.deepEqual(exits, [{ direction: "next" }, { direction: "previous" }]);
  });
});
