// The storage methods, and the news of writes that a widget's frames share.

import { anything, arrayOf, object, string } from "../rpc/shape.ts";
import { requirePermission } from "./grants.ts";
import { type Method, type Methods, method } from "./method.ts";
import type { Session } from "./session.ts";
import { StorageQueue } from "./storage-queue.ts";
import type { Caller } from "./transport.ts";

const keyList = arrayOf(string, Infinity);

/** `tell` gets the keys that this frame writes, and those that the widget's other frames write for this user, in any tab. */
export function storageMethods(
  { widget, user, token }: Session,
  caller: Caller,
  lifetime: AbortSignal,
  tell: (keys: string[]) => void,
): Methods {
  const space = JSON.stringify(["widget-storage", caller.url, widget.id, user ?? token]);
  const others = new BroadcastChannel(space);
  // Another version of the widget may be open, with other permissions.
  others.onmessage = ({ data }) => keyList(data) && widget.permissions.includes("storage") && tell(data);
  lifetime.addEventListener("abort", () => others.close());

  const queue = new StorageQueue(space, caller, lifetime, (keys) => {
    // Writes go on after the frame has closed.
    const channel = lifetime.aborted ? new BroadcastChannel(space) : others;
    channel.postMessage(keys);
    if (lifetime.aborted) channel.close();
    else tell(keys);
  });

  const forward =
    (name: string): Method =>
    ({ key, prefix, value }, _signal, peer) => {
      requirePermission(widget, "storage");
      return queue.call({ method: name, params: { key, prefix, value } }, peer.caughtUp);
    };
  const update = method(
    "{key, change}",
    object({ key: string, change: anything }),
    ({ key, change }, _signal, peer) => {
      const run = async (value: unknown): Promise<unknown> =>
        (await peer.ask("storage.change", { change, value })).value;
      return queue.update(key, run, peer.caughtUp);
    },
  );

  const forwarded = ["storage.get", "storage.list", "storage.entries", "storage.set", "storage.delete"];
  return {
    ...Object.fromEntries(forwarded.map((name) => [name, forward(name)])),
    "storage.update": (...given) => {
      requirePermission(widget, "storage");
      return update(...given);
    },
  };
}
