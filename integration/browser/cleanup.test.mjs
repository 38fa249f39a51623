// Removing elements leaves nothing behind in the host.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { until } from "./support/processes.mjs";

const COMPONENTS = 200;
const BATCH = 20;

describe("removal", () => {
  const rig = componentFixture();

  /** Counts what survives a garbage collection in the host. */
  async function census(devtools) {
    await devtools.send("HeapProfiler.collectGarbage");
    const call = async (objectId, functionDeclaration) =>
      (await devtools.send("Runtime.callFunctionOn", { objectId, functionDeclaration })).result.value;
    const find = async (expression) =>
      (await devtools.send("Runtime.evaluate", { expression, objectGroup: "census" })).result.objectId;
    const counts = { callbacks: await rig.page.evaluate(() => refs.filter((ref) => ref.deref()).length) };
    for (const type of [
      "MessagePort",
      "HTMLIFrameElement",
      "MutationObserver",
      "ResizeObserver",
      "IntersectionObserver",
    ]) {
      const { objects } = await devtools.send("Runtime.queryObjects", {
        prototypeObjectId: await find(`${type}.prototype`),
        objectGroup: "census",
      });
      counts[type] = await call(objects.objectId, "function () { return this.length }");
    }
    for (const target of ["window", "document", "document.head", "document.fonts", "visualViewport"]) {
      counts[target] = (
        await devtools.send("DOMDebugger.getEventListeners", { objectId: await find(target) })
      ).listeners.length;
    }
    await devtools.send("Runtime.releaseObjectGroup", { objectGroup: "census" });
    return counts;
  }

  /** Runs in the host. */
  function mountAll(all) {
    events.length = 0;
    for (const attributes of all) {
      mount({ timeout: 600_000, ...attributes }, { callback: () => {} });
      refs.push(new WeakRef(element.props.callback));
    }
    window.element = null;
  }

  test(`of ${COMPONENTS} components frees their listeners, ports, observers, frames and props`, async () => {
    const devtools = await rig.page.context().newCDPSession(rig.page);
    await rig.page.evaluate(() => Object.assign(window, { refs: [] }) && null);
    const before = await census(devtools);

    // On the host's site a frame needs no process of its own, which makes so many of them quick.
    const caller = "<script>rc.addEventListener('props-changed', () => rc.props.callback())</script>Hello";
    const src = rig.publishOpen(caller).replace("127.0.0.1", "localhost");
    const withPopover = rig.publishOpen(
      '<body><script>rc.overlay({ kind: "popover", anchor: document.body, html: "Hi" })</script>',
    );
    for (let mounted = 0; mounted < COMPONENTS; mounted += BATCH) {
      await rig.page.evaluate(mountAll, Array(BATCH).fill({ src }));
      await until("a batch to be ready", () => rig.page.evaluate((count) => events.length === count, BATCH), 120_000);
      await rig.page.evaluate(() => document.body.replaceChildren());
    }
    const lazy = { src, loading: "lazy", style: "margin-top: 9000px" };
    await rig.page.evaluate(mountAll, [
      { src: withPopover },
      { html: "Hello" },
      { src: `${rig.stranger}/never` },
      lazy,
    ]);
    await eventually(
      rig.page,
      () => events.length === 2 && document.body.firstChild.shadowRoot.querySelector(".ready") !== null,
    );
    const during = await census(devtools);
    for (const name of Object.keys(before).filter((each) => each !== "visualViewport")) {
      assert.ok(during[name] > before[name], `the census sees ${name}`);
    }

    await rig.page.evaluate(() => document.body.replaceChildren());
    let after;
    await until(
      () => `${JSON.stringify(after)} to return to ${JSON.stringify(before)}`,
      async () => {
        after = await census(devtools);
        return Object.keys(before).every((name) => after[name] <= before[name]);
      },
    );
  });
});
