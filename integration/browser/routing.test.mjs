// Fragments, links, reloads and storage, as ordinary pages use them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { serve } from "./support/servers.mjs";
import { MODES, shownPages, URL_MODES } from "./support/shown-pages.mjs";

const clickLink = (index = 0) => void setTimeout(() => document.links[index].click());

for (const browser of BROWSERS) {
  describe(`routing in ${browser}`, () => {
    const rig = shownPages(browser);

    for (const mode of URL_MODES) {
      test(`${mode}: a page sees its own fragment, and has it again after a reload`, async () => {
        await rig.show(mode, "<script>first = location.hash</script>Orders", "#/orders?a=1&b=2");
        assert.deepEqual(await rig.page(() => [first, location.hash]), ["#/orders?a=1&b=2", "#/orders?a=1&b=2"]);
        const before = await rig.page(() => {
          location.hash = "/next";
          setTimeout(() => location.reload(), 50);
          return origin;
        });
        await rig.event("ready", 2);
        const [fragment, after] = await rig.page(() => [first, origin]);
        // Firefox sometimes reloads an opaque frame at its first address.
        const mayForget = browser === "firefox" && mode === "opaque";
        assert.match(fragment, mayForget ? /^#\/(next|orders\?a=1&b=2)$/ : /^#\/next$/);
        assert.equal(after, before);
      });

      test(`${mode}: the next page is a component like the first`, async () => {
        rig.publish('<div style="height: 321px"></div>', "step2.html");
        await rig.show(mode, '<a href="step2.html">Next</a>');
        await rig.host(() => {
          element.props = { city: "Lisbon" };
          element.style.color = "rgb(1, 2, 3)";
        });
        const before = await rig.page(() => origin);
        await rig.page(clickLink);
        await rig.event("ready", 2);
        const seen = await rig.page(() => [rc.props.city, getComputedStyle(document.body).color, origin]);
        assert.deepEqual(seen, ["Lisbon", "rgb(1, 2, 3)", before]);
        assert.equal(await rig.host(() => element.offsetHeight), 321);
      });
    }

    for (const mode of MODES) {
      test(`${mode}: a link to a fragment scrolls to it`, async () => {
        await rig.mount({
          ...rig.settingsFor(mode, '<a href="#end">End</a><div style="height: 900px"></div><p id="end">Here'),
          style: "max-height: 200px",
        });
        await rig.event("ready");
        await rig.page(clickLink);
        await rig.host(() => until(() => inPage("scrollY > 500 && location.hash === '#end'")));
        assert.deepEqual(await rig.host(() => events.map(({ type }) => type)), ["ready"]);
      });

      test(`${mode}: a link elsewhere and a download go to the host, and the page stays`, async () => {
        const asked = [];
        const { origin } = await serve(({ url }, response) => asked.push(url) && response.end());
        await rig.show(
          mode,
          `<a href="${origin}/a?secret">A</a><a href="${origin}/b" target="_blank"><b>B</b></a>
          <p onclick="event.stopPropagation()"><a href="mailto:a@a.example">C</a></p>
          <a href="${origin}/d" onclick="return false">D</a><a href="data:,text" download="../a.txt">E</a>`,
        );
        await rig.page(() => {
          for (const link of document.links) (link.firstElementChild ?? link).click();
          open(document.links[0].href.replace("/a?", "/f?"), "_blank", "noopener,noreferrer");
        });
        assert.equal((await rig.event("download")).name, ".._a.txt");
        await rig.page(() => {
          const href = URL.createObjectURL(new Blob(["a,b"]));
          Object.assign(document.createElement("a"), { href, download: "b.csv" }).click();
          setTimeout(() => URL.revokeObjectURL(href));
        });
        await rig.event("download", 2);
        const seen = await rig.host(() => Promise.all(events.slice(1).map(({ url, file }) => url ?? file?.text())));
        assert.deepEqual(seen, [
          `${origin}/a?secret`,
          `${origin}/b`,
          "mailto:a@a.example",
          `${origin}/f?secret`,
          "text",
          "a,b",
        ]);
        assert.deepEqual([await rig.host(() => element.status), asked], ["ready", []]);
      });

      test(`${mode}: storage, a fetch of a blob and a late listener all work`, async () => {
        await rig.show(mode, "Hello");
        await rig.host(() => void Object.assign(element, { props: { city: "Lisbon" } }));
        await rig.host(() => until(() => inPage("rc.props.city")));
        const seen = await rig.page(async () => {
          localStorage.clear();
          const empty = localStorage.getItem("todos");
          localStorage.setItem("todos", 1);
          sessionStorage.draft = 2;
          await new Promise((resolve) => setTimeout(resolve, 50));
          return [
            [
              empty,
              localStorage.todos,
              localStorage.length,
              Object.keys(localStorage),
              sessionStorage.getItem("draft"),
            ],
            typeof document.cookie,
            await (await fetch(URL.createObjectURL(new Blob(["text"])))).text(),
            await new Promise((resolve) => rc.addEventListener("props-changed", () => resolve(rc.props.city))),
          ];
        });
        assert.deepEqual(seen, [[null, "1", 1, ["todos"], "2"], "string", "text", "Lisbon"]);
      });
    }

    test("a script that takes a page out of its Safe Content Frame is not taken for a reload", async () => {
      await rig.show("scf", "Hello");
      await rig.page((url) => void setTimeout(() => location.assign(url)), rig.publish("Next"));
      assert.match((await rig.event("error")).message, /tried to move to http/);
    });

    test("a page that moves to one with no runtime is not ready, and the host is told", async () => {
      rig.publish("Plain text", "notes.txt");
      await rig.show("own origin", '<a href="notes.txt">Notes</a>');
      await rig.page(clickLink);
      await rig.host(() => until(() => element.status === "loading"));
      assert.match((await rig.event("error")).message, /moved to a page that has no runtime/);
      assert.equal(await rig.host(() => element.status), "error");
    });
  });
}
