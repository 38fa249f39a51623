import type { Content } from "./dom.ts";
import type { Install } from "./install.ts";
import type { Place } from "./place.ts";
import type { Session, Widget } from "./types.ts";

/** What a view is opened with. */
export interface Visit {
  session: Session;
  widgets: Promise<Widget[]>;
  /** What follows the question mark in the address. */
  query: URLSearchParams;
  place: Place;
  install: Install;
  /** Whether another view has been opened since. Then `reload` and `go` leave that one where it is. */
  isOver(): boolean;
  /** Opens the present address afresh. */
  reload(): Promise<void>;
  go(address: string): Promise<void>;
}

export interface View {
  title: string;
  content: Content;
  /** Set if the view offers an approval. A finished install then does not navigate away from it. */
  isReview?: boolean;
  /** Called with each list of widgets that is read after the view has opened. */
  refresh?(widgets: Widget[]): void;
}

export const widgetAddress = (id: string): string => `#/widgets/${id}`;

export function auditAddress(filter: URLSearchParams): string {
  return filter.size > 0 ? `#/audit?${filter}` : "#/audit";
}
