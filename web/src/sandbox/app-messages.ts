// The names that the MCP Apps proxy keeps for itself.

/** A method that starts with this is never relayed. */
export const RESERVED = "ui/notifications/sandbox-";

/** From an opaque view to its proxy. */
export const VIEW_PROBLEM = "ui/notifications/sandbox-view-problem";
