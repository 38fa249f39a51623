import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { overlayHelpers } from "./support/overlays.mjs";
import { until } from "./support/processes.mjs";

const OWNER = `<button id="first">First</button><button id="anchor" style="width: 250px">Open</button>
  <input id="field"><div id="blank" style="height: 40px"></div><script>dismissals = []</script>`;
const MENU = '<div style="width: 200px; height: 120px"><button id="a">A</button><button id="b">B</button></div>';

describe("overlays", { timeout: 300_000 }, () => {
  const rig = componentFixture();
  const { panel, count, content, focused } = overlayHelpers(rig);
  const showOwner = (attributes) => rig.show({ src: rig.publishOpen(OWNER), ...attributes });

  // Not awaited: the driver never hears back from a frame that the key removes.
  const pressEscape = () => void rig.page.keyboard.press("Escape").catch(() => {});

  async function open(owner, request, from = "#anchor") {
    const hasFocus = (selector) => document.hasFocus() && document.activeElement.matches(selector);
    await until("the click to land", () => owner.click(from).then(() => owner.evaluate(hasFocus, from)));
    await owner.evaluate((given) => {
      const props = {
        day: "Monday",
        twice: (n) => 2 * n,
        wait: (signal) => new Promise(() => Object.assign(window, { signal })),
      };
      window.overlay = rc.overlay({
        kind: "popover",
        anchor,
        props,
        onDismiss: (why) => dismissals.push(why),
        ...given,
      });
      return overlay.ready;
    }, request);
    return content();
  }

  async function dismissed(owner, ...reasons) {
    await eventually(owner, (length) => dismissals.length >= length, reasons.length);
    assert.deepEqual([await owner.evaluate(() => dismissals), await count()], [reasons, 0]);
  }

  async function placed(owner, isRight) {
    let boxes;
    await until(
      () => `the popover to be placed: ${JSON.stringify(boxes)}`,
      async () => {
        boxes = [await panel().boundingBox(), await owner.locator("#anchor").boundingBox()];
        return isRight(...boxes);
      },
      10_000,
    );
  }
  const near = (a, b) => Math.abs(a - b) <= 1;

  /** A click is routed by what was last painted, so this repeats it until it has its effect. */
  const clickUntilGone = (click) => until("the overlay to go", () => click().then(async () => (await count()) === 0));

  test("content gets props and updates, and its calls reach the owner", async () => {
    const owner = await showOwner();
    const menu = await open(owner, { src: new URL(rig.publishOpen(MENU)).pathname });
    assert.deepEqual(await menu.evaluate(async () => [rc.props.day, await rc.props.twice(4)]), ["Monday", 8]);
    await menu.evaluate(() => {
      window.old = rc.props.twice;
      window.controller = new AbortController();
      rc.props.wait(controller.signal).catch(() => {});
    });
    await eventually(owner, () => window.signal);
    await menu.evaluate(() => controller.abort());
    await eventually(owner, () => signal.aborted);

    await owner.evaluate(() => overlay.update({ day: "Friday" }));
    await eventually(menu, () => rc.props.day === "Friday");
    assert.equal(await menu.evaluate(() => old(1).catch(({ code }) => code)), "stale-function");
    await owner.evaluate(() => overlay.close());
    await panel().waitFor({ state: "detached" });
    await focused(owner, "anchor");
    assert.deepEqual(await owner.evaluate(() => dismissals), []);
  });

  test("a popover hangs from its anchor beyond the frame, follows it, flips and stays in view", async () => {
    const owner = await showOwner({ style: "margin-top: 20px; overflow: hidden" });
    await open(owner, { html: MENU });
    await placed(
      owner,
      (box, anchor) => near(box.x, anchor.x) && near(box.y, anchor.y + anchor.height + 4) && near(box.width, 202),
    );
    await owner.evaluate(() => {
      anchor.style.marginLeft = "30px";
      overlay.setOptions({ matchAnchorWidth: true, offset: 10 });
    });
    await placed(
      owner,
      (box, anchor) => near(box.x, anchor.x) && near(box.y, anchor.y + anchor.height + 10) && near(box.width, 250),
    );
    await rig.page.evaluate(() => element.style.setProperty("margin-top", `${innerHeight - 80}px`));
    await placed(owner, (box, anchor) => near(box.y + box.height, anchor.y - 10));
    await owner.evaluate(() => overlay.setOptions({ anchor: first, placement: "top-end" }));
    await placed(owner, (box) => box.x >= 0 && box.x <= 8);
  });

  test("a popover closes when its anchor scrolls out of view, in the host or in the page", async () => {
    await rig.page.evaluate(() => document.body.style.setProperty("height", "5000px"));
    const owner = await showOwner({ style: "max-height: 30px" });
    await open(owner, { html: MENU });
    await owner.evaluate(() => {
      blank.style.height = "900px";
      scrollTo(0, 500);
    });
    await dismissed(owner, "outside");
    await open(owner, { html: MENU });
    await rig.page.evaluate(() => scrollTo(0, 1000));
    await dismissed(owner, "outside", "outside");
  });

  test("a double click opens one dialog, whether or not the first is up by the second click", async () => {
    const owner = await showOwner();
    await owner.evaluate((html) => {
      anchor.onclick = () => rc.overlay({ kind: "dialog", html });
    }, MENU);
    const { x, y } = await owner.locator("#anchor").boundingBox();
    const click = async (clickCount) => {
      await rig.page.mouse.move(x + 5, y + 5);
      await rig.page.mouse.down({ clickCount });
      await rig.page.mouse.up({ clickCount });
    };
    await owner.evaluate(() => {
      for (const detail of [1, 2]) {
        for (const type of ["mousedown", "click"]) anchor.dispatchEvent(new MouseEvent(type, { detail }));
      }
    });
    await content();
    assert.equal(await count(), 1);
    await click(2);
    assert.equal(await count(), 1);
    await click(1);
    await until("a single click to close it", async () => (await count()) === 0);
  });

  test("Escape dismisses from the content, the owner and the host, and the focus returns", async () => {
    await rig.page.evaluate(() => document.body.insertAdjacentHTML("afterbegin", "<p>Host</p>"));
    const owner = await showOwner();
    await focused(await open(owner, { html: MENU }), "a");
    pressEscape();
    await dismissed(owner, "escape");
    await focused(owner, "anchor");

    await open(owner, { html: MENU }, "#field");
    await rig.page.keyboard.type("typed");
    assert.equal(await owner.inputValue("#field"), "typed", "a popover leaves the focus in a text field");
    pressEscape();
    await dismissed(owner, "escape", "escape");

    await focused(await open(owner, { kind: "dialog", html: MENU }), "a");
    await rig.page.getByLabel("Close").press("Escape");
    await dismissed(owner, "escape", "escape", "escape");
    await focused(owner, "anchor");
  });

  test("a click in the host, the owner or another frame dismisses a popover, but one on its anchor does not", async () => {
    await rig.page.evaluate(() =>
      document.body.insertAdjacentHTML("afterbegin", '<input id="own"><iframe id="other" srcdoc="Other"></iframe>'),
    );
    const owner = await showOwner();
    await focused(await open(owner, { html: MENU }), "a");
    await owner.click("#anchor");
    await focused(owner, "anchor");
    assert.equal(await count(), 1);
    await owner.click("#field");
    await dismissed(owner, "outside");
    await focused(owner, "field");

    await focused(await open(owner, { html: MENU }), "a");
    await rig.page.click("#own");
    await dismissed(owner, "outside", "outside");
    await focused(rig.page, "own");

    await focused(await open(owner, { src: rig.publishOpen(MENU) }), "a");
    await rig.page.click("#other");
    await dismissed(owner, "outside", "outside", "outside");
  });

  test("a dialog is modal, names its publisher, keeps its label as text, and closes by button or backdrop", async () => {
    await rig.page.evaluate(() => document.body.insertAdjacentHTML("afterbegin", '<input id="own">'));
    const owner = await showOwner();
    const dialog = await open(owner, { kind: "dialog", src: rig.publishOpen(MENU), label: "<b>Sign in</b>" });
    assert.equal(await panel().locator("strong").textContent(), "<b>Sign in</b>");
    assert.equal(await panel().locator("footer").textContent(), `From ${new URL(rig.open).host}`);
    await focused(dialog, "a");
    assert.equal(await rig.page.evaluate(() => own.focus() ?? document.activeElement === own), false);
    await rig.page.getByLabel("Close").click();
    await dismissed(owner, "host");
    await focused(owner, "anchor");

    await open(owner, { kind: "dialog", html: MENU });
    await clickUntilGone(() => rig.page.mouse.click(900, 5));
    await dismissed(owner, "host", "outside");
  });

  test("Escape closes nested overlays one at a time", async () => {
    const owner = await showOwner();
    const dialog = await open(owner, { kind: "dialog", src: rig.publishOpen(OWNER) });
    await focused(dialog, "first");
    await dialog.evaluate((src) => rc.overlay({ kind: "popover", anchor, src }).ready, rig.publishOpen(MENU));
    await focused(await content(), "a");
    pressEscape();
    await focused(dialog, "first");
    assert.equal(await count(), 1);
    pressEscape();
    await dismissed(owner, "escape");
  });

  test("content that fails is dismissed, and overlays go with their owner's document", async () => {
    const owner = await showOwner();
    await open(owner, { kind: "dialog", html: MENU });
    await rig.page.evaluate(() => element.reload());
    assert.equal(await count(), 0);

    await rig.status("ready");
    const params = { nonce: "", session: "from-the-future", protocol: { min: 4, max: 4 }, runtime: "" };
    const request = JSON.stringify({ jsonrpc: "2.0", id: params.session, method: "rc/initialize", params });
    const reloaded = await rig.frame();
    await reloaded.evaluate(
      (html) => rc.overlay({ kind: "dialog", html, onDismiss: (why) => dismissals.push(why) }).ready,
      `<script>parent.postMessage(${request}, "*")</script>`,
    );
    await dismissed(reloaded, "error");
    assert.equal((await rig.errors())[0].code, "overlay");
  });

  test("a page that is opened directly is told that it has no host", async () => {
    await rig.page.goto(rig.publishOpen(OWNER));
    assert.equal(
      await rig.page.evaluate(() => rc.overlay({ kind: "dialog", html: "" }).ready.catch(({ code }) => code)),
      "unsupported",
    );
  });
});
