// The Safe Content Frame shim and signed documents, through the unmodified npm client.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { BROWSERS, reportingPage } from "./support/browsers.mjs";
import { bundle } from "./support/bundle.mjs";
import { newSigner } from "./support/packages.mjs";
import { probePage } from "./support/pages.mjs";
import { until } from "./support/processes.mjs";
import { browse, hostSite, SHIM_HOST, startTlsCaddy } from "./support/sandbox.mjs";

const APP = "https://app.test";
const ENVELOPE = "application/vnd.scf-signed+json";
const COUNTER = probePage(() => {
  localStorage.visits = Number(localStorage.visits ?? 0) + 1;
  return Number(localStorage.visits);
});

let caddy;
let client;
let browser;
let page;

const render = (options, host = page) => host.evaluate((given) => render(given), options);

async function assertRefused(outcome, reason) {
  assert.equal(outcome.code, "shim-error", JSON.stringify(outcome));
  assert.match(outcome.message, reason);
  await browser.consoleSays(reason);
}

before(async () => {
  client = await bundle(SHIM_HOST);
  const host = hostSite(client);
  const shim = (domain, policy) => `scf_origin {\ndomain ${domain}\nshim {\n${policy}\n}\n}`;
  caddy = await startTlsCaddy({
    "app.test, portal.test, stranger.test": host,
    "strict.test": `${host}\nheader Content-Security-Policy "frame-src https://*.sandbox.test blob:"`,
    "*.sandbox.test, *.nested.sandbox.test": shim(
      "sandbox.test",
      `frame_ancestors ${APP} https://portal.test https://strict.test`,
    ),
    "*.closed.test": shim("closed.test", "frame_ancestors any"),
    "*.open.test": shim("open.test", "frame_ancestors any\nnetwork public"),
    "*.bare.test": shim("bare.test", "frame_ancestors any\nnetwork none\ninline_code off"),
  });
  browser = await browse(caddy);
  page = await browser.open(APP);
});

after(async () => {
  caddy?.stop();
  await browser?.close();
});

for (const engine of BROWSERS) {
  describe(`the shim in ${engine}`, () => {
    let host;
    const show = (options) => render({ domain: "closed.test", ...options }, host);

    before(async () => {
      host = await reportingPage();
      await host.open(engine, caddy);
      await host.run(client);
    });
    after(() => host?.close());

    const content = probePage(() => ({ scheme: location.protocol, origin, text: "Grüße 世界" }));
    for (const domain of ["open.test", "closed.test"]) {
      for (const [write, scheme] of [
        [false, "blob:"],
        [true, "https:"],
      ]) {
        test(`HTML on ${domain}, ${write ? "written in place" : "by Blob"}`, async () => {
          const { origin, report } = await show({ content, write, domain, salt: "s1" });
          assert.equal(origin.split("-h184756.")[1], domain);
          assert.deepEqual(report, { scheme, origin, text: "Grüße 世界" });
        });
      }
    }

    test("storage goes by salt and product", async () => {
      const visit = async (options) => (await show({ content: COUNTER, salt: "kept", ...options })).report;
      assert.deepEqual([await visit(), await visit()], [1, 2]);
      assert.deepEqual([await visit({ salt: "other" }), await visit({ product: "other" })], [1, 1]);
    });

    test("a signed origin shows what its key signed, and nothing else", async () => {
      const signer = newSigner();
      const signed = { type: ENVELOPE, salt: signer.salt("a") };
      assert.equal((await show({ ...signed, content: signer.sign(COUNTER) })).report, 1);
      assert.match((await show({ ...signed, content: newSigner().sign(COUNTER) })).message, /signature is wrong/);
      assert.match((await show({ salt: signed.salt, content: COUNTER })).message, /only signed documents/);
    });

    test("a host that is not listed is refused", async () => {
      assert.match((await show({ content, domain: "sandbox.test" })).message, /may not use this shim/);
    });
  });
}

