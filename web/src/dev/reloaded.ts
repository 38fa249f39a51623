/** The window message by which the probe says that its page has reloaded itself. */
export const RELOADED = "caddy-widgets:dev-reloaded";
