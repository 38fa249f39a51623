// An open frame lives only as long as its approval, and a renewal cannot stretch that.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, PUPPET, puppet, startGate } from "./support/frames.mjs";
import { makeZip } from "./support/packages.mjs";
import { until } from "./support/processes.mjs";
import { startRelay } from "./support/relay.mjs";

const permissions = ["storage"];

const TRUSTED = `export default async (container, client) => {
  container.textContent = "In " + document.title + ": " + client.info.widget.id;
  client.on("dispose", () => { window.disposed = true });
  window.trustedClient = client;
}`;

const EAGER = `<script>
  onmessage = () => { onmessage = null; top.postMessage("a port", "*") };
  onload = () => setTimeout(() => onmessage && top.postMessage("no port yet", "*"), 300);
</script>`;

const zipOf = (id, version) =>
  fs.readFileSync(makeZip(id, { version, permissions, files: { "index.html": PUPPET, "lazy.txt": version } }));

for (const browser of BROWSERS) {
  describe(`approval in ${browser}`, () => {
    let gate;
    let host;
    let relay;

    const LOSSES = {
      edit: (id) => fs.appendFileSync(path.join(gate.root, id, "index.html"), "<p>Edited"),
      disable: (id) => gate.decide(id, "disable"),
      revoke: (id) => gate.decide(id, "revoke"),
      replace: (id) => gate.install(zipOf(id, "2.0.0"), { stop_open_copies: true }),
    };

    /** The element's first session is `first`. A second later it waits for the test to call `renewWith`. */
    async function addRenewing(first) {
      const index = await host.evaluate((session) => {
        window.asked = 0;
        session.expires = new Date(Date.now() + 2000).toISOString();
        return addWidget(() =>
          asked++ ? new Promise((resolve) => Object.assign(window, { renewWith: resolve })) : session,
        );
      }, first);
      const frame = host.handle(index);
      await frame.widget((client) => client.storage.list());
      await host.evaluate(() => until(() => asked === 2));
      return frame;
    }

    /** Turns a widget off and on again, and loses the answer that would tell the page. */
    async function flickerUnseen(id) {
      await host.evaluate(() =>
        until(() => calls.findLast(({ method }) => method === "session.watch").params.sessions[0].state),
      );
      await until("the watch to be held", () => relay.open.size === 1);
      relay.stall();
      await gate.decide(id, "disable");
      await gate.decide(id, "enable");
      relay.mode = "open";
    }

    /** The element takes each session from `window.given`, and fails while there is none. */
    async function addReopening(session) {
      const index = await host.evaluate((first) => {
        window.given = first;
        return addWidget(() => window.given ?? Promise.reject(new Error("It is not running.")));
      }, session);
      return host.handle(index);
    }
    const give = (session) => host.evaluate((next) => void Object.assign(window, { given: next }), session);

    before(async () => {
      const names = ["edit", "disable", "plain", "flicker"];
      gate = await startGate({
        ...Object.fromEntries(names.map((name) => [`test.${name}`, puppet({ permissions })])),
        "test.eager": { "index.html": EAGER },
        "test.trusted": { "index.js": TRUSTED, "widget.json": { kind: "trusted", permissions } },
      });
      for (const id of ["test.revoke", "test.replace", "test.update"]) await gate.install(zipOf(id, "1.0.0"));
      relay = await startRelay(gate.origins.gate);
      host = await openHost(browser, { ...gate, url: `${relay.origin}/gate` });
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
        assert.equal(await idle.stopped(), "unapproved");
        t.diagnostic(`stopped after ${Date.now() - lostAt} ms`);
        assert.match(
          await idle.element(({ error }) => error.message),
          loss === "replace" ? /needs a new one/ : /turned off/,
        );
        assert.equal(await idle.element(({ shadowRoot }) => shadowRoot.querySelector("iframe:not([hidden])")), null);
      });
    }

    test("a call that meets a 401 stops the frame, though no check has noticed", async () => {
      const frame = await host.add("test.flicker");
      await frame.widget((client) => client.storage.list());
      await flickerUnseen("test.flicker");
      await frame.widget((client) => void setTimeout(() => client.storage.list().catch(() => {})));
      assert.equal(await frame.stopped(), "unapproved");
    });

    test("a page loads while its session is being confirmed, and gets no port until then", async () => {
      await host.evaluate(() => {
        addEventListener("message", ({ data }) => Object.assign(window, { said: data }));
        // A request of the last test's frame may still come.
        const answered = new Promise((answer) => Object.assign(window, { answer }));
        const current = (sessions) =>
          Response.json({ result: { sessions: sessions.map(() => ({ state: "current" })) } });
        window.intercept = ({ params: { sessions } }) =>
          sessions?.some(({ token }) => token.startsWith("test.eager"))
            ? answered.then(() => current(sessions))
            : undefined;
      });
      await host.add("test.eager");
      assert.equal(await host.evaluate(() => until(() => window.said)), "no port yet");
      await host.evaluate(() => {
        answer();
        return until(() => said === "a port");
      });
    });

    test("an outage covers the frame, keeps its saves, and lifts by itself", async () => {
      const frame = await host.add("test.plain");
      await frame.widget(() => void Object.assign(window, { typed: "a draft" }));
      relay.cut();
      await frame.becomes("paused");
      const look = ({ shadowRoot }) => [
        shadowRoot.querySelector("iframe").inert,
        shadowRoot.querySelector(".cover").textContent,
      ];
      assert.deepEqual(await frame.element(look), [
        true,
        "The widget server cannot be reached. The widget will go on by itself.",
      ]);
      await frame.widget((client) => void Object.assign(window, { saving: client.storage.set("draft", typed) }));

      relay.mend();
      await frame.becomes("ready");
      assert.deepEqual(await frame.element(look), [false, ""]);
      assert.equal(await frame.widget((client) => saving.then(() => client.storage.get("draft"))), "a draft");
      await frame.widget((client) => client.storage.delete("draft"));
      const events = await frame.element(({ log }) => log.map(([name]) => name));
      assert.deepEqual(events.slice(events.indexOf("ready")), ["ready", "paused", "resumed"]);
    });

    test("a widget that was turned off and on during an outage does not go on", async () => {
      const frame = await host.add("test.flicker");
      await frame.becomes("ready");
      relay.cut();
      await frame.becomes("paused");
      await gate.decide("test.flicker", "disable");
      await gate.decide("test.flicker", "enable");
      relay.mend();
      assert.equal(await frame.stopped(), "unapproved");
      assert.deepEqual(await frame.emitted("resumed"), []);
    });

    test("after a routine update a frame finishes on its own version, and the host hears of it", async () => {
      const frame = await host.add("test.update");
      await frame.becomes("ready");
      await gate.install(zipOf("test.update", "2.0.0"));
      await until("the event", async () => (await frame.emitted("outdated")).length === 1);
      const lazy = (client) => client.storage.list().then(async () => (await fetch("lazy.txt")).text());
      assert.equal(await frame.widget(lazy), "1.0.0");
      assert.equal(await (await host.add("test.update")).widget(lazy), "2.0.0");
      await gate.decide("test.update", "disable");
      assert.equal(await frame.stopped(), "unapproved");
    });

    test("a widget that is enabled again comes back, whether or not it had started", async () => {
      const frame = await addReopening(null);
      assert.equal(await frame.stopped(), "session");
      await give(await gate.session("test.flicker"));
      await frame.becomes("ready");

      await give(null);
      await gate.decide("test.flicker", "disable");
      assert.equal(await frame.stopped(), "unapproved");
      await gate.decide("test.flicker", "enable");
      await give(await gate.session("test.flicker"));
      await frame.becomes("ready");
      assert.equal((await frame.emitted("stopped")).length, 2);
    });

    test("a session that expired during a sleep is renewed under the cover", async () => {
      const frame = await addReopening(await gate.session("test.plain"));
      await frame.widget(() => void Object.assign(window, { typed: "a draft" }));
      await host.evaluate(() => {
        window.intercept = ({ params: { sessions } }) => {
          if (!sessions || sessions[0].state) return undefined;
          window.intercept = undefined;
          return Response.json({ result: { sessions: [{ state: "expired" }] } });
        };
        dispatchEvent(new Event("online"));
      });
      await until("the cover to lift", async () => (await frame.emitted("resumed")).length === 1);
      assert.equal(await frame.widget(() => typed), "a draft");
    });

    test("neither a session that stays expired nor nodes that disagree cause a tight loop", async () => {
      for (const states of [["expired"], ["outdated", "current"]]) {
        const frame = await addReopening(await gate.session("test.plain"));
        await frame.becomes("ready");
        const asked = await host.evaluate(async (given) => {
          let count = 0;
          window.intercept = () => Response.json({ result: { sessions: [{ state: given[count++ % given.length] }] } });
          dispatchEvent(new Event("online"));
          await new Promise((resolve) => setTimeout(resolve, 400));
          return count;
        }, states);
        assert.ok(asked > 0 && asked < 6, `${asked} requests`);
        assert.equal((await frame.emitted("outdated")).length, states.length - 1);
        await host.clear();
      }
    });

    test("a session is renewed before it expires, without a reload", async () => {
      const frame = await addRenewing(await gate.session("test.plain"));
      const first = await host.evaluate(() => calls.find(({ token }) => token).token);
      // Sessions that are opened within one second are alike.
      const renewed = await until("a new token", () =>
        gate.session("test.plain").then((next) => next.token !== first && next),
      );
      await host.evaluate(async (session) => {
        renewWith(session);
        await until(() => calls.at(-1).params.sessions?.[0].token === session.token);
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
      await host.evaluate((session) => renewWith(session), await gate.session("test.flicker"));
      assert.equal(await frame.stopped(), "unapproved");
      assert.equal((await frame.emitted("ready")).length, 1);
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
        window.intercept = ({ method }) => (method === "storage.batch" ? new Promise(() => {}) : undefined);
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
