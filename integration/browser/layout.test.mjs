import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { componentFixture, eventually } from "./support/components.mjs";
import { until } from "./support/processes.mjs";

describe("auto height", () => {
  const rig = componentFixture();
  const block = (height) => `<div id="block" style="height: ${height}px"></div>`;
  const height = () => rig.page.evaluate(() => element.offsetHeight);
  const reaches = (pixels) => eventually(rig.page, (wanted) => element.offsetHeight === wanted, pixels);
  const setBlock = (frame, pixels) =>
    frame.evaluate((to) => document.getElementById("block").style.setProperty("height", `${to}px`), pixels);

  async function settledHeight() {
    const { last } = await until("the height to settle", async () => {
      const first = await height();
      await sleep(400);
      return first === (await height()) && { last: first };
    });
    return last;
  }

  test("the slot has the content's height when it is first shown, and follows it both ways", async () => {
    await rig.page.evaluate(() =>
      addEventListener("ready", () => Object.assign(window, { firstHeight: element.offsetHeight }), true),
    );
    const frame = await rig.show({ src: rig.publish(block(120)) });
    assert.equal(await rig.page.evaluate(() => firstHeight), 120);
    for (const pixels of [700, 0, 40]) {
      await setBlock(frame, pixels);
      await reaches(pixels);
    }
  });

  test("there is no margin or scrollbar, even in a capped slot, which still scrolls", async () => {
    const frame = await rig.show({ src: rig.publish(block(900)), style: "max-height: 200px" });
    await eventually(frame, () => innerHeight === 200);
    const box = await frame.evaluate(() => document.getElementById("block").getBoundingClientRect().toJSON());
    assert.deepEqual([box.x, box.y, box.width], [0, 0, 600]);
    assert.equal(await frame.evaluate(() => Object.assign(document.documentElement, { scrollTop: 50 }).scrollTop), 50);
  });

  test("the page's own margin wins", async () => {
    await rig.show({ src: rig.publish(`<style>body { margin: 10px }</style>${block(50)}`) });
    assert.equal(await height(), 70);
  });

  test("content wraps at the host's width as it changes", async () => {
    const tiles = '<div style="width: 200px; height: 30px"></div>'.repeat(3);
    await rig.show({ src: rig.publish(`<div style="display: flex; flex-wrap: wrap">${tiles}</div>`) });
    assert.equal(await height(), 30);
    await rig.page.evaluate(() => document.body.style.setProperty("width", "250px"));
    await reaches(90);
  });

  test("in a flex row it is as wide as its content", async () => {
    await rig.page.evaluate(() => document.body.style.setProperty("display", "flex"));
    await rig.show({ src: rig.publish('<div style="width: 140px; height: 30px"></div>') });
    assert.deepEqual(await rig.page.evaluate(() => [element.offsetWidth, element.offsetHeight]), [140, 30]);
  });

  test("a component far out of view is sized too", async () => {
    await rig.page.evaluate(() => document.body.style.setProperty("padding-top", "9000px"));
    await setBlock(await rig.show({ src: rig.publish(block(20)) }), 80);
    await reaches(80);
  });

  const viewportPages = {
    "a rule": () => `<style>main { min-height: 100vh }</style><main>${block(50)}</main>${block(20)}`,
    "calc() in a media rule": () =>
      `<style>@media screen { main { height: calc(100dvh - 9px) } }</style><main>${block(70)}</main>`,
    "a style attribute": () => `<main style="height: 50vh">${block(70)}</main>`,
    "100% of the root": () => `<style>html, body { height: 100% }</style>${block(70)}`,
    "a sheet that an opaque page cannot read": () =>
      `<link rel="stylesheet" href="${rig.publish("main { height: 100vh }", "css")}"><main>${block(70)}</main>`,
  };
  for (const [name, html] of Object.entries(viewportPages)) {
    test(`a viewport height in ${name} gives way to the content`, async () => {
      await rig.show({ src: rig.publish(html()), sandbox: "allow-scripts" });
      assert.equal(await settledHeight(), 70);
    });
  }

  test("a viewport height behind a variable gives way once it starts to loop", async () => {
    const html = `<style>main { --full: 100vh; min-height: var(--full) }</style><main>${block(50)}</main>${block(20)}`;
    await rig.show({ src: rig.publish(html) });
    await reaches(70);
  });

  test("a script that keeps outgrowing its frame is stopped", async () => {
    const script = `<script>onresize = () => block.style.height = innerHeight + 10 + "px"</script>`;
    await rig.show({ src: rig.publish(block(50) + script) });
    assert.ok((await settledHeight()) < 1000);
  });

  test("an animation is not taken for a loop", async () => {
    const frame = await rig.show({
      src: rig.publish(`<style>div { transition: height .5s linear }</style>${block(10)}`),
    });
    await setBlock(frame, 500);
    await reaches(500);
  });

  test("measuring keeps scroll positions", async () => {
    const frame = await rig.show({
      src: rig.publish(`<div id="log" style="height: 50px; overflow: auto">${"word ".repeat(900)}</div>${block(0)}`),
    });
    await frame.evaluate(
      () =>
        new Promise((resolve) => {
          log.addEventListener("scroll", () => resolve());
          log.scrollTop = 200;
        }),
    );
    await setBlock(frame, 10);
    await reaches(60);
    assert.equal(await frame.evaluate(() => log.scrollTop), 200);
  });

  const maps = {
    "100vh": '<div id="map" style="height: 100vh; background: teal"></div>',
    "100% of the root":
      '<style>html, body, #map { height: 100%; margin: 0 }</style><div id="map"><p style="position: absolute">Tile</div>',
    "inset: 0": '<div id="map" style="position: absolute; inset: 0"></div>',
    "position: fixed": '<div id="map" style="position: fixed; inset: 0"></div>',
    "what a header leaves": `<main style="height: 100vh; display: flex; flex-direction: column">${block(0)}
      <div id="map" style="flex: 1"><p style="position: absolute">Tile</div><hr style="margin: 0 0 -2px; position: relative"></main>${block(1)}`,
  };
  for (const [name, html] of Object.entries(maps)) {
    test(`a map whose height is ${name} gets a default height, which the host's CSS overrides`, async () => {
      const frame = await rig.show({ src: rig.publish(html) });
      const mapIs = (pixels) => eventually(frame, (wanted) => map.offsetHeight === wanted, pixels);
      await Promise.all([reaches(400), mapIs(400)]);
      for (const pixels of [150, 650]) {
        await rig.page.evaluate((to) => element.style.setProperty("height", `${to}px`), pixels);
        await mapIs(pixels);
      }
    });
  }

  test("an empty page has no height, and a map that comes later gets one", async () => {
    const frame = await rig.show({ src: rig.publish('<style>.map { height: 100vh }</style><div id="root"></div>') });
    assert.equal(await height(), 0);
    await frame.evaluate(() => void Object.assign(root, { innerHTML: '<div class="map"></div>' }));
    await reaches(400);
  });

  test("the slot grows while a menu hangs below the page, however that opens", async () => {
    const frame = await rig.show({
      src: rig.publish(`<style>
        nav { position: relative; height: 21px } ul { position: absolute; top: 100%; margin: 0; height: 100px; visibility: hidden }
        nav:hover ul, ul.open { visibility: visible }</style><nav>Menu<ul id="menu"></ul></nav><dialog>${block(200)}</dialog>`),
    });
    assert.equal(await height(), 21);
    for (const pixels of [121, 21]) {
      await frame.evaluate(() => menu.classList.toggle("open"));
      await reaches(pixels);
    }
    await frame.hover("nav");
    await reaches(121);
    // The browser routes the pointer to a frame only once it has drawn that at its new size.
    await until(
      "the menu to close",
      async () => (await rig.page.mouse.move(500, 80, { steps: 2 })) ?? (await height()) === 21,
    );
    await frame.evaluate(() => document.querySelector("dialog").showModal());
    await eventually(frame, () => document.querySelector("dialog").clientHeight > 200);
  });

  test("the host's query containers reach the page, and follow their sizes", async () => {
    const frame = await rig.show({
      src: rig.publish(`<style>
        #block { width: 10cqw } body { margin: 0 auto; max-width: 900px }
        @container card (min-width: 450px) { #block { height: 70px !important } }
        @container page (max-width: 550px) { #block { height: 90px !important } }</style>${block(10)}`),
    });
    const place = (outer, inner) =>
      rig.page.evaluate(
        (styles) => {
          [document.body.style, card.style] = styles;
        },
        [outer, inner],
      );
    const shows = (wanted) =>
      eventually(
        frame,
        (expected) => {
          const { x, width, height } = block.getBoundingClientRect();
          return String([x, width, height, document.documentElement.scrollWidth > innerWidth]) === String(expected);
        },
        [0, ...wanted, false],
      );
    await rig.page.evaluate(() => {
      document.body.style = "width: 600px; container: page / inline-size";
      document.body.appendChild(Object.assign(document.createElement("div"), { id: "card" }));
      card.style = "width: 500px; container: card / inline-size";
      card.moveBefore(element, null);
    });
    await shows([50, 70]);
    await place("width: 540px; container: page / inline-size", "width: 500px; container: card / inline-size");
    await shows([50, 90]);
    // The nearest container is wider than the slot.
    await rig.page.evaluate(() => element.style.setProperty("width", "300px"));
    await shows([50, 70]);
    await place("width: 540px", "width: 400px; container: card / inline-size");
    await shows([40, 10]);
  });

  test("a page that is opened directly has empty props and its usual margin", async () => {
    await rig.page.goto(rig.publish(block(10)));
    assert.deepEqual(await rig.page.evaluate(() => [rc.props, getComputedStyle(document.body).margin]), [{}, "8px"]);
  });
});
