// One interface types both ends of a host's API. tsc fails if a line that is marked as an error is accepted.

import type { WidgetFrameElement } from "../src/package/widget-frame.ts";
import { connect, useVisibility } from "../src/sdk/api.js";

interface HelpDesk {
  methods: {
    "ticket.addComment"(params: { text: string }): { id: number };
    "ticket.close"(): void;
  };
  events: { "ticket.commented": { id: number } };
  context: { ticket: { subject: string }; locale: string };
}

export async function useInAWidget(): Promise<void> {
  const client = await connect<HelpDesk>();
  (await client.call("ticket.addComment", { text: "Done" })).id satisfies number;
  await client.call("ticket.close");
  client.on("ticket.commented", ({ id }) => id satisfies number);
  client.on("context", ({ context }) => context.ticket?.subject satisfies string | undefined);
  client.on("theme", ({ mode }) => mode satisfies string);
  useVisibility(client, {});

  // @ts-expect-error: no such method
  await client.call("ticket.delete");
  // @ts-expect-error: the text is a string
  await client.call("ticket.addComment", { text: 7 });
  // @ts-expect-error: the params are missing
  await client.call("ticket.addComment");
  // @ts-expect-error: no such event
  client.on("ticket.deleted", () => {});
  // @ts-expect-error: a widget without the permission has no ticket
  client.context.ticket.subject;
  // @ts-expect-error: only the host writes the context
  client.context.locale = "pt";
}

export function host(frame: WidgetFrameElement<HelpDesk>): void {
  const close = { run: () => {} };
  frame.methods = {
    "ticket.close": close,
    "ticket.addComment": {
      permission: "tickets:write",
      async run({ text }, { fail }) {
        // @ts-expect-error: a widget may send anything
        text.trim();
        if (typeof text !== "string") throw fail("invalid_params", "Send {text}.");
        return { id: text.length };
      },
    },
  };
  frame.context = { locale: "en" };
  frame.contextPermissions = { ticket: "tickets:read" };
  frame.emit("ticket.commented", { id: 7 }, { permission: "tickets:read" });

  // @ts-expect-error: a method is missing
  frame.methods = { "ticket.close": close };
  // @ts-expect-error: the id is a number
  frame.methods = { "ticket.close": close, "ticket.addComment": { run: () => ({ id: "7" }) } };
  // @ts-expect-error: the subject is a string
  frame.context = { ticket: { subject: 7 } };
  // @ts-expect-error: no such key, so the ticket would go to every widget
  frame.contextPermissions = { tickets: "tickets:read" };
  // @ts-expect-error: the id is a number
  frame.emit("ticket.commented", { id: "7" });
  // @ts-expect-error: the params are missing
  frame.emit("ticket.commented");
}

export async function withoutAnInterface(frame: WidgetFrameElement): Promise<void> {
  frame.methods = { "any.name": { run: ({ any }) => any } };
  frame.context = { any: 1 };
  frame.emit("any.event");
  const client = await connect();
  (await client.call<number>("any.name", { any: 1 })) satisfies number;
  client.on("any.event", ({ any }) => any);
  client.on("focus", ({ focused }) => focused satisfies boolean);
}
