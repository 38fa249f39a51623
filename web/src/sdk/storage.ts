// client.storage. The host orders and batches the calls, so that they are sent even if this page goes.

import { type Handler, handler } from "../rpc/channel.ts";
import { anything, integer, object } from "../rpc/shape.ts";
import type { Client } from "./api.d.ts";
import { failure } from "./wire.ts";

interface Update {
  change(value: never): unknown;
  /** What its last run threw. */
  thrown?: { error: unknown } | undefined;
}

/** `change` answers the host's `storage.change`, by which it runs an update's function when its turn has come. */
export function openStorage(call: Client["call"]): { storage: Client["storage"]; change: Handler } {
  const updates = new Map<number, Update>();
  let lastUpdate = 0;

  const storage: Client["storage"] = {
    get: async <T>(key: string) => (await call<{ value: T }>("storage.get", { key })).value,
    set: (key, value) => call("storage.set", { key, value: value ?? null }),
    delete: (key) => call("storage.delete", { key }),
    list: async (prefix) => (await call<{ keys: string[] }>("storage.list", { prefix })).keys,
    entries: async <T>(prefix?: string) =>
      (await call<{ entries: [string, T][] }>("storage.entries", { prefix })).entries,
    async update<T>(key: string, change: (value: T | null) => T): Promise<T> {
      const id = ++lastUpdate;
      const update: Update = { change };
      updates.set(id, update);
      try {
        return (await call<{ value: T }>("storage.update", { key, change: id })).value;
      } catch (error) {
        throw update.thrown ? update.thrown.error : error;
      } finally {
        updates.delete(id);
      }
    },
  };

  const change = handler(object({ change: integer, value: anything }), (asked) => {
    const update = updates.get(asked.change);
    if (!update) throw failure("not_found", "No such update is under way; call client.storage.update.");
    try {
      const value = update.change(asked.value as never);
      // Later calls wait for this one, so a function that waited for one of them would wait for ever.
      if (value === undefined || value instanceof Promise) {
        throw failure("invalid_params", "The function of storage.update must return the new value, and not be async.");
      }
      update.thrown = undefined;
      return { value: structuredClone(value) };
    } catch (error) {
      update.thrown = { error };
      throw failure("cancelled", "The update's function threw.");
    }
  });
  return { storage, change };
}
