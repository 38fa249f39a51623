// caddy-widgets/widget-frame has types alone. The element loads its own script again by URL, so it cannot be bundled.

export type { HostCall, HostMethod, HostMethods } from "../frame/host-api.ts";
export type { WidgetFrameElement } from "../frame/main.ts";
