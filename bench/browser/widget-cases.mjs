// How long a running widget waits for its host's own API and for storage.
import { openHost, puppet, startGate } from "../../integration/browser/support/frames.mjs";

// In these, `ask` runs in the widget and is timed. It can call the methods of `offerApi`, and use the helpers of `equip`.
const CASES = [
  {
    name: "The host's method, each call awaited",
    usual: 100,
    unit: "calls",
    ask: async (client, count) => {
      for (let n = 0; n < count; n++) check((await client.call("app.records", { count: 1 })).length, 1);
    },
  },
  {
    name: "The host's method",
    usual: 1000,
    unit: "records in the result",
    ask: async (client, count) => check((await client.call("app.records", { count })).length, count),
  },
  {
    name: "The host's context",
    usual: 1000,
    unit: "records",
    ask: async (client, count) => {
      await client.call("app.setContext", { count });
      check(client.context.records.length, count);
    },
  },
  {
    name: "The host's events, sent at once",
    usual: 1000,
    unit: "events",
    ask: async (client, count) => check(await eventsDuring(() => client.call("app.emit", { count })), count),
  },
  {
    name: "100 of the host's events, one at a time",
    usual: 1000,
    unit: "records in the context",
    prepare: (client, count) => client.call("app.setContext", { count }),
    ask: async (client) => {
      for (let n = 0; n < 100; n++) check(await eventsDuring(() => client.call("app.emit", { count: 1 })), 1);
    },
  },
  {
    name: "`storage.set`, called at once",
    usual: 100,
    unit: "keys",
    ask: ({ storage }, count) => times(count, (n) => storage.set(`${count}/${n}`, NOTE)),
  },
  {
    name: "`storage.get`, called at once",
    usual: 100,
    unit: "keys",
    prepare: ({ storage }, count) => times(count, (n) => storage.set(`${count}/${n}`, NOTE)),
    ask: ({ storage }, count) => times(count, async (n) => check(await storage.get(`${count}/${n}`), NOTE)),
  },
  {
    name: "`storage.entries`",
    usual: 100,
    unit: "keys",
    prepare: ({ storage }, count) => times(count, (n) => storage.set(`${count}/${n}`, NOTE)),
    ask: async ({ storage }, count) => check((await storage.entries(`${count}/`)).length, count),
  },
  {
    name: "`storage.update` of one key, called at once",
    usual: 100,
    unit: "calls",
    prepare: ({ storage }) => storage.set("count", 0),
    ask: async ({ storage }, count) => {
      await times(count, () => storage.update("count", (before) => before + 1));
      check(await storage.get("count"), count);
    },
  },
  {
    name: "`storage.set`",
    usual: 100,
    unit: "KB",
    ask: ({ storage }, kilobytes) => storage.set("large", "x".repeat(1000 * kilobytes)),
  },
];

/** Runs in the host page. */
function offerApi(frame) {
  const records = (length) => Array.from({ length }, (_, id) => ({ id, name: `Order ${id}`, tags: ["open", "paid"] }));
  frame.methods = {
    "app.records": { run: ({ count }) => records(count) },
    "app.setContext": { run: ({ count }) => void Object.assign(frame, { context: { records: records(count) } }) },
    "app.emit": {
      run({ count }) {
        for (const record of records(count)) frame.emit("app.changed", record);
      },
    },
  };
}

/** Runs in the widget. */
function equip(client) {
  let events = 0;
  client.on("app.changed", () => events++);
  window.eventsDuring = async (act) => {
    events = 0;
    await act();
    return events;
  };
  window.check = (got, wanted) => {
    if (got !== wanted) throw new Error(`Got ${got}, not ${wanted}.`);
  };
  window.times = (length, call) => Promise.all(Array.from({ length }, (_, n) => call(n)));
  window.NOTE = "A note. ".repeat(25);
}

export async function* widgetCases() {
  const gate = await startGate({ "bench.notes": puppet({ permissions: ["storage"] }) });
  const host = await openHost("chromium", gate);
  const frame = await host.add("bench.notes");
  await frame.element(offerApi);
  await frame.widget(equip);

  for (const { prepare, ask, ...row } of CASES) {
    async function time(size) {
      await frame.widget((client) => client.call("app.setContext", { count: 0 }));
      if (prepare) await frame.widget(prepare, size);
      const timed = `async (...args) => {
        const start = performance.now();
        await (${ask})(...args);
        return performance.now() - start;
      }`;
      return frame.widget(timed, size);
    }
    yield { ...row, time };
  }
  host.close();
  gate.stop();
}
