// caddy-widgets/page has types alone. The server adds the runtime to a page.

export type * from "../runtime/api.ts";