describe("rendering", () => {
  test("other types by renderRaw", async () => {
    const script = '<script>parent.postMessage({ report: document.contentType }, "*")</script>';
    const svg = `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>`;
    assert.equal((await render({ content: svg, type: "image/svg+xml" })).report, "image/svg+xml");

    const { origin } = await render({ content: script, type: "text/plain", silent: true });
    const frame = await until("the text", () => page.frames().find((f) => f.url().startsWith(`blob:${origin}`)));
    assert.equal(await frame.textContent("pre"), script);
  });

  test("with a salt from the content, and cache=1", async () => {
    assert.equal((await render({ content: COUNTER, enableBrowserCaching: true })).report, 1);
  });

  test("one salt keeps its storage, and another salt, product or host sees none of it", async () => {
    const visit = async (options, host) => (await render({ content: COUNTER, salt: "kept", ...options }, host)).report;
    assert.deepEqual([await visit(), await visit(), await visit({ write: true })], [1, 2, 3]);
    assert.equal(await visit({ salt: "other" }), 1);
    assert.equal(await visit({ product: "other" }), 1);
    assert.equal(await visit({}, await browser.open("https://portal.test")), 1);
  });

  test("in a host with the manual's frame-src", async () => {
    assert.equal((await render({ content: COUNTER }, await browser.open("https://strict.test"))).report, 1);
  });

  test("in a chat inside a portal, when both are listed", async () => {
    const portal = await browser.open("https://portal.test");
    await portal.setContent(`<iframe src="${APP}"></iframe>`);
    assert.equal((await render({ content: COUNTER }, portal.frames()[1])).report, 1);
  });

  test("with inline_code off, the shim runs and a document's script does not", async () => {
    const inline = "<p>static</p><script>document.body.textContent = 'ran'</script>";
    const textOn = async (domain) => {
      const { origin } = await render({ content: inline, domain, silent: true });
      const frame = await until("the page", () => page.frames().find((f) => f.url().startsWith(`blob:${origin}`)));
      await frame.waitForLoadState();
      return frame.innerText("body");
    };
    assert.deepEqual([await textOn("closed.test"), await textOn("bare.test")], ["ran", "static"]);
  });
});

describe("refusals", () => {
  /** Plays a host by hand. Resolves to the shim's answer. */
  const send = (host, src, changes = {}) =>
    host.evaluate(
      ({ src, salt, body, viaSibling }) =>
        new Promise((resolve) => {
          const frame = Object.assign(document.createElement("iframe"), { src });
          const post = (view, target, text, onmessage) => {
            const { port1, port2 } = new MessageChannel();
            port1.onmessage = onmessage;
            const bytes = (from) => new TextEncoder().encode(from).buffer;
            const message = { body: body ?? bytes("<p>shown"), mimeType: "text/html", salt: bytes(text) };
            view.Function("to", "message", "port", "to.postMessage(message, '*', [port])")(target, message, port2);
          };
          frame.onload = () => {
            frame.onload = null;
            if (viaSibling) {
              const sibling = document.body.appendChild(document.createElement("iframe")).contentWindow;
              post(sibling, frame.contentWindow, salt, () => resolve("answered the sibling"));
            }
            post(window, frame.contentWindow, salt, ({ data }) => resolve(data));
          };
          document.body.append(frame);
        }),
      { src, salt: "s1", ...changes },
    );
  let address;

  before(async () => {
    const { origin } = await render({ content: COUNTER, salt: "s1" });
    address = `${origin}/my-app/shim.html?origin=${APP}`;
    assert.deepEqual(await send(page, address), { type: "msg" });
  });

  async function assertError(answer, reason) {
    assert.equal(answer.type, "error");
    assert.match(answer.message, reason);
    await browser.consoleSays(reason);
  }

  test("a wrong hash", async () => {
    await assertError(await send(page, address, { salt: "s2" }), /not the hash/);
    await assertError(await send(page, address.replace("my-app", "other")), /not the hash/);
  });

  test("a malformed message", async () => {
    await assertError(await send(page, address, { body: "text" }), /ArrayBuffers/);
  });

  test("a message from another window than the parent", async () => {
    assert.deepEqual(await send(page, address, { viaSibling: true }), { type: "msg" });
  });

  test("an unlisted parent", async () => {
    const outcome = await render({ content: COUNTER }, await browser.open("https://stranger.test"));
    await assertRefused(outcome, /"https:\/\/stranger.test" may not use this shim/);
  });

  test("a listed parent that claims to be another", async () => {
    await assertError(
      await send(await browser.open("https://portal.test"), address),
      /The parent is https:\/\/portal.test/,
    );
  });

  test("an unlisted parent that claims to be a listed one", async () => {
    const stranger = await browser.open("https://stranger.test");
    await stranger.setContent(`<iframe src="${address}"></iframe>`);
    await browser.consoleSays(/violates .*frame-ancestors/);
    assert.match(stranger.frames()[1].url(), /^chrome-error:/);
  });

  test("a nested label", async () => {
    await assertRefused(await render({ content: COUNTER, domain: "nested.sandbox.test" }), /not a sandbox origin/);
  });

  test("a top-level visit", async () => {
    assert.match(await (await browser.open(address)).innerText("body"), /only works in a frame/);
    await browser.consoleSays(/only works in a frame/);
  });
});

