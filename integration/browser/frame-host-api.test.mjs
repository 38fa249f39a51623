// The host's own API: its methods, events and context reach a widget only by the grants that Caddy confirms.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { BROWSERS } from "./support/browsers.mjs";
import { openHost, puppet, startGate } from "./support/frames.mjs";
import { startRelay } from "./support/relay.mjs";

const GRANTS = ["tickets:read", "tickets:write"];
const TICKET = { subject: "<b>Help</b>", tags: ["new"] };

/** Runs in the host page. The context comes before its permissions, which must leak nothing. */
function offerApi(frame, ticket) {
  frame.ran = [];
  frame.methods = {
    "ticket.addComment": { permission: "tickets:write", run: (params, { widget }) => frame.ran.push([params, widget]) },
    "app.nothing": { run: async () => null },
    "app.refuse": { run: (_params, { fail }) => Promise.reject(fail("not_found", "No such ticket.")) },
    "app.crash": { run: () => JSON.parse("the host's own words") },
  };
  frame.context = { ticket, locale: "en" };
  frame.contextPermissions = { ticket: "tickets:read" };
}

/** Runs in a widget. */
function listen(client) {
  for (const name of ["context", "ticket.closed", "app.done"]) client.on(name, (params) => heard.push([name, params]));
}

const addComment = (client) => refusal(client.call("ticket.addComment", { text: "Done" }));
const DENIED = { code: 1001, name: "permission_denied", data: { permission: "tickets:write" } };

