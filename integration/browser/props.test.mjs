import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";

describe("props and calls", () => {
  const rig = componentFixture();

  const PAGE = `<script>
    changes = 0;
    rc.addEventListener("props-changed", () => changes++);
    failure = (promise) => promise.then(() => "resolved", ({ name, message, code, data }) => ({ name, message, code, data }));
  </script>`;
  const show = (makeProps) => rig.show({ src: rig.publish(PAGE) }, makeProps);

  test("values cross as by structured clone", async () => {
    const frame = await show(() => {
      const loop = { name: "loop" };
      loop.self = loop;
      class Point {
        x = 1;
        method() {}
      }
      const map = new Map([["k", new Set([7n])]]);
      return { loop, map, point: new Point(), date: new Date(5), bytes: Uint8Array.of(1, 2), absent: undefined };
    });
    const seen = await frame.evaluate(() => ({
      cycle: rc.props.loop.self === rc.props.loop,
      nested: rc.props.map.get("k").has(7n),
      point: [rc.props.point, "method" in rc.props.point],
      date: rc.props.date.getTime(),
      bytes: [...rc.props.bytes],
      undefinedIsAKey: "absent" in rc.props,
      frozen: Object.isFrozen(rc.props),
    }));
    assert.deepEqual(seen, {
      cycle: true,
      nested: true,
      point: [{ x: 1 }, false],
      date: 5,
      bytes: [1, 2],
      undefinedIsAKey: true,
      frozen: true,
    });
  });

  test("a prop that cannot cross is absent, and a data error names its path", async () => {
    const frame = await show(() => ({
      good: 1,
      symbol: { deep: [Symbol()] },
      promise: Promise.resolve(),
      node: { body: document.body },
      inMap: new Map([["k", () => {}]]),
      reserved: { constructor: () => {} },
      getter: {
        get broken() {
          throw new Error("no");
        },
      },
    }));
    assert.deepEqual(await frame.evaluate(() => rc.props), { good: 1 });
    const errors = await rig.errors();
    assert.deepEqual(
      errors.map(({ code, data }) => `${code} ${data.path.join(".")}`),
      ["symbol.deep.0", "promise", "node.body", "inMap.0", "reserved.constructor", "getter"].map((at) => `data ${at}`),
    );
    assert.match(errors[0].message, /props\.symbol\.deep\.0 is a symbol/);

    await rig.page.evaluate(() => {
      element.props = { ...element.props };
    });
    assert.deepEqual(await rig.errors(), errors, "an unchanged fault is reported once");
  });

  test("a __proto__ key stays data", async () => {
    const frame = await show(() => JSON.parse('{"__proto__": {"a": 1}, "inner": {"__proto__": {"a": 1}}}'));
    assert.deepEqual(
      await frame.evaluate(() => [rc.props.a, rc.props.inner.a, Object.keys(rc.props), Object.keys(rc.props.inner)]),
      [undefined, undefined, ["__proto__", "inner"], ["__proto__"]],
    );
  });

  test("changes in one microtask arrive as one, and leave equal props alone", async () => {
    const frame = await show(() => ({ kept: { list: [new Date(1), Uint8Array.of(1)] }, count: 0, gone: 1 }));
    await frame.evaluate(() => Object.assign(window, { before: rc.props }) && null);
    await rig.page.evaluate(() => {
      for (const count of [1, 2, 3]) element.props = { kept: { list: [new Date(1), Uint8Array.of(1)] }, count };
    });
    await eventually(frame, () => rc.props.count === 3);
    assert.deepEqual(await frame.evaluate(() => [changes, rc.props.kept === before.kept, "gone" in rc.props]), [
      2,
      true,
      false,
    ]);
  });

  test("an object that was edited in place is sent when props are set again", async () => {
    const frame = await show(() => ({ list: [1] }));
    await rig.page.evaluate(() => {
      element.props.list.push(2);
      element.props = { ...element.props };
    });
    await eventually(frame, () => changes === 2);
    assert.deepEqual(await frame.evaluate(() => rc.props.list), [1, 2]);
  });

  test("a new function at the same path is no change, and is the one called", async () => {
    const frame = await show(() => ({ items: [{ go: () => "old" }] }));
    await rig.page.evaluate(() => {
      element.props = { items: [{ go: async (a, b) => ({ sum: a + b }) }] };
    });
    assert.deepEqual(await frame.evaluate(async () => [await rc.props.items[0].go(2, 3), changes]), [{ sum: 5 }, 1]);
  });

  test("a function that the host removed is stale", async () => {
    const frame = await show(() => ({ pay: () => "paid" }));
    assert.equal(await frame.evaluate(() => Object.assign(window, { pay: rc.props.pay }).pay()), "paid");
    await rig.page.evaluate(() => {
      element.props = {};
    });
    assert.equal((await frame.evaluate(() => failure(pay()))).code, "stale-function");
  });

  test("what a callback throws reaches the caller", async () => {
    const frame = await show(() => ({
      error: () => Promise.reject(Object.assign(new RangeError("too far"), { code: "far", data: { max: 3 } })),
      badData: () => Promise.reject(Object.assign(new Error("kept"), { data: () => {} })),
      raise: (value) => Promise.reject(value),
    }));
    const [error, badData, text, object] = await frame.evaluate(() => {
      const { error, badData, raise } = rc.props;
      return Promise.all([error(), badData(), raise("text"), raise({ a: 1 })].map(failure));
    });
    assert.deepEqual(error, { name: "RangeError", message: "too far", code: "far", data: { max: 3 } });
    assert.deepEqual([badData.message, badData.data], ["kept", undefined]);
    assert.deepEqual([text.name, text.message, object.message], ["Error", "text", '{"a":1}']);
  });

  test("the host's stack, which can hold its whole address, stays with it", async () => {
    await rig.page.addScriptTag({ content: 'window.fail = () => { throw new Error("No") }\n//# sourceURL=/secret' });
    const frame = await show(() => ({ fail }));
    const stackOf = () => (async () => (window.rc?.props ?? window).fail())().catch(({ stack }) => stack);
    assert.match(await rig.page.evaluate(stackOf), /secret/);
    assert.match(await frame.evaluate(stackOf), /^Error: No\n(?!.*secret)/s);
  });

  test("arguments and results are data only", async () => {
    const frame = await show(() => ({ echo: (value) => value, leak: () => ({ secret: () => {} }) }));
    const [plain, argument, result] = await frame.evaluate(() =>
      Promise.all([rc.props.echo({ a: 1 }), rc.props.echo({ a: () => {} }), rc.props.leak()].map(failure)),
    );
    assert.equal(plain, "resolved");
    assert.deepEqual([argument.code, argument.data], ["data", { path: [0, "a"] }]);
    assert.deepEqual([result.code, result.data], ["data", { path: ["secret"] }]);
  });

  const waitingProps = () => ({
    wait: ({ signal }) => new Promise(() => Object.assign(window, { signal })),
  });

  test("an AbortSignal cancels a call on both sides", async () => {
    const frame = await show(waitingProps);
    await frame.evaluate(() => {
      window.controller = new AbortController();
      window.outcome = failure(rc.props.wait({ signal: controller.signal }));
    });
    await eventually(rig.page, () => window.signal?.aborted === false);
    assert.equal((await frame.evaluate(() => controller.abort() ?? outcome)).code, "cancelled");
    await eventually(rig.page, () => signal.aborted);
  });

  test("removing the element aborts the calls that it is serving", async () => {
    const frame = await show(waitingProps);
    await frame.evaluate(() => void rc.props.wait({ signal: new AbortController().signal }));
    await eventually(rig.page, () => window.signal?.aborted === false);
    assert.equal(await rig.page.evaluate(() => element.remove() ?? signal.aborted), true);
  });

  test("props that are not an object are refused", async () => {
    await assert.rejects(
      rig.mount({}, () => ["Lisbon"]),
      /props must be an object/,
    );
  });
});
