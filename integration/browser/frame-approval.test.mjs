// An open frame lives only as long as its approval, and a renewal cannot stretch that.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, PUPPET, puppet, startGate } from "./support/frames.mjs";
import { makeZip } from "./support/packages.mjs";
import { until } from "./support/processes.mjs";

const permissions = ["storage"];

const TRUSTED = `export default async (container, client) => {
  container.textContent = "In " + document.title + ": " + client.info.widget.id;
  client.on("dispose", () => { window.disposed = true });
  window.trustedClient = client;
}`;

const zipOf = (id, version) => fs.readFileSync(makeZip(id, { version, permissions, files: { "index.html": PUPPET } }));

for (const browser of BROWSERS) {
  describe(`approval in ${browser}`, () => {
    let gate;
    let host;

    const LOSSES = {
      edit: (id) => fs.appendFileSync(path.join(gate.root, id, "index.html"), "<p>Edited"),
      disable: (id) => gate.decide(id, "disable"),
      revoke: (id) => gate.decide(id, "revoke"),
      replace: (id) => gate.install(zipOf(id, "2.0.0")),
    };

    /** The element's first session is `first`. Half an hour later it waits for the test to call `renewWith`. */
    async function addRenewing(first) {
      const index = await host.evaluate((session) => {
        window.asked = 0;
        return addWidget(() =>
          asked++ ? new Promise((resolve) => Object.assign(window, { renewWith: resolve })) : session,
        );
      }, first);
      const frame = host.handle(index);
      await frame.widget((client) => client.storage.list());
      await host.evaluate(() => {
        const earlier = Date.now;
        Date.now = () => earlier() + 31 * 60_000;
        return until(() => asked === 2).finally(() => Object.assign(Date, { now: earlier }));
      });
      return frame;
    }

    /** Turns a widget off and on again while no check can see it. */
    async function flickerUnseen(id) {
      await host.evaluate(() => {
        window.intercept = ({ method }) => (method === "session.check" ? Response.json({ result: {} }) : undefined);
        return until(() => calls.at(-1).status);
      });
      await gate.decide(id, "disable");
      await gate.decide(id, "enable");
    }

    before(async () => {
      const names = ["edit", "disable", "plain", "flicker"];
      gate = await startGate({
        ...Object.fromEntries(names.map((name) => [`test.${name}`, puppet({ permissions })])),
        "test.trusted": { "index.js": TRUSTED, "widget.json": { kind: "trusted", permissions } },
      });
      for (const id of ["test.revoke", "test.replace"]) await gate.install(zipOf(id, "1.0.0"));
      host = await openHost(browser, gate);
    });
    afterEach(() => host.clear());
    after(async () => {
      gate?.stop();
      await host?.close();
    });

    for (const [loss, inflict] of Object.entries(LOSSES)) {
      test(`${loss}: the very next call is refused, and an idle frame stops`, async (t) => {
        const id = `test.${loss}`;
        const [idle, session] = [await host.add(id), await gate.session(id, "two")];
        const call = async () => {
          const headers = { authorization: `Bearer ${session.token}` };
          const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "storage.list" });
          return (await fetch(`${gate.url}/_widgets/call`, { method: "POST", headers, body })).status;
        };
        assert.deepEqual(await idle.widget((client) => client.storage.list()), []);
        assert.equal(await call(), 200);

        await inflict(id);
        const lostAt = Date.now();
        assert.equal(await call(), 401);
        const sentBefore = await host.evaluate(() => calls.length);
        assert.equal(await idle.stopped(), "unapproved");
        t.diagnostic(`stopped after ${Date.now() - lostAt} ms`);
        // No check after the loss succeeded; frame-clicks.test.mjs shows that one is sent each second.
        assert.ok(await host.evaluate((start) => calls.slice(start).every(({ status }) => status !== 200), sentBefore));
        assert.equal(await idle.element(({ shadowRoot }) => shadowRoot.querySelector("iframe:not([hidden])")), null);
      });
    }

    test("a call that meets a 401 stops the frame, though no check has noticed", async () => {
      const frame = await host.add("test.flicker");
      await frame.widget((client) => client.storage.list());
      await flickerUnseen("test.flicker");
      await frame.widget((client) => void setTimeout(() => client.storage.list()));
      assert.equal(await frame.stopped(), "unapproved");
    });

    test("a frame stops when the server cannot tell, but outlives one lost check", async () => {
      const frame = await host.add("test.plain");
      await frame.widget(() => {});
      await host.evaluate(() => {
        window.failed = 0;
        window.intercept = () => new Response("{}", { status: ++failed && 503 });
      });
      assert.equal(await frame.stopped(), "unreachable");
      assert.equal(await host.evaluate(() => failed), 3);
    });

    test("a session is renewed before it expires, without a reload", async () => {
      const frame = await addRenewing(await gate.session("test.plain"));
      const first = await host.evaluate(() => calls[0].token);
      // Sessions that are opened within one second are alike.
      const renewed = await until("a new token", () =>
        gate.session("test.plain").then((next) => next.token !== first && next),
      );
      await host.evaluate(async (session) => {
        renewWith(session);
        await until(() => calls.at(-1).token === session.token && calls.at(-1).status === 200);
      }, renewed);
      assert.deepEqual(await frame.widget((client) => client.storage.list()), []);
      assert.equal((await frame.emitted("ready")).length, 1);
    });

    test("a renewal does not carry on onto another package", async () => {
      const frame = await addRenewing(await gate.session("test.plain"));
      await host.evaluate((session) => renewWith(session), await gate.session("test.flicker"));
      assert.equal(await frame.stopped(), "unapproved");
    });

    test("a renewal does not hide that the widget was off meanwhile", async () => {
      const frame = await addRenewing(await gate.session("test.flicker"));
      await flickerUnseen("test.flicker");
      await host.evaluate(
        (session) => {
          renewWith(session);
          window.intercept = undefined;
        },
        await gate.session("test.flicker"),
      );
      assert.equal(await frame.stopped(), "unapproved");
      assert.equal(await host.evaluate(() => asked), 2);
    });

    test("a trusted widget runs only with allow-trusted, and only while approved", async () => {
      const session = await gate.session("test.trusted");
      const frame = await host.add(session);
      assert.equal(await frame.stopped(), "untrusted");
      // As a framework writes a false value.
      await frame.element((element) => element.setAttribute("allow-trusted", "false"));
      assert.equal(await frame.stopped(), "untrusted");
      assert.equal(await host.evaluate(() => "trustedClient" in window), false);

      const seen = await frame.element(async (element) => {
        document.title = "the host";
        element.setAttribute("allow-trusted", "");
        const { storage, agents } = await until(() => window.trustedClient);
        await storage.set("k", [1]);
        return [element.textContent, await storage.get("k"), await agents.list().catch(({ code }) => code)];
      });
      assert.deepEqual(seen, ["In the host: test.trusted", [1], 1001]);

      await host.evaluate(() => {
        window.intercept = ({ method }) => (method === "storage.list" ? new Promise(() => {}) : undefined);
        window.pending = trustedClient.storage.list().catch(({ name }) => name);
      });
      await gate.decide("test.trusted", "disable");
      assert.equal(await frame.stopped(), "unapproved");
      assert.equal(await host.evaluate(() => pending), "unavailable", "closing rejects a call in flight");
      assert.equal(
        await frame.element(async ({ textContent }) => (await until(() => window.disposed)) && textContent),
        "",
      );

      // The browser still has the module, so only the check keeps it from starting again.
      const again = await host.add(session, { attributes: { "allow-trusted": "" } });
      assert.equal(await again.stopped(), "unapproved");
      assert.deepEqual(await again.emitted("ready"), []);
    });
  });
}
