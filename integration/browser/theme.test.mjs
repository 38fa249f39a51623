import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenHost } from "./support/handwritten.mjs";

describe("the theme", () => {
  const rig = componentFixture();
  const styleHost = (content) => rig.page.addStyleTag({ content });
  const computed = (frame, selector, names) =>
    frame.evaluate(
      ([query, wanted]) => wanted.map((name) => getComputedStyle(document.querySelector(query)).getPropertyValue(name)),
      [selector, names],
    );
  const becomes = (frame, name, value) =>
    eventually(frame, ([property, wanted]) => getComputedStyle(document.body).getPropertyValue(property) === wanted, [
      name,
      value,
    ]);
  const langAndDir = (frame) => frame.evaluate(() => [document.documentElement.lang, document.dir]);

  test("a remote inherits font, colours, variables, direction, language and colour scheme", async () => {
    await styleHost(`:root { font-size: 20px; color-scheme: dark }
      body { font: italic 14px/1.5 monospace; color: #f0e0d0; direction: rtl; --brand: teal; --primary: 200 50% 40% }`);
    await rig.page.evaluate(() => document.body.setAttribute("lang", "he"));
    const frame = await rig.show({ src: rig.publish('<p>Text</p><h1 style="font-size: 2rem; color: red">Title</h1>') });
    assert.deepEqual(
      await computed(frame, "p", ["font", "color", "color-scheme", "--brand", "--color-accent", "--color-surface"]),
      ["italic 14px / 21px monospace", "rgb(240, 224, 208)", "dark", "teal", "hsl(200 50% 40%)", "#1c1e22"],
    );
    assert.deepEqual(await computed(frame, "h1", ["line-height", "-webkit-text-fill-color"]), [
      "60px",
      "rgb(255, 0, 0)",
    ]);
    assert.deepEqual(await langAndDir(frame), ["he", "rtl"]);
  });

  test("the page's own CSS, layered or not, and its own lang and dir win", async () => {
    await styleHost("body { font-size: 12px; color: red; --a: host; --b: host }");
    const frame = await rig.show({
      src: rig.publish(`<html lang="ar" dir="rtl"><style>
        :root { font-size: 30px; color: blue } @layer base { html { --a: page } }</style><p>Text`),
    });
    assert.deepEqual(await computed(frame, "p", ["font-size", "color", "--a", "--b", "direction"]), [
      "30px",
      "rgb(0, 0, 255)",
      "page",
      "host",
      "rtl",
    ]);
    assert.deepEqual(await langAndDir(frame), ["ar", "rtl"]);
  });

  test("it follows a class, a media query, a sibling's state, an edited rule and a removal", async () => {
    await styleHost(`.big { font-size: 40px; --new: yes } body { --edited: 1 } :checked ~ * { color: green }
      @media (prefers-color-scheme: dark) { body { color: white } }`);
    await rig.page.evaluate(() => document.body.insertAdjacentHTML("afterbegin", '<input id="box" type="checkbox">'));
    const script =
      'seen = []; for (const type of ["props-changed", "theme-changed"]) rc.addEventListener(type, () => seen.push(type))';
    const frame = await rig.show({ src: rig.publish(`<div style="height: 1em"></div><script>${script}</script>`) });
    assert.deepEqual(await frame.evaluate(() => seen), ["props-changed", "theme-changed"]);

    await rig.page.evaluate(() => document.documentElement.classList.add("big"));
    await becomes(frame, "--new", "yes");
    await eventually(rig.page, () => element.offsetHeight === 40);
    assert.equal(await frame.evaluate(() => seen[2]), "theme-changed");
    await rig.page.emulateMedia({ colorScheme: "dark" });
    await becomes(frame, "color", "rgb(255, 255, 255)");
    await rig.page.emulateMedia({ colorScheme: "light" });
    await rig.page.evaluate(() => Object.assign(box, { checked: true }) && null);
    await becomes(frame, "color", "rgb(0, 128, 0)");
    await rig.page.evaluate(() => document.styleSheets[0].cssRules[1].style.setProperty("--edited", "2"));
    await becomes(frame, "--edited", "2");
    await rig.page.evaluate(() => document.documentElement.classList.remove("big"));
    await becomes(frame, "--new", "");
  });

  test("all of a thousand variables arrive", async () => {
    const values = Array.from({ length: 1000 }, (_, index) => `${index}px`);
    const names = values.map((value) => `--is-${value}`);
    const style = names.map((name, index) => `${name}: ${values[index]}`).join(";");
    assert.deepEqual(await computed(await rig.show({ src: rig.publish("<p>Text"), style }), "p", names), values);
  });

  test("the host's web fonts arrive with absolute URLs", async () => {
    await styleHost(`@font-face { font-family: "Host Sans"; src: local(Absent), url(fonts/a.woff2) format(woff2); font-weight: 100 900 }
      body { font-family: "Host Sans" }`);
    const requested = rig.page.waitForEvent(
      "request",
      (request) => request.frame().parentFrame() && request.resourceType() === "font",
    );
    const frame = await rig.show({ src: rig.publish("Text") });
    assert.equal((await requested).url(), `${rig.host}/fonts/a.woff2`);
    assert.deepEqual(await frame.evaluate(() => [...document.fonts].map(({ weight }) => weight)), ["100 900"]);
    assert.deepEqual(await rig.errors(), []);
  });

  describe("from a hostile host", () => {
    async function sendTheme(fields) {
      await rig.page.evaluate(handwrittenHost, rig.publish('<html lang="fr" dir="rtl"><p>Text'));
      await rig.page.evaluate(() => answer(resultWith({})));
      const theme = {
        inherited: {},
        fonts: [],
        lang: "",
        rootFontSize: "",
        ...fields,
        vars: { ...fields.vars, "--arrived": "1" },
      };
      await rig.page.evaluate((params) => notify("theme-changed", params), { theme });
      const frame = rig.page.frames()[1];
      await eventually(frame, () => document.querySelector("p"));
      await becomes(frame, "--arrived", "1");
      return frame;
    }

    test("a page that chooses only its scheme, its ground or its text stays readable", async () => {
      const dark = "color-scheme: dark; color: #eee; background: #111";
      const colorsOf = async (css, style) => {
        const frame = await rig.show({ src: rig.publish(`<style>${css}</style><p id="text">Words`), style });
        return frame.evaluate(() => [
          getComputedStyle(text).color,
          getComputedStyle(document.documentElement).backgroundColor,
        ]);
      };
      const [white, black, none] = ["rgb(255, 255, 255)", "rgb(0, 0, 0)", "rgba(0, 0, 0, 0)"];
      assert.deepEqual(await colorsOf("", dark), ["rgb(238, 238, 238)", none]);
      assert.deepEqual(await colorsOf(":root { color-scheme: light }", dark), [black, white]);
      assert.deepEqual(await colorsOf("p { background: #fafafa }", dark), [black, white]);
      assert.deepEqual(await colorsOf("body { color: #222 }", dark), ["rgb(34, 34, 34)", white]);
      assert.deepEqual(await colorsOf(":root { color-scheme: dark }", "color: #111"), [white, "rgb(18, 18, 18)"]);
      assert.deepEqual(await colorsOf("p { color: #333; background: #333 }", dark), ["rgb(51, 51, 51)", none]);
    });

    test("no value or name adds a rule or a declaration", async () => {
      const rule = "red } p { display: none } x {";
      const frame = await sendTheme({
        inherited: { color: rule, cursor: "wait; opacity: 0", "font-size": rule },
        vars: { "--a": rule, [`--b: ${rule} --c`]: "1", opacity: "0" },
        rootFontSize: rule,
      });
      assert.deepEqual(await computed(frame, "p", ["display", "--a"]), ["block", ""]);
      assert.deepEqual(await computed(frame, "html", ["opacity", "cursor"]), ["1", "auto"]);
      assert.deepEqual(await langAndDir(frame), ["fr", "rtl"]);

      await frame.addStyleTag({ content: `:root { color: ${rule} }` });
      assert.deepEqual(await computed(frame, "p", ["display"]), ["none"], "written as text, the value does inject");
    });

    test("a font is skipped whole unless all of it is plain", async () => {
      const src = 'url("https://fonts.example/a.woff2") format("woff2") tech(variations), local("A")';
      const spoilt = [
        { src: `${src} } p { display: none` },
        { src: 'url("javascript:alert(1)")' },
        { src: 'url("data:text/html,a")' },
        { src: 'url("/private")' },
        { src: "url(https://fonts.example/a.woff2)" },
        { src: `url("https://fonts.example/${"a".repeat(8192)}")` },
        { weight: "400; src: url(x)" },
        { unicodeRange: "U+26 }" },
        { family: "" },
        { family: "a".repeat(201) },
      ];
      const plain = [
        { family: "Plain", src, weight: "400", unicodeRange: "U+0-7F, U+4??" },
        { family: '"} p { display: none', src: 'url("data:font/woff2;base64,AAAA")' },
      ];
      const frame = await sendTheme({
        fonts: [...spoilt.map((fault) => ({ family: "Spoilt", src, ...fault })), ...plain],
      });
      const families = await frame.evaluate(() => [...document.fonts].map(({ family }) => family));
      assert.deepEqual([families.length, families[0]], [2, "Plain"]);
      assert.deepEqual(await computed(frame, "p", ["display"]), ["block"]);
    });
  });
});
