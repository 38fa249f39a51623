// The same content, inline and as a remote, in the same kind of slot.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { componentFixture, eventually } from "./support/components.mjs";
import { until } from "./support/processes.mjs";
import { serve } from "./support/servers.mjs";

const TEXT = "A remote component wraps its text where the host would, whatever the font. ".repeat(4);
const cells = (count, tag) =>
  Array.from({ length: count }, (_, n) => `<${tag}>${TEXT.slice(0, 9 + n * 11)}</${tag}>`).join("");

const { origin: slowImages } = await serve(async (_request, response) => {
  await sleep(200);
  response
    .setHeader("content-type", "image/svg+xml")
    .end('<svg xmlns="http://www.w3.org/2000/svg" width="90" height="123"/>');
});

/** `slot` styles the element and its inline twin, and `around` their parents. `inline` is what the twin holds, if not `html`. */
const LAYOUTS = {
  text: { html: `<h1>Title</h1><p>${TEXT}</p><ul>${cells(3, "li")}</ul><pre>code\nblock</pre>` },
  "text in the host's type": {
    around: "font: 13px/1.7 serif; letter-spacing: .5px",
    html: `<h2>Title</h2><p>${TEXT}<code>a</code></p>`,
  },
  flex: { html: `<div style="display: flex; flex-wrap: wrap; gap: 7px">${cells(7, "div")}</div>` },
  grid: {
    html: `<div style="display: grid; grid-template-columns: repeat(auto-fill, minmax(130px, 1fr)); gap: 1em">${cells(7, "div")}</div>`,
  },
  table: { html: `<table border="1"><tr>${cells(4, "th")}<tr>${cells(4, "td")}</table>` },
  floats: { html: `<div style="float: left; width: 99.5px; height: 210.3px"></div><p>${TEXT}</p>` },
  form: { html: "<fieldset><legend>Form</legend><input><textarea></textarea><button>Go</button></fieldset>" },
  "late images": {
    html: `<p>Before</p><img loading="lazy" src="${slowImages}/1"><img src="${slowImages}/2" width="180">`,
  },
  "100vh": { html: `<div style="min-height: 100vh"><p>${TEXT}</p></div>`, inline: `<div><p>${TEXT}</p></div>` },
  "right-to-left": {
    around: "direction: rtl",
    html: `<p><b>שלום</b> ${TEXT}</p><div style="width: 50px; height: 9px; margin-inline-start: 30px"></div>`,
  },
  "a narrow slot": { slot: "width: 70px", html: `<p>${TEXT}Unbreakablewordthatoverflows</p>` },
  "a fixed-height slot": {
    slot: "height: 300px",
    html: '<div style="height: 100%; display: grid; place-items: center"><b>Mid</b></div>',
  },
  "100vh in a fixed-height slot": {
    slot: "height: 300px",
    html: '<div style="height: 100vh">Top</div>',
    inline: '<div style="height: 300px">Top</div>',
  },
  "100vh in a slot that is too short": {
    slot: "height: 60px",
    html: `<div style="height: 100vh; overflow: auto">${TEXT.repeat(3)}</div>`,
    inline: `<div style="height: 60px; overflow: auto">${TEXT.repeat(3)}</div>`,
  },
  "a flex row with room": { around: "display: flex", html: "<p>Short text</p>" },
  "a flex row without room": {
    around: "display: flex; width: 40px",
    html: '<div style="width: 150px; height: 20px"></div>',
  },
};

/** Runs in host and remote: the boxes of all that `root` holds, from its corner. */
function boxesIn(root) {
  const corner = root === document.body ? { x: 0, y: 0 } : root.getBoundingClientRect();
  return [...root.querySelectorAll("*")].flatMap((each) => {
    const { x, y, width, height } = each.getBoundingClientRect();
    return [x - corner.x, y - corner.y, width, height];
  });
}

describe("a remote lays out like inline content", () => {
  const rig = componentFixture();
  const sizeOf = (selector) =>
    rig.page.$eval(selector, (each) => [each.getBoundingClientRect().width, each.getBoundingClientRect().height]);

  for (const [name, { html, inline = html, slot = "", around = "" }] of Object.entries(LAYOUTS)) {
    test(name, async () => {
      await rig.page.evaluate(
        ([style, markup]) => {
          document.body.style.cssText += style;
          document.body.insertAdjacentHTML("afterend", `<div style="width: 600px; ${style}">${markup}</div>`);
        },
        [around, `<div id="twin" style="display: flow-root; ${slot}">${inline}</div>`],
      );
      const frame = await rig.show({ src: rig.publishOpen(`<body>${html}`), style: slot });
      let remote;
      let twin;
      const matches = async () => {
        remote = [...(await sizeOf("remote-component")), ...(await frame.$eval("body", boxesIn))];
        twin = [...(await sizeOf("#twin")), ...(await rig.page.$eval("#twin", boxesIn))];
        return remote.length === twin.length && remote.every((value, at) => Math.abs(value - twin[at]) <= 1);
      };
      await eventually(rig.page, () => [...document.images].every((image) => image.complete));
      await until(() => `${remote} to match ${twin}`, matches, 10_000);

      const matched = remote;
      await sleep(200);
      await matches();
      assert.deepEqual(remote, matched, "it has settled");
    });
  }

  test("100vh follows the slot from automatic to fixed and back", async () => {
    const frame = await rig.show({
      src: rig.publish('<style>main { min-height: 100vh }</style><main><p style="margin: 0; height: 50px">'),
    });
    for (const [height, expected] of [
      ["400px", 400],
      ["", 50],
    ]) {
      await rig.page.evaluate((value) => element.style.setProperty("height", value), height);
      await eventually(frame, (pixels) => document.querySelector("main").offsetHeight === pixels, expected);
      assert.equal((await sizeOf("remote-component"))[1], expected);
    }
  });

  test("100vw in a flex row does not widen the slot for ever", async () => {
    await rig.page.evaluate(() => document.body.style.setProperty("display", "flex"));
    await rig.show({ src: rig.publish('<div style="width: 100vw; padding: 10px"></div>') });
    await until("the width to settle", async () => {
      const [before] = await sizeOf("remote-component");
      await sleep(400);
      return before === (await sizeOf("remote-component"))[0];
    });
    assert.ok((await sizeOf("remote-component"))[0] < 1000);
  });
});
