import type { View, Visit } from "./view.ts";
import { auditView } from "./views/audit.ts";
import { catalogView } from "./views/catalog.ts";
import { keysView } from "./views/keys.ts";
import { waitingView } from "./views/waiting.ts";
import { widgetView } from "./views/widget.ts";
import { widgetsView } from "./views/widgets.ts";

export interface Route {
  /** The section's address, which is a fragment since the server has one page. */
  address: string;
  label: string;
  open(visit: Visit): Promise<View>;
}

export const WAITING: Route = { address: "#/", label: "Waiting", open: waitingView };
const WIDGETS: Route = { address: "#/widgets", label: "Widgets", open: widgetsView };

export const SECTIONS: Route[] = [
  WAITING,
  WIDGETS,
  { address: "#/catalog", label: "Catalog", open: catalogView },
  { address: "#/keys", label: "Keys", open: keysView },
  { address: "#/audit", label: "Audit", open: auditView },
];

export function routeFor(address: string): Route {
  const id = /^#\/widgets\/([\w-][\w.-]*)$/.exec(address)?.[1];
  if (id) return { ...WIDGETS, open: (visit) => widgetView(id, visit) };
  return SECTIONS.find((section) => section.address === address) ?? WAITING;
}
