// The page's one request for news, on networks that make it hard.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { puppet, startGate } from "./support/frames.mjs";
import { until } from "./support/processes.mjs";
import { startRelay } from "./support/relay.mjs";
import { sendHtml, serve } from "./support/servers.mjs";

const FORM = `<textarea></textarea><script type=module>import { connect } from "../../../_widgets/sdk.js"; connect()</script>`;

describe("the watch", () => {
  let gate;
  let relay;
  let browser;
  let hostPort;

  /** Opens a tab under the documented policy, with a frame for each id. */
  async function openTab(ids, { user = "one", withClock = false } = {}) {
    const tab = await browser.newPage();
    if (withClock) await tab.clock.install();
    await tab.goto(`http://localhost:${hostPort}`);
    const sessions = await Promise.all(ids.map((id) => gate.session(id, user)));
    await tab.evaluate((all) => {
      for (const session of all)
        document.body.append(Object.assign(document.createElement("widget-frame"), { session }));
    }, sessions);
    await allBecome(tab, "ready");
    return tab;
  }
  const statuses = (tab) => tab.locator("widget-frame").evaluateAll((frames) => frames.map(({ status }) => status));
  const allBecome = (tab, wanted) => until(wanted, async () => (await statuses(tab)).every((each) => each === wanted));
  const oneRequestIsOpen = () =>
    until("one request to stay open", async () => {
      const before = relay.requests;
      await new Promise((resolve) => setTimeout(resolve, 300));
      return relay.requests === before && relay.open.size === 1;
    });
  async function turnOff(id, tab) {
    await gate.decide(id, "disable");
    await allBecome(tab, "stopped");
    await gate.decide(id, "enable");
  }

  before(async () => {
    gate = await startGate({ "test.a": puppet(), "other.b": puppet(), "test.form": { "index.html": FORM } });
    relay = await startRelay(gate.origins.gate);
    const policy = ["script-src", "connect-src", "frame-src"].map((name) => `${name} ${relay.origin}`).join("; ");
    const page = `<!doctype html><script type=module src="${relay.origin}/gate/_widgets/host.js"></script><body>`;
    ({ port: hostPort } = await serve((_, response) =>
      sendHtml(response, page, { "content-security-policy": policy }),
    ));
    browser = await launchChromium();
  });
  afterEach(async () => {
    for (const tab of browser.pages().slice(1)) await tab.close();
    relay.mend();
  });
  after(async () => {
    gate?.stop();
    await browser?.close();
  });

  test("eight tabs on plain HTTP share one request, which outlives the tab that holds it", async () => {
    const tabs = [];
    for (let user = 0; user < 8; user++)
      tabs.push(await openTab(user ? ["test.a"] : ["other.b", "other.b"], { user: `${user}` }));
    await oneRequestIsOpen();
    await tabs.pop().goto("about:blank");
    await oneRequestIsOpen();
    await turnOff("other.b", tabs.shift());
    for (const tab of tabs) assert.deepEqual(await statuses(tab), ["ready"]);
    await gate.decide("test.a", "disable");
    for (const tab of tabs) await allBecome(tab, "stopped");
    await gate.decide("test.a", "enable");
  });

  test("typing stops during an outage, and goes on where it was", async () => {
    const tab = await openTab(["test.form"]);
    const field = tab.frames().at(-1).locator("textarea");
    await field.click();
    await tab.keyboard.type("before ");
    relay.cut();
    await allBecome(tab, "paused");
    await tab.keyboard.type("during ");
    relay.mend();
    await allBecome(tab, "ready");
    await until("the focus", () => field.evaluate(() => document.hasFocus()));
    await tab.keyboard.type("after");
    assert.equal(await field.inputValue(), "before after");
  });

  // These are last, since the clock cannot be given back.
  test("behind a proxy that buffers, silence is no outage, and news comes at once", async () => {
    relay.mode = "buffering";
    const tab = await openTab(["test.a"], { withClock: true });
    await oneRequestIsOpen();
    const before = relay.requests;
    await tab.clock.runFor(23_000);
    assert.equal(relay.requests, before, "nothing is polled");
    await tab.clock.runFor(1500);
    await until("a question after the silence", () => relay.requests > before);
    await oneRequestIsOpen();
    assert.deepEqual(await statuses(tab), ["ready"]);
    await turnOff("test.a", tab);
  });

  test("a connection that falls silent is an outage", async () => {
    const tab = await openTab(["test.a"]);
    await oneRequestIsOpen();
    relay.stall();
    await tab.clock.runFor(31_000);
    await allBecome(tab, "paused");
    relay.mend();
    await allBecome(tab, "ready");
  });
});
