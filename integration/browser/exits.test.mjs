// What a person is asked when a page wants to open an address or save a file.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { componentFixture, eventually } from "./support/components.mjs";
import { handwrittenRemotes } from "./support/handwritten.mjs";
import { until } from "./support/processes.mjs";
import { sendHtml, serve } from "./support/servers.mjs";

describe("links and downloads", () => {
  const rig = componentFixture();
  const question = () => rig.page.getByRole("alertdialog");
  const answer = (name) => question().getByRole("button", { name }).click();
  const sent = (url) => rig.requests.filter((request) => url.endsWith(request.url));
  const DOWNLOAD = '<a id="link" download="report.html" href="data:text/html,Hello">Save</a>';

  test("a closed page's link opens only once the person has seen its address and agreed", async () => {
    const url = rig.plain("Elsewhere");
    const frame = await rig.show({ src: rig.publish(`<a href="${url}">Link</a>`) });
    await frame.press("a", "Enter");
    const words = `${new URL(rig.widgets).host} wants to open this address:${url}CancelOpen`;
    assert.equal(await question().textContent(), words);
    await rig.page.keyboard.press("Escape");
    await question().waitFor({ state: "detached" });
    assert.deepEqual(sent(url), []);

    await frame.press("a", "Enter");
    const [opened] = await Promise.all([rig.page.context().waitForEvent("page"), answer("Open")]);
    await opened.waitForLoadState();
    assert.deepEqual(await opened.evaluate(() => [location.href, opener, document.referrer]), [url, null, ""]);
  });

  test("a public page opens its own windows, and stays", async () => {
    const url = rig.plain("Elsewhere");
    const frame = await rig.show({ src: rig.publishOpen(`<a href="${url}">Link</a>`) });
    const [opened] = await Promise.all([rig.page.context().waitForEvent("page"), frame.press("a", "Enter")]);
    await opened.waitForURL(url);
    assert.deepEqual([await opened.evaluate(() => opener), await question().count()], [null, 0]);
  });

  test("a file is saved once the person agrees, or at once if the page could have saved it itself", async () => {
    const saved = async (act) => {
      const [download] = await Promise.all([rig.page.waitForEvent("download"), act()]);
      return [download.suggestedFilename(), fs.readFileSync(await download.path(), "utf8")];
    };
    const sandbox = "allow-scripts allow-downloads";
    await (await rig.show({ src: rig.publish(DOWNLOAD), sandbox })).press("a", "Enter");
    assert.match(await question().textContent(), /wants to save this file:report.html/);
    assert.deepEqual(await saved(() => answer("Save")), ["report.html", "Hello"]);
    const open = await rig.show({ src: rig.publishOpen(DOWNLOAD), sandbox });
    assert.deepEqual(await saved(() => open.press("a", "Enter")), ["report.html", "Hello"]);
  });

  test("the host follows a redirect for its own src, and none for an address that a page chose", async () => {
    const headers = { "access-control-allow-origin": "*" };
    const elsewhere = rig.plain("Elsewhere", { origin: rig.otherStranger, headers });
    const redirect = await serve((request, response) =>
      request.url === "/"
        ? sendHtml(response, '<a href="/out?typed">Next</a>', headers)
        : response.writeHead(302, { ...headers, location: elsewhere }).end(),
    );
    const isolated = { isolation: "scf", scf: rig.scf };
    await (await rig.show({ src: redirect.origin, ...isolated })).evaluate(
      () => void setTimeout(() => document.links[0].click()),
    );
    await rig.status("error");
    assert.match((await rig.errors()).at(-1).message, /it redirects/);
    assert.deepEqual(sent(elsewhere), []);
    await rig.failure({ src: `${redirect.origin}/out`, ...isolated });
    assert.equal(sent(elsewhere).length, 1);
  });

  test("an SVG link is a link", async () => {
    const frame = await rig.show({
      src: rig.publish('<svg><a xlink:href="https://example.com/"><text y="20">Go</text></a></svg>'),
    });
    await frame.dispatchEvent("text", "click");
    assert.match(await question().textContent(), /https:\/\/example.com/);
  });

  test("the host fetches the next page of a Safe Content Frame only from where it would fetch an overlay", async () => {
    const headers = { "access-control-allow-origin": "*" };
    const next = rig.plain("Next", { headers });
    const isolated = { src: rig.plain(`<a href="${next}">Next</a>`, { headers }), isolation: "scf", scf: rig.scf };
    await (await rig.show({ ...isolated, "overlay-origins": "" })).press("a", "Enter");
    await question().waitFor();
    assert.deepEqual(sent(next), []);
    await (await rig.show(isolated)).evaluate(() => void setTimeout(() => document.links[0].click()));
    await until("the next page to be fetched", () => sent(next).length > 0);
  });

  test("a host that cancels the event is not asked", async () => {
    const frame = await rig.show({ src: rig.publish(DOWNLOAD) });
    await rig.page.evaluate(() => element.addEventListener("download", (event) => events.push(event.preventDefault())));
    await frame.press("a", "Enter");
    await eventually(rig.page, () => events.length === 2);
    assert.equal(await question().count(), 0);
  });

  test("a hostile page cannot run a script, disguise a name, or change the address under the person's hand", async () => {
    const frame = await handwrittenRemotes(rig).show();
    const send = (name, params) =>
      frame.evaluate(
        ([kind, given]) => notify(kind, { ...given, file: new Blob([]) }) ?? request("sync", {}),
        [name, params],
      );
    const refused = [
      "javascript:alert(1)",
      "data:text/html,a",
      "https://bank.example@a.example/",
      `https://a.example/${"a".repeat(9000)}`,
    ];
    for (const url of refused) await send("link", { url });
    assert.deepEqual([(await rig.errors()).length, await question().count()], [refused.length, 0]);

    const isArmedAtFirst = rig.page.evaluate(
      () =>
        new Promise((resolve) =>
          new MutationObserver(() => resolve(!element.shadowRoot.querySelector("nav").lastChild.disabled)).observe(
            element.shadowRoot,
            { childList: true },
          ),
        ),
    );
    await send("download", { name: "<b>a\u202Etxt.exe" });
    await send("link", { url: "https://a.example/" });
    assert.equal(await question().locator("code").textContent(), "<b>a_txt.exe");
    assert.equal(await isArmedAtFirst, false);
  });
});
