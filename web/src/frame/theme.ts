import { object, oneOf, optional, recordOf, type Shaped, string } from "../rpc/shape.ts";
import type { Theme } from "../sdk/api.d.ts";

/** What a host may say about the theme. The rest follows the system and the defaults. */
export const themeChoice = object({ mode: optional(oneOf("dark", "light")), vars: optional(recordOf(string)) });
export type ThemeChoice = Shaped<typeof themeChoice>;

export const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const COMMON = {
  "--am-font": "system-ui, sans-serif",
  "--am-font-mono": "ui-monospace, monospace",
  "--am-radius": "6px",
  "--am-pane-hue": "218",
};

const COLORS = {
  light: {
    "--am-bg": "#ffffff",
    "--am-fg": "#1c2128",
    "--am-muted": "#5c6672",
    "--am-accent": "#1f5fd0",
    "--am-border": "#d3d8df",
    "--am-error": "#c1272d",
    "--am-warning": "#8f5b00",
    "--am-success": "#1b7740",
  },
  dark: {
    "--am-bg": "#191d23",
    "--am-fg": "#e4e8ee",
    "--am-muted": "#9aa4b1",
    "--am-accent": "#7cacff",
    "--am-border": "#39414c",
    "--am-error": "#ff8a85",
    "--am-warning": "#e6b450",
    "--am-success": "#63cf8d",
  },
};

export function resolveTheme({ mode = prefersDark.matches ? "dark" : "light", vars }: ThemeChoice): Theme {
  return { mode, vars: { ...COLORS[mode], ...COMMON, ...vars } };
}
