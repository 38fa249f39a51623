// The html property and Safe Content Frames.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, test } from "node:test";
import { componentFixture } from "./support/components.mjs";
import { overlayHelpers } from "./support/overlays.mjs";
import { newSigner } from "./support/packages.mjs";
import { serve } from "./support/servers.mjs";

const READABLE = { "access-control-allow-origin": "*" };

describe("isolation", () => {
  const rig = componentFixture();
  const isolated = ({ salt, ...attributes }) => ({ isolation: "scf", scf: { ...rig.scf, salt }, ...attributes });
  const originOf = async (attributes) => (await rig.show(isolated(attributes))).evaluate(() => origin);

  function shimOrigin(salt) {
    const digest = createHash("sha256").update(["remote-components", salt, rig.host].join("$@#|")).digest("hex");
    return rig.scf.base.replace("//", `//${BigInt(`0x${digest}`).toString(36).padStart(50, "0")}-h184756.`);
  }

  test("html is opaque whatever the sandbox says, is in standards mode, and can be replaced", async () => {
    const frame = await rig.show({ html: '<html lang="pt"><p>Olá &amp; "adeus"', "dangerously-allow-same-origin": "" });
    assert.deepEqual(
      await frame.evaluate(() => [
        origin,
        document.compatMode,
        document.documentElement.lang,
        document.body.textContent,
      ]),
      ["null", "CSS1Compat", "pt", 'Olá & "adeus"'],
    );
    await rig.page.evaluate(() => Object.assign(element, { html: '<div style="height: 77px"></div>' }) && null);
    await rig.status("ready");
    assert.equal(await rig.page.evaluate(() => element.offsetHeight), 77);
  });

  test("html whose script never arrives times out", async () => {
    const html = `<p>Waiting</p><script src="${rig.stranger}/never"></script>`;
    assert.equal((await rig.failure({ html, resources: rig.stranger, timeout: 1500 })).code, "timeout");
  });

  test("a host name that the enclosure cannot express is refused for that reason", async () => {
    const src = rig.publish("Hello").replace("127.0.0.1", "my_app.localhost");
    assert.match((await rig.failure({ src })).message, /underscore/);
  });

  test("a listener that adds itself again is not called for ever", async () => {
    const frame = await rig.show({ html: "Hello" });
    const count = async () => {
      let calls = 0;
      const listen = () => ++calls < 100 && rc.addEventListener("props-changed", listen);
      listen();
      await new Promise((resolve) => setTimeout(resolve));
      return calls;
    };
    assert.equal(await frame.evaluate(count), 2);
  });

  test("no prologue gets a document's own script or policy ahead of the host's", async () => {
    const script = `<script>window.reached = fetch("${rig.widgets}/rc-host.js").then(() => true, () => false)</script>`;
    const wider = '<meta http-equiv="Content-Security-Policy" content="connect-src *">';
    const reaches = async (html, network) => (await rig.show({ html, network })).evaluate(() => reached);
    assert.equal(await reaches(script, rig.widgets), true);
    for (const html of [
      `<!-->${script}--><head>`,
      `<html ="a>${script}"><head>`,
      `</p>x${script}<head>`,
      wider + script,
    ]) {
      assert.equal(await reaches(html, "none"), false, html);
    }
    assert.equal(await reaches(script, "public"), false, "public allows no plain http");
    assert.equal(await reaches(wider.replace("*", "'none'") + script, rig.widgets), false, "a page may narrow its own");
  });

  test("html does not learn the host's address beyond its origin", async () => {
    const knows = () => {
      document.querySelector("base")?.remove();
      return JSON.stringify([document.baseURI, document.referrer, [...location.ancestorOrigins]]).includes("secret");
    };
    await rig.page.evaluate(() => history.replaceState(null, "", "/secret?secret"));
    const plain = await rig.addFrame({ sandbox: "allow-scripts", srcdoc: "Hi" });
    assert.equal(await plain.evaluate(knows), true);
    assert.equal(await (await rig.show({ html: "Hi" })).evaluate(knows), false);
    await rig.restrict("base-uri 'self'");
    assert.equal(await (await rig.show({ html: "Hi" })).evaluate(knows), false);

    await rig.restrict("base-uri 'none'");
    assert.match((await rig.failure({ html: "Hi" })).message, /would learn this page's address/);
  });

  test("html gets what allow delegates, and the host's colour scheme with no ground of its own", async () => {
    const locates = () => document.featurePolicy.allowsFeature("geolocation");
    assert.equal(await (await rig.show({ html: "Hi", allow: "geolocation" })).evaluate(locates), true);
    await rig.page.evaluate(() => element.remove());
    // As in Safari, frames prefer the system's scheme here, which is light, and not that of their element.
    for (const scheme of ["light", "dark"]) {
      const style = `color-scheme: ${scheme}; background: teal`;
      const frame = await rig.show({ html: '<div style="height: 20px"></div>', style });
      assert.equal(await frame.evaluate(locates), false);
      const look = () => rig.page.screenshot({ clip: { x: 0, y: 0, width: 20, height: 20 } });
      await frame.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
      const shown = await look();
      await rig.page.evaluate(() => element.shadowRoot.querySelector("iframe").style.setProperty("opacity", 0));
      assert.deepEqual(shown, await look(), scheme);
      await rig.page.evaluate(() => element.remove());
    }
  });

  test("the host sends no cookie when it fetches a page for the shim", async () => {
    // On the host's own origin, where a fetch would send them.
    const src = rig.plain("Hi", { origin: rig.host, headers: { "set-cookie": "secret=1" } });
    const cookiesSent = () => rig.requests.filter(({ url }) => src.endsWith(url)).map(({ headers }) => headers.cookie);
    await rig.page.evaluate(
      (url) =>
        fetch(url)
          .then(() => fetch(url))
          .then(() => {}),
      src,
    );
    await rig.show(isolated({ src }));
    assert.deepEqual(cookiesSent(), [undefined, "secret=1", undefined]);
  });

  test("a publisher's page gets a hashed origin, with its files and its encoding", async () => {
    const script = new URL(rig.publish("window.loaded = true", "js")).pathname;
    const page = Buffer.from(`<meta charset="windows-1252"><script src="${script}"></script><p>café`, "latin1");
    const frame = await rig.show(isolated({ src: rig.publish(page), network: "none" }));
    assert.deepEqual(await frame.evaluate(() => [origin, loaded, document.body.textContent]), [
      shimOrigin(`rc:v2:${rig.widgets}`),
      true,
      "café",
    ]);
    assert.equal(
      await originOf({ src: rig.plain("No runtime", { headers: READABLE }) }),
      shimOrigin(`rc:v2:${rig.stranger}`),
    );
    assert.notEqual(await originOf({ html: "Hi" }), await originOf({ html: "Hi" }));
  });

  test("instances share storage by publisher, or only by id", async () => {
    const src = rig.publish("Hello");
    const visits = async (salt, id) =>
      (await rig.show(isolated({ src, salt, "instance-id": id }))).evaluate(() => {
        localStorage.visits = Number(localStorage.visits ?? 0) + 1;
        return localStorage.visits;
      });
    assert.deepEqual([await visits("publisher", "a"), await visits("publisher", "b")], ["1", "2"]);
    assert.deepEqual(
      [await visits("instance", "a"), await visits("instance", "b"), await visits("instance", "a")],
      ["1", "1", "2"],
    );
    // An element whose salt is undefined takes the default, and does not fall back to sharing.
    await rig.page.evaluate(
      async ([url, base, page]) => {
        (await import(url)).configure({ scf: { base, salt: "instance" } });
        mount({ src: page, isolation: "scf", scf: { salt: undefined, base }, "instance-id": "c" });
      },
      [`${rig.widgets}/rc-host.js`, rig.scf.base, src],
    );
    await rig.status("ready");
    assert.equal(await (await rig.frame()).evaluate(() => localStorage.length), 0);
  });

  test("a signed document runs on its key's origin, where another signer's and an unsigned page do not", async () => {
    const signer = newSigner();
    const signed = { "publisher-key": signer.salt("").split(":")[1], "instance-id": "a" };
    const src = rig.publish(signer.sign("<p>Signed"), "json");
    const frame = await rig.show(isolated({ src, ...signed }), () => ({ ping: () => "pong" }));
    assert.deepEqual(await frame.evaluate(async () => [origin, await rc.props.ping()]), [
      shimOrigin(signer.salt("a")),
      "pong",
    ]);

    const blockedBy = (target) =>
      new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        Object.assign(new Image(), { src: target, onload: () => resolve(null) });
      });
    const image = rig.plain('<svg xmlns="http://www.w3.org/2000/svg"/>', {
      headers: { "content-type": "image/svg+xml" },
    });
    assert.equal(await frame.evaluate(blockedBy, image), null);
    assert.equal(
      await (await rig.show(isolated({ src, ...signed, network: "none" }))).evaluate(blockedBy, image),
      "img-src",
    );

    for (const other of [rig.publish(newSigner().sign("<p>Forged"), "json"), rig.publish("<p>Unsigned")]) {
      assert.match((await rig.failure(isolated({ src: other, ...signed }))).message, /refused by the shim/);
    }
  });

  test("an isolated page's overlays are isolated too", async () => {
    const owner = await rig.show(isolated({ src: rig.publish("Owner") }));
    await owner.evaluate((src) => rc.overlay({ kind: "dialog", src }).ready, new URL(rig.publish("Hi")).pathname);
    assert.equal(
      await (await overlayHelpers(rig).content()).evaluate(() => origin),
      shimOrigin(`rc:v2:${rig.widgets}`),
    );
  });

  test("what cannot be isolated says why", async () => {
    const src = rig.publish("Hello");
    const redirects = await serve((_request, response) =>
      response.writeHead(302, { ...READABLE, location: src }).end(),
    );
    const cases = [
      [{ src: `${rig.widgets}/missing.html` }, "load", /answered 404/],
      [{ src: src.replace(rig.widgets, rig.exclusive) }, "load", /frame-ancestors policy refuses/],
      [{ src: rig.publish("<script></script>", "txt") }, "load", /not served as text.html/],
      [{ src: rig.plain(" ".repeat(17 << 20), { headers: READABLE }) }, "load", /over 16 MiB/],
      [{ src: redirects.origin }, "security", /redirects to/],
      [{ src, salt: "instance" }, "load", /set instance-id/],
      [{ src, sandbox: "allow-scripts" }, "load", /add allow-same-origin/],
      [{ src, "publisher-key": "a:b" }, "load", /keygen/],
      [{ src, scf: { base: "http://shim.example" } }, "security", /https/],
    ];
    for (const [attributes, code, reason] of cases) {
      const error = await rig.failure(isolated(attributes));
      assert.match(error.message, reason);
      assert.equal(error.code, code);
    }
  });

  test("a host whose CSP forbids inline scripts is told to use the shim, which works", async () => {
    await rig.restrict("script-src 'unsafe-eval'; style-src 'none'");
    const { code, message } = await rig.failure({ html: "Hello" });
    assert.equal(code, "load");
    assert.match(message, /isolation="scf"/);
    await rig.show(isolated({ html: '<div style="height: 30px"></div>' }));
    assert.equal(await rig.page.evaluate(() => element.offsetHeight), 30);
  });
});
