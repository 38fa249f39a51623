// Pages that arrive piece by piece, and pages that replace each other.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS } from "./support/browsers.mjs";
import { until } from "./support/processes.mjs";
import { serve } from "./support/servers.mjs";
import { shownPages } from "./support/shown-pages.mjs";

const block = (height) => `<div style="height: ${height}px"></div>`;

/** Runs in the host. */
function mountStream(settings) {
  const html = new ReadableStream({
    start: (controller) => Object.assign(window, { controller, cancelled: false }) && undefined,
    cancel: () => Object.assign(window, { cancelled: true }) && undefined,
  });
  mount({ ...settings, html, props: { city: "Lisbon" } });
}

for (const browser of BROWSERS) {
  describe(`streaming in ${browser}`, () => {
    const rig = shownPages(browser);
    const write = (...pieces) => rig.host((all) => all.map((piece) => controller.enqueue(piece)), pieces);
    const reaches = (height) => rig.host((wanted) => until(() => element.offsetHeight === wanted), height);
    const status = () => rig.host(() => element.status);

    for (const isolation of ["none", "scf"]) {
      test(`a stream shows as it arrives, runs each script once and is closed from its first byte (${isolation})`, async () => {
        const asked = [];
        const { origin } = await serve(({ url }, response) => asked.push(url) && response.end());
        const library = rig.publish("runs.push('library')", "library.js");
        await rig.host(mountStream, { isolation, scf: rig.scf, resources: library });
        const { html: start } = rig.settingsFor("html", `<script>runs = ["first"]</script>${block(40)}`);
        await write(`<!doctype html><img hidden src="${origin}/leak">`, ...start.match(/.{1,7}/gs));
        await reaches(40);
        assert.equal(await status(), "loading");

        await write(`<script src="${library}"></script><scr`, 'ipt>runs.push("se', `cond")</script>`, block(60));
        await reaches(100);
        await rig.host(() => {
          for (const byte of new TextEncoder().encode('<p hidden id="word">Grüße'))
            controller.enqueue(Uint8Array.of(byte));
          controller.close();
        });
        await rig.event("ready");
        const state = () => rig.page(() => [runs, document.compatMode, word.textContent, rc.props.city]);
        const expected = [["first", "library", "second"], "CSS1Compat", "Grüße", "Lisbon"];
        assert.deepEqual(await state(), expected);
        assert.deepEqual([(await rig.event("error")).data.url, asked], [`${origin}/leak`, []]);

        await rig.host(() => element.reload());
        await rig.event("ready", 2);
        assert.deepEqual(await state(), expected);
      });
    }

    test("a stream's pieces keep their order, and go on showing, around files that the parser waits for", async () => {
      const [script, styles] = [rig.publish("", "empty.js"), rig.publish("", "empty.css")];
      const files = [
        `<script src="${script}"></script>`,
        `<script src="${script}.missing"></script>`,
        '<script src="https://blocked.example/a.js"></script>',
        `<link rel="stylesheet" href="${styles}"><script>0</script>`,
        `<style>@import "${styles}";</style><script>0</script>`,
        '<style>@import "https://blocked.example/a.css";</style><script>0</script>',
        // These never load.
        `<script nomodule src="${script}"></script><script type="text/plain" src="${script}"></script>`,
        `<template><script src="${script}"></script></template><!-- <link rel="stylesheet" href="${styles}"> -->`,
      ];
      const text = Array.from({ length: 300 }, (_, index) => index).join();
      const parts = [...files, ...files].map((file) => `${file}<i>${text}</i>`);
      const body = parts.join("");
      const { html } = rig.settingsFor("html", `<div hidden>${body}</div>${block(30)}`);
      await rig.host(mountStream, { resources: rig.widgets });
      await write(block(10));
      await reaches(10);
      await rig.host(
        async (pieces) => {
          window.tasks = new MessageChannel();
          for (const piece of pieces) {
            controller.enqueue(piece);
            await new Promise(
              (resolve) => Object.assign(tasks.port1, { onmessage: resolve }) && tasks.port2.postMessage(0),
            );
          }
        },
        html.match(/.{1,3}/gs),
      );
      await reaches(40);
      assert.deepEqual(
        await rig.page(() => [...document.querySelectorAll("i")].map((i) => i.textContent)),
        parts.map(() => text),
      );
    });

    test("a stream may be silent for longer than the timeout, is cancelled when replaced, and can break off", async () => {
      await rig.host(mountStream, { timeout: 100 });
      await sleep(300);
      await write(block(30));
      await reaches(30);
      assert.equal(await rig.host(() => Object.assign(element, { html: "Other" }) && until(() => cancelled)), true);

      await rig.host(mountStream, {});
      await write(block(30));
      await rig.host(() => controller.error(new Error("the model went away")));
      assert.match((await rig.event("error")).message, /broke off: the model went away/);
      assert.equal(await status(), "error");
    });

    test("a streamed page may go to a fragment, and may finish before its stream does", async () => {
      await rig.host(mountStream, { timeout: 300 });
      await write(`${block(30)}<script>setTimeout(() => document.close())</script>`);
      await rig.event("ready");
      await rig.host(() => controller.close());
      await sleep(600);
      assert.equal(await status(), "ready");

      await rig.host(mountStream, {});
      await write(`<script>location.href = "#/a"</script>${block(30)}`);
      await reaches(30);
      await sleep(300);
      assert.equal(await status(), "loading");
    });

    test("a page that its server is still sending shows as it comes, and does not time out", async () => {
      let open;
      rig.application["/stream"] = (response) => {
        open = response.writeHead(200, { "content-type": "text/html; charset=utf-8" });
        // Browsers wait for a first kilobyte.
        open.write(`<!doctype html><body>${block(50)}<!--${" ".repeat(2000)}-->`);
      };
      await rig.mount({ src: `${rig.proxied}/stream`, timeout: 3000 });
      await until("the request", () => open);
      await reaches(50);
      await sleep(3000);
      open.write(block(25));
      await reaches(75);
      assert.equal(await status(), "loading");
      open.end();
      await rig.event("ready");
    });

    test("the old page stays in view until its replacement is ready, but not under new settings", async () => {
      await rig.show("html", block(80));
      const heights = await rig.host(async (html) => {
        const seen = new Set();
        element.html = html;
        await until(() => seen.add(element.offsetHeight) && element.status === "ready");
        const frames = element.shadowRoot.querySelectorAll("iframe").length;
        element.resources = "https://cdn.example";
        return [[...seen], frames, element.offsetHeight];
      }, block(120));
      assert.deepEqual(heights, [[80, 120], 1, 0]);
    });
  });
}