describe("signed documents", () => {
  const publisher = newSigner();
  const envelope = publisher.sign(COUNTER);
  const salt = publisher.salt("instance");
  const show = (content, options) => render({ content, type: ENVELOPE, salt, ...options });
  const altered = (changes) => JSON.stringify({ ...JSON.parse(envelope), ...changes });

  test("without a signature, the host can read what a document stored", async () => {
    await render({ content: COUNTER, salt: "unsigned" });
    assert.equal((await render({ content: probePage(() => localStorage.visits), salt: "unsigned" })).report, "1");
  });

  test("the publisher's document keeps its storage, and nothing else runs there", async () => {
    assert.equal((await show(envelope)).report, 1);
    for (const [outcome, reason] of [
      [await render({ content: COUNTER, salt }), /only signed documents/],
      [await render({ content: COUNTER, salt, write: true }), /only signed documents/],
      [await show("<svg/>", { type: "image/svg+xml" }), /only signed documents/],
      [await show(envelope, { type: "text/html" }), /only signed documents/],
      [await show(newSigner().sign(COUNTER)), /signature is wrong/],
      [await show(altered({ body: btoa(COUNTER) })), /signature is wrong/],
      [await show(altered({ signature: "" })), /signature is wrong/],
      [await show(altered({ signature: undefined })), /envelope is malformed/],
      [await show(COUNTER), /envelope is malformed/],
    ]) {
      await assertRefused(outcome, reason);
    }
    assert.equal((await show(envelope)).report, 2);
    assert.equal((await show(envelope, { salt: publisher.salt("another") })).report, 1);
  });

  test("signed text cannot be passed off as HTML", async () => {
    const text = publisher.sign(COUNTER, "notes.txt");
    assert.ok((await show(text, { silent: true })).origin);
    await assertRefused(await show(JSON.stringify({ ...JSON.parse(text), mimeType: "text/html" })), /is wrong/);
  });

  test("a salt that is not quite a signed one is an error", async () => {
    await assertRefused(await show(envelope, { salt: "signed:short:x" }), /must be signed:/);
    await assertRefused(await render({ content: COUNTER, salt: "signed:" }), /only signed documents/);
    await assertRefused(await show(envelope, { salt: "plain" }), /needs the salt/);
  });

  test("a page has the runtime and its own encoding, under network none too", async () => {
    const source = `<meta charset="windows-1252">${probePage(() => [typeof rc, document.compatMode, "café"])}`;
    const { report } = await show(publisher.sign(Buffer.from(source, "latin1")), { domain: "closed.test" });
    assert.deepEqual(report, ["object", "CSS1Compat", "café"]);
  });
});
