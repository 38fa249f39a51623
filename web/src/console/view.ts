import type { Content } from "./dom.ts";
import type { Session, Widget } from "./types.ts";

/** What a view is opened with. */
export interface Visit {
  session: Session;
  widgets: Promise<Widget[]>;
  /** Opens the present address afresh. */
  reload(): Promise<void>;
}

export interface View {
  title: string;
  content: Content;
  /** Hears of a list that was read after the view was. */
  refresh?(widgets: Widget[]): void;
}

export const widgetAddress = (id: string): string => `#/widgets/${id}`;