for (const browser of BROWSERS) {
  describe(`the host's API in ${browser}`, () => {
    let gate;
    let relay;
    let host;

    async function open(what) {
      const frame = await host.add(what);
      await frame.element(offerApi, TICKET);
      await frame.widget(listen);
      await settle(frame);
      await frame.widget(() => void heard.splice(0));
      return frame;
    }

    /** Resolves to the host's events that the widget has heard, once all that was sent has arrived. */
    const settle = (frame) =>
      frame.widget(async (client) => {
        await client.call("app.nothing");
        return heard.filter(([name]) => name === "context" || name.includes("."));
      });

    before(async () => {
      const settings = GRANTS.map((name) => `permission ${name} "Words for ${name}"`).join("\n");
      const packages = { "acme.granted": puppet({ permissions: GRANTS }), "acme.bare": puppet() };
      gate = await startGate({ ...packages, "acme.revoked": puppet({ permissions: GRANTS }) }, { settings });
      relay = await startRelay(gate.origins.gate);
      host = await openHost(browser, { ...gate, url: `${relay.origin}/gate` });
    });
    afterEach(() => host.clear());
    after(() => Promise.all([host?.close(), gate?.stop()]));

    test("a granted call runs in the page, with no request to Caddy", async () => {
      const frame = await open("acme.granted");
      assert.equal(await frame.widget((client) => client.call("ticket.addComment", { text: "Done" })), 1);
      assert.deepEqual(await frame.element(({ ran }) => ran), [
        [{ text: "Done" }, { id: "acme.granted", version: "1.0.0", pane: "main" }],
      ]);
      assert.deepEqual(await host.evaluate(() => calls.filter(({ method }) => method !== "session.watch")), []);

      const outcomes = await frame.widget((client) =>
        Promise.all(
          ["app.nothing", "app.refuse", "app.crash", "app.none", "constructor"].map((name) =>
            client.call(name).catch((error) => `${error.name}: ${error.message}`),
          ),
        ),
      );
      assert.deepEqual(outcomes, [
        null,
        "not_found: No such ticket.",
        "internal: The host page failed; its console says why.",
        "method_not_found: app.none is not supported.",
        "method_not_found: constructor is not supported.",
      ]);
    });

    test("methods, events and context need Caddy's grant, whatever the page's session says", async () => {
      const misleading = await gate.session("acme.bare");
      misleading.widget.permissions = GRANTS;
      const [granted, bare] = [await open("acme.granted"), await open(misleading)];
      for (const frame of [granted, bare]) {
        await frame.element((element) => {
          element.emit("ticket.closed", { id: 7 }, { permission: "tickets:read" });
          element.emit("app.done");
          element.context = { ...element.context, ticket: null };
        });
      }
      assert.deepEqual(await settle(granted), [
        ["context", { context: { ticket: null, locale: "en" } }],
        ["ticket.closed", { id: 7 }],
        ["app.done", {}],
      ]);
      assert.equal(await granted.widget(addComment), null);

      assert.deepEqual(await settle(bare), [["app.done", {}]]);
      assert.deepEqual(await bare.widget((client) => client.context), { locale: "en" });
      assert.deepEqual(await bare.widget(async (client) => (await client.call("hello")).context), { locale: "en" });
      assert.deepEqual(await bare.widget(addComment), DENIED);
      assert.deepEqual(await bare.element(({ ran }) => ran), []);
      const identify = (client) => refusal(client.net.fetch("https://a.test", { identify: true }));
      assert.deepEqual((await bare.widget(identify)).data, { permission: "identity" });
    });

    test("a method that is an instance of a class keeps its permission and its this", async () => {
      const [granted, bare] = [await open("acme.granted"), await open("acme.bare")];
      for (const frame of [granted, bare]) {
        await frame.element((element) => {
          class AddComment {
            #next = 7;
            get permission() {
              return "tickets:write";
            }
            run() {
              return this.#next;
            }
          }
          element.methods = { "ticket.addComment": new AddComment() };
        });
      }
      assert.deepEqual(await bare.widget(addComment), DENIED);
      assert.equal(await granted.widget((client) => client.call("ticket.addComment")), 7);
    });

    test("a widget reads the context from the start, and cannot write it", async () => {
      const options = { context: { ticket: TICKET }, contextPermissions: { ticket: "tickets:read" } };
      const frame = await host.add("acme.granted", options);
      const attempts = await frame.widget(async (client) => [
        Reflect.set(client, "context", {}),
        Reflect.set(client.context.ticket.tags, 0, "mine"),
        (await refusal(client.call("context.set", { ticket: null }))).name,
        client.context,
      ]);
      assert.deepEqual(attempts, [false, false, "method_not_found", { ticket: TICKET }]);
      assert.deepEqual(await frame.element(({ context }) => context), { ticket: TICKET });
    });

    test("a host cannot shadow a built-in name, or open something to all by a slip", async () => {
      const frame = await open("acme.granted");
      const groups = await frame.widget((client) =>
        Object.keys(client).filter((key) => key !== "info" && typeof client[key] === "object"),
      );
      assert.ok(groups.includes("storage"));
      const accepted = await frame.element(
        (element, names) => {
          const run = () => "the host's";
          const slips = [
            ...names.map((name) => () => Object.assign(element, { methods: { [name]: { run } } })),
            () => Object.assign(element, { methods: { "app.a": { permissions: "tickets:write", run } } }),
            () => Object.assign(element, { methods: { "app.a": { permission: undefined, run } } }),
            () => Object.assign(element, { contextPermissions: { ticket: undefined } }),
            () => Object.assign(element.context, { locale: "pt" }),
            () => element.emit("dispose"),
            () => element.emit("app.done", {}, "tickets:read"),
          ];
          return slips.flatMap((slip, index) => {
            try {
              slip();
              return [index];
            } catch (error) {
              return error instanceof TypeError ? [] : [String(error)];
            }
          });
        },
        ["hello", "$/cancel", ...groups.map((group) => `${group}.get`)],
      );
      assert.deepEqual(accepted, []);
      assert.equal(await frame.widget(async (client) => typeof (await client.theme.get()).mode), "string");
    });

    test("nothing passes during an outage, and afterwards only to a widget that is still approved", async () => {
      const frames = [await open("acme.granted"), await open("acme.revoked")];
      relay.cut();
      for (const frame of frames) {
        await frame.becomes("paused");
        await frame.element((element) => {
          element.context = { ticket: "later" };
          element.emit("ticket.closed", { id: 7 });
        });
        const during = await frame.widget(async (client) => {
          window.waiting = refusal(client.call("ticket.addComment"));
          return [(await client.call("hello")).context.ticket, heard.filter(([name]) => /context|ticket/.test(name))];
        });
        assert.deepEqual(during, [TICKET, []]);
        assert.deepEqual(await frame.element(({ ran }) => ran), []);
      }
      await gate.decide("acme.revoked", "disable");
      relay.mend();

      assert.equal(await frames[0].widget(() => waiting), null);
      assert.deepEqual(
        (await settle(frames[0])).map(([name]) => name),
        ["context", "ticket.closed"],
      );
      assert.equal(await frames[1].stopped(), "unapproved");
      assert.deepEqual(await frames[1].element(({ ran }) => ran), []);
    });
  });
}
