// How a widget shows outside its frame: title, actions, menu, toasts and status items.

import { anything, arrayOf, object, oneOf, string, stringOfLength } from "../rpc/shape.ts";
import type { HeaderAction, MenuItem, Tone } from "../sdk/api.d.ts";
import { failure } from "../sdk/wire.ts";
import { checkLimit, type Methods, method, nullish } from "./method.ts";
import type { Manifest, Pane } from "./session.ts";

const MAX_ACTIONS = 4;
const MAX_MENU_ITEMS = 20;
const MAX_LABEL_LENGTH = 120;
const MAX_STATUS_LENGTH = 40;
const MAX_TOAST_LENGTH = 500;

export interface StatusItem {
  id: string;
  text: string;
  icon?: string;
  /** Starts with the widget's name. */
  tooltip: string;
  tone?: Tone;
  hidden: boolean;
  command?: string;
  alignment: string;
}

/** Each part is also the detail of the element's event of that name. */
export interface Look {
  title: { text: string; icon?: string };
  actions: { actions: (HeaderAction & { tooltip: string })[] };
  menu: { items: MenuItem[] };
  statusitems: { items: StatusItem[] };
}

export interface Toast {
  text: string;
  kind: Tone;
  /** The widget's name. */
  from: string;
}

export interface LookListener {
  show(change: Partial<Look>): void;
  toast(toast: Toast): void;
}

export const NO_LOOK: Look = {
  title: { text: "" },
  actions: { actions: [] },
  menu: { items: [] },
  statusitems: { items: [] },
};

const id = stringOfLength(1, 200);
const text = nullish(string);
const isTone = oneOf<Tone>("info", "success", "warning", "error");
const action = object({ id, icon: anything, title: text });
const separator = object({ separator: oneOf(true) });
const choice = object({ id, label: string, disabled: anything });
const menuItem = (value: unknown): value is MenuItem => separator(value) || choice(value);
const statusLook = object({ id: string, text, icon: anything, tooltip: text, tone: anything, hidden: anything });

/** Hosts put an icon in a class attribute, so anything but a name is dropped. */
function iconName(icon: unknown): string | undefined {
  return string(icon) && /^[a-z0-9-]{1,64}$/.test(icon) ? icon : undefined;
}

function clip(given: string, length: number): string {
  // A character takes at most two code units.
  const characters = [...given.slice(0, 2 * length + 1)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : given;
}

function tooltipOf({ name }: Manifest, tooltip: string | null | undefined): string {
  return tooltip ? `${name}: ${clip(tooltip, MAX_LABEL_LENGTH)}` : name;
}

function declaredStatusItems(widget: Manifest): StatusItem[] {
  return (widget.contributes.statusItems ?? []).map((item) => ({
    ...item,
    tooltip: tooltipOf(widget, item.tooltip),
    hidden: false,
    alignment: item.alignment ?? "right",
  }));
}

export function declaredLook(widget: Manifest, pane: Pane): Look {
  const title = { text: clip(pane.label, MAX_LABEL_LENGTH), icon: pane.icon ?? widget.icon };
  return { ...NO_LOOK, title, statusitems: { items: declaredStatusItems(widget) } };
}

export function lookMethods(widget: Manifest, pane: Pane, { show, toast }: LookListener): Methods {
  const declared = declaredLook(widget, pane);
  let statusItems = declared.statusitems.items;

  return {
    "ui.setTitle": method("{text, icon?}", object({ text: string, icon: anything }), (given) => {
      const shown = clip(given.text, MAX_LABEL_LENGTH) || declared.title.text;
      show({ title: { text: shown, icon: iconName(given.icon) ?? declared.title.icon } });
    }),
    "ui.setHeaderActions": method(
      "{actions: [{id, icon, title}]}",
      object({ actions: arrayOf(action, Infinity) }),
      (given) => {
        checkLimit(given.actions.length, MAX_ACTIONS, "header actions");
        const actions = given.actions.map((each) => {
          const title = clip(each.title || each.id, MAX_LABEL_LENGTH);
          return { id: each.id, icon: iconName(each.icon), title, tooltip: tooltipOf(widget, title) };
        });
        show({ actions: { actions } });
      },
    ),
    "ui.setContextMenu": method(
      "{items: [{id, label, disabled?} or {separator: true}]}",
      object({ items: arrayOf(menuItem, Infinity) }),
      (given) => {
        checkLimit(given.items.length, MAX_MENU_ITEMS, "menu items");
        const items = given.items.map((item): MenuItem => {
          if (separator(item)) return { separator: true };
          return { id: item.id, label: clip(item.label, MAX_LABEL_LENGTH), disabled: Boolean(item.disabled) };
        });
        show({ menu: { items } });
      },
    ),
    "ui.toast": method("{text, kind?}", object({ text: string, kind: anything }), (given) => {
      const kind = isTone(given.kind) ? given.kind : "info";
      toast({ text: clip(given.text, MAX_TOAST_LENGTH), kind, from: widget.name });
    }),
    "ui.setStatusItem": method("{id, text?, icon?, tooltip?, tone?, hidden?}", statusLook, (given) => {
      const base = declared.statusitems.items.find((item) => item.id === given.id);
      if (!base) throw failure("not_found", "No status item has that id; declare it in contributes.statusItems.");
      const restyled: StatusItem = {
        ...base,
        text: clip(given.text ?? base.text, MAX_STATUS_LENGTH),
        icon: iconName(given.icon) ?? base.icon,
        tooltip: string(given.tooltip) ? tooltipOf(widget, given.tooltip) : base.tooltip,
        tone: isTone(given.tone) ? given.tone : undefined,
        hidden: Boolean(given.hidden),
      };
      statusItems = statusItems.map((item) => (item.id === base.id ? restyled : item));
      show({ statusitems: { items: statusItems } });
    }),
  };
}
