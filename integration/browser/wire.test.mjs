// Each side against fixtures that were written from the protocol's description, and that the other side must accept.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenHost, handwrittenRemotes } from "./support/handwritten.mjs";
import { overlayHelpers } from "./support/overlays.mjs";

const request = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
const result = (id, value) => ({ jsonrpc: "2.0", id, result: value });
const notification = (name, params) => ({ jsonrpc: "2.0", method: `rc/notifications/${name}`, params });

const ANCHOR = { x: 10, y: 20, width: 30, height: 40 };
const OPEN = {
  id: "o1",
  kind: "popover",
  content: { html: "<p>Menu", props: { v: { items: [{ pick: null }] }, f: [["items", 0, "pick"]] } },
  anchor: ANCHOR,
  placement: { side: "top", align: "end" },
  offset: 6,
  label: "Days",
  matchAnchorWidth: true,
};
const PICK = { ref: { scope: "overlay:o1", path: ["items", 0, "pick"] }, args: { v: ["Monday"] } };
const UPDATE = { id: "o1", props: { v: { count: 2 } } };
const DISMISSED = notification("overlay-dismissed", { id: "o1", reason: "escape" });
const SEARCH = { ref: { scope: "props", path: ["search"] }, args: { v: ["a", { signal: null }], s: [[1, "signal"]] } };

describe("wire fixtures", () => {
  const rig = componentFixture();

  /** Either handwritten side keeps `received` and `port`. */
  const talk = (side) => ({
    send: (message) => side.evaluate((given) => port.postMessage(given), message),
    async expect(message) {
      const find = ({ id, method }) => received.findLast((each) => each.id === id && each.method === method);
      assert.deepEqual(await eventually(side, find, message), message);
    },
  });

  test("the runtime", async () => {
    await rig.page.evaluate(handwrittenHost, rig.publish('<div style="height: 99px"></div>'));
    await rig.page.evaluate(() => answer(resultWith({ search: { v: null, f: [[]] }, nothing: {} })));
    const { send, expect } = talk(rig.page);
    await expect(notification("ready", { size: { width: 300, height: 99, minContent: 0, maxContent: 0 } }));
    const frame = rig.page.frames()[1];
    assert.deepEqual(await frame.evaluate(() => Object.keys(rc.props)), ["search", "nothing"]);

    await send(notification("layout-changed", { layout: { width: 250.5, height: 400, offsetX: 0, offsetY: 0 } }));
    await expect(notification("size-changed", { size: { width: 250.5, height: 99, minContent: 0, maxContent: 0 } }));

    await frame.evaluate((anchor) => {
      const props = { items: [{ pick: (day) => `${day}!` }] };
      const options = { anchor, placement: "top-end", offset: 6, label: "Days", matchAnchorWidth: true };
      window.overlay = rc.overlay({
        kind: "popover",
        html: "<p>Menu",
        props,
        ...options,
        onDismiss: (why) => Object.assign(window, { why }),
      });
    }, ANCHOR);
    await expect(request(1, "rc/overlay/open", OPEN));
    await send(result(1, null));
    await send(request(1, "rc/call", PICK));
    await expect(result(1, { v: "Monday!" }));
    await frame.click("div", { position: { x: 20, y: 30 } });
    await expect(notification("pointer-down", { insideAnchorOf: ["o1"] }));
    await expect(notification("focus-enter", {}));
    await rig.page.keyboard.press("Escape");
    await expect(notification("escape-pressed", {}));

    await frame.evaluate(() => overlay.update({ count: 2 }));
    await expect(request(2, "rc/overlay/update", UPDATE));
    await send(request(2, "rc/call", PICK));
    const { error } = await eventually(rig.page, () => received.find((each) => each.error));
    assert.deepEqual(
      [error.code, error.data.name, error.data.code],
      [-32000, "RemoteComponentError", "stale-function"],
    );
    await send(DISMISSED);
    assert.equal(await eventually(frame, () => window.why), "escape");

    await frame.evaluate(() => {
      const controller = new AbortController();
      rc.props.search("a", { signal: controller.signal }).catch(() => {});
      controller.abort();
      rc.overlay({ kind: "dialog", src: "menu.html" }).close();
    });
    await expect(request(3, "rc/call", SEARCH));
    await expect(notification("cancelled", { requestId: 3 }));
    await expect(
      request(4, "rc/overlay/open", {
        id: "o2",
        kind: "dialog",
        content: { src: `${rig.widgets}/menu.html`, props: { v: {} } },
      }),
    );
    await expect(request(5, "rc/overlay/close", { id: "o2" }));

    await send(request(3, "rc/focus", { target: "first" }));
    await expect(result(3, null));
    await expect(notification("focus-exit", { direction: "next" }));
  });

  test("the host", async () => {
    const search = () => ({
      search: (text, { signal }) => new Promise((resolve) => signal.addEventListener("abort", () => resolve(text))),
    });
    const frame = await handwrittenRemotes(rig).show(search);
    const { send, expect } = talk(frame);

    await rig.page.evaluate(() => element.style.setProperty("height", "400px"));
    await expect(notification("layout-changed", { layout: { width: 600, height: 400, offsetX: 0, offsetY: 0 } }));
    await rig.page.evaluate(() => element.style.setProperty("--brand", "teal"));
    const { params } = await eventually(frame, () =>
      received.find(({ method }) => method === "rc/notifications/theme-changed"),
    );
    assert.deepEqual([params.theme.vars["--brand"], params.theme.inherited.direction], ["teal", "ltr"]);

    await send(request(1, "rc/overlay/open", OPEN));
    await expect(result(1, null));
    const menu = await overlayHelpers(rig).content();
    const picked = menu.evaluate(() => rc.props.items[0].pick("Monday"));
    const relayed = await eventually(frame, () => received.find(({ method }) => method === "rc/call"));
    assert.deepEqual(relayed, request(1, "rc/call", PICK));
    await send(result(1, { v: "Monday!" }));
    assert.equal(await picked, "Monday!");

    await send(request(2, "rc/overlay/update", UPDATE));
    await expect(result(2, null));
    await eventually(menu, () => rc.props.count === 2 && !rc.props.items);
    await send(notification("pointer-down", { insideAnchorOf: ["o1"] }));
    await send(notification("escape-pressed", {}));
    await expect(DISMISSED);

    await send(request(3, "rc/call", SEARCH));
    await send(notification("cancelled", { requestId: 3 }));
    await expect(result(3, { v: "a" }));
    await send(request(4, "rc/overlay/close", { id: "unknown" }));
    await expect(result(4, null));
  });
});
