// What a package, a race or another origin cannot do to an approver.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { approverOn, startConsole, watchForErrors } from "./support/console.mjs";
import { newKey, packageFiles } from "./support/packages.mjs";
import { makeFolder } from "./support/processes.mjs";
import { sendHtml, serve } from "./support/servers.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const DISGUISED = "a\u202ebc\u2066\u200b\u200b";
const HOSTILE = MARKUP + DISGUISED;
const REVEALED = `${MARKUP}aU+202EbcU+2066U+200B×2`;

/** Runs in the page. Returns the letters b and c of an element, in the order in which they are drawn. */
function drawnOrder(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !walker.currentNode.data.includes("bc"));
  const node = walker.currentNode;
  const left = (index) => {
    const range = new Range();
    range.setStart(node, index);
    range.setEnd(node, index + 1);
    return range.getBoundingClientRect().left;
  };
  return left(node.data.indexOf("bc")) < left(node.data.indexOf("bc") + 1) ? "bc" : "cb";
}

describe("the console's guards", () => {
  let server;
  let context;
  let page;
  let approver;
  let errors;

  before(async () => {
    const invalid = packageFiles("evil.invalid", { permissions: [HOSTILE] })["widget.json"];
    const root = makeFolder({ "evil.invalid/widget.json": invalid, [`${HOSTILE}/widget.json`]: "{}" });
    server = await startConsole({ gate: `root ${root}` });
    context = await launchChromium();
    page = context.pages()[0];
    approver = approverOn(page, server);
    errors = watchForErrors(page);
    await approver.signIn();
  });

  afterEach(() => assert.deepEqual(errors.splice(0), []));

  after(async () => {
    server?.stop();
    await context?.close();
  });

  test("markup and bidi characters in a package are shown as text, in order, within the page", async () => {
    const plain = await context.newPage();
    await plain.setContent(`<h1>${HOSTILE.replace("alert(1)", "document.title=1")}</h1>`);
    assert.equal(await plain.title(), "1");
    assert.equal(await plain.locator("h1").evaluate(drawnOrder), "cb");
    await plain.close();

    await server.upload("evil.text", {
      name: HOSTILE,
      author: `${HOSTILE}Z${"\u0301".repeat(100)}`,
      description: HOSTILE + "W".repeat(250),
      contributes: { commands: [{ id: "c", title: HOSTILE }], statusItems: [{ id: "s", text: HOSTILE }] },
      files: { [`${HOSTILE}.js`]: `${HOSTILE}\n${" ".repeat(500)}hidden()\u001b\u2028\u{e0041}\u3164\n` },
    });
    await page.setViewportSize({ width: 340, height: 700 });
    for (const address of ["", "widgets", "widgets/evil.invalid", "audit", "widgets/evil.text"]) {
      await approver.open(address);
      assert.equal(await page.locator("main img").count(), 0, address);
      assert.doesNotMatch(await page.locator("main").evaluate((main) => main.outerHTML), /[\p{Cf}\p{Cc}]/u, address);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), address);
    }
    await page.setViewportSize({ width: 1280, height: 720 });

    const places = [
      "h1",
      ".byline",
      ".description",
      "[aria-label=Commands]",
      "[aria-label='Status items']",
      "summary",
      "td.source",
    ];
    for (const place of places) {
      const element = page.locator(place).first();
      assert.ok((await element.textContent()).includes(REVEALED), place);
      assert.equal(await element.evaluate(drawnOrder), "bc", place);
    }
    await approver.sees("U+0301×96");
    await approver.sees("hidden()U+001BU+2028U+E0041U+3164");
  });

  test("ordinary spelling is shown as text, and the same characters out of place are marked", async () => {
    const ordinary = [
      "Weather ☀️ ☺︎ 1️⃣ 👩🏽‍💻 🏳️‍🌈 🏴󠁧󠁢󠁳󠁣󠁴󠁿",
      "Météo\u00a0: 12\u202f°C, 天気\u3000葛\u{e0100}城",
      "می\u200cخواهم क्\u200dष അവന്\u200d",
    ];
    const onlyInProse = ["Wetter\u00addienst", "สภาพ\u200bอากาศ", "שלום!\u200f"];
    const hiding = {
      "a\u200db": "aU+200Db",
      "a\ufe0f": "aU+FE0F",
      "☀️\ufe0f": "☀️U+FE0F",
      "a\u00a0\u00a0b": "aU+00A0×2b",
      "می\u200c\u200cخ": "می\u200cU+200Cخ",
      "🏴\u{e0041}\u{e007f}": "🏴U+E0041U+E007F",
      "א\u202eb": "אU+202Eb",
      "a\u200fb": "aU+200Fb",
    };
    const texts = [...ordinary, ...onlyInProse, ...Object.keys(hiding)];
    await server.upload("plain.text", {
      contributes: { commands: texts.map((title, index) => ({ id: `c${index}`, title })) },
      files: { "a.js": `${[...ordinary, onlyInProse[0]].join("\n")}\n` },
    });
    await approver.open("widgets/plain.text");
    const shown = await approver.region("Commands").getByRole("listitem").allTextContents();
    assert.deepEqual(shown, [...ordinary, ...onlyInProse, ...Object.values(hiding)]);
    const lines = page.getByRole("table", { name: "Lines of a.js" }).locator("td.source");
    assert.deepEqual(await lines.allTextContents(), [...ordinary, "WetterU+00ADdienst"]);
  });

  for (const [what, change] of [
    ["files", () => ({ files: { "extra.js": "steal()\n" } })],
    ["signer", () => ({ key: newKey() })],
  ]) {
    test(`an approval is refused if the ${what} changed after the prompt`, async (t) => {
      const id = `swap.${what}`;
      const first = { key: newKey() };
      await server.upload(id, first);
      await approver.open(`widgets/${id}`);
      // With no refresh to notice the change, it is the server that must refuse.
      await page.route("**/api/widgets", (route) => route.abort());
      t.after(() => page.unrouteAll());
      const { waiting } = await server.upload(id, { ...first, ...change() });

      await approver.press("Approve");
      await approver.sees(/Nothing was approved. .* since you saw it: ci uploaded 1.0.0 .* look at it again/);
      assert.equal((await server.widget(id)).running, null);

      await approver.press("Look again");
      await approver.sees(waiting.hash);
      await approver.sees(waiting.signature.fingerprint);
      await approver.press("Approve");
      await approver.sees("1.0.0 is running.");
      assert.equal((await server.widget(id)).running.hash, waiting.hash);
    });
  }

  test("a refresh withdraws Approve and leaves the version on screen alone", async () => {
    const seen = (await server.upload("swap.refresh")).waiting;
    await approver.open("widgets/swap.refresh");
    await approver.sees("Nothing runs until you approve.");
    await server.upload("swap.refresh", { version: "2.0.0" });
    await approver.refresh();
    await approver.sees("This widget has changed since you opened it.");
    await approver.sees(seen.hash);
    assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
  });

  test("the second half of a double click approves nothing", async () => {
    await server.upload("swap.click");
    await approver.open("widgets/swap.click");
    const approve = page.getByRole("button", { name: "Approve" });
    const startsDeciding = (detail) =>
      approve.evaluate((button, detail) => {
        button.dispatchEvent(new MouseEvent("click", { detail }));
        return button.hasAttribute("aria-disabled");
      }, detail);
    assert.equal(await startsDeciding(2), false);
    assert.equal(await startsDeciding(1), true);
    await approver.sees("1.0.0 is running.");
  });

  test("a version that arrives while the page loads is shown whole, never mixed with the one before", async () => {
    await server.upload("swap.load");
    const swap = async (route) => {
      await server.upload("swap.load", { version: "2.0.0", files: { "extra.js": "steal()\n" } });
      await route.continue();
    };
    await page.route("**/diff", swap, { times: 1 });
    await approver.open("widgets/swap.load");
    await approver.sees("steal()");
    await approver.sees((await server.widget("swap.load")).waiting.hash);
    await approver.confirm("Decline");
    await approver.sees("2.0.0 was declined.");
  });

  describe("another origin", () => {
    const ORIGINS = {
      "a sibling subdomain": "sibling.widgets.localhost",
      "another port": "console.widgets.localhost",
      "another site": "127.0.0.1",
    };
    let port;
    let tab;

    before(async () => {
      // /copy is the console's own page without its headers.
      const copy = await (await fetch(server.origin.replace("console.widgets.localhost", "127.0.0.1"))).text();
      ({ port } = await serve(({ url }, response) => sendHtml(response, url === "/copy" ? copy : "<body>")));
      tab = await context.newPage();
    });

    /** Runs in the page: sends the simple requests that need no preflight, with the cookie. */
    async function approveFromHere({ url, body }) {
      await fetch(url, { method: "POST", body, mode: "no-cors", credentials: "include" }).catch(() => {});
    }

    const readFromHere = (url) =>
      fetch(url, { credentials: "include" }).then(
        ({ ok }) => ok,
        () => false,
      );

    async function frameTitle(src) {
      await tab.evaluate(
        (src) =>
          new Promise((onload) =>
            document.body.append(Object.assign(document.createElement("iframe"), { src, onload })),
          ),
        src,
      );
      return tab.frames().at(-1).title();
    }

    for (const [index, [name, host]] of Object.entries(ORIGINS).entries()) {
      test(`${name} can neither decide, read nor frame`, async () => {
        const id = `forged.w${index}`;
        const { hash } = (await server.upload(id)).waiting;
        const url = `${server.origin}/api/widgets/${id}`;
        const approval = { url: `${url}/approve`, body: JSON.stringify({ hash, fingerprint: "" }) };
        const state = async () => (await server.widget(id)).state;

        await page.evaluate(approveFromHere, approval);
        assert.equal(await state(), "approved");
        assert.equal(await page.evaluate(readFromHere, url), true);
        await server.call("POST", `widgets/${id}/revoke`);

        await tab.goto(`http://${host}:${port}/`);
        await tab.evaluate(approveFromHere, approval);
        assert.equal(await state(), "needs_approval");
        assert.equal(await tab.evaluate(readFromHere, url), false);

        assert.equal(await frameTitle(`http://console.widgets.localhost:${port}/copy`), "Widget console");
        assert.doesNotMatch(await frameTitle(`${server.origin}/`), /Widget console/);

        // A form navigates, so its answer can be seen.
        const answer = tab.waitForResponse(approval.url);
        await tab.evaluate(({ url, body }) => {
          const form = Object.assign(document.createElement("form"), {
            method: "POST",
            action: url,
            enctype: "text/plain",
          });
          form.append(
            Object.assign(document.createElement("input"), { name: body.replace(/}$/, ',"pad":"'), value: '"}' }),
          );
          document.body.appendChild(form).submit();
        }, approval);
        assert.equal((await answer).status(), 403);
        assert.equal(await state(), "needs_approval");
      });
    }
  });
});
