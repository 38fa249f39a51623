// The variables that every remote can count on, whatever its host defines.

import { lightness } from "../common/lightness.ts";

/** A name; the shadcn variable that it follows, if the host has it; else its value on light and on dark. */
type Token = [name: string, shadcn: string, light: string, dark?: string];

const TOKENS: Token[] = [
  ["--color-background", "--background", "#ffffff", "#121316"],
  ["--color-surface", "--card", "#ffffff", "#1c1e22"],
  ["--color-surface-muted", "--muted", "#f2f3f5", "#282b31"],
  ["--color-text", "--foreground", "#17191c", "#eceef1"],
  ["--color-text-muted", "--muted-foreground", "#565c66", "#a6acb7"],
  ["--color-text-subtle", "--muted-foreground", "#6e7480", "#8b919d"],
  ["--color-border", "--border", "#dfe2e6", "#33373e"],
  ["--color-border-strong", "--input", "#b9bec7", "#50555f"],
  ["--color-accent", "--primary", "#2458d3", "#86aaff"],
  ["--color-accent-text", "--primary-foreground", "#ffffff", "#0d1830"],
  ["--color-danger", "--destructive", "#bb2a21", "#ff948a"],
  ["--color-success", "", "#17753f", "#66d394"],
  ["--color-warning", "", "#935700", "#f5bb5c"],
  ["--color-info", "", "#0c6a9e", "#72c4f2"],
  ["--chart-1", "", "#2458d3", "#86aaff"],
  ["--chart-2", "", "#c75b12", "#ffa366"],
  ["--chart-3", "", "#13866b", "#57d1b1"],
  ["--chart-4", "", "#9541c2", "#d19af0"],
  ["--chart-5", "", "#c42f66", "#fa8fb6"],
  ["--chart-6", "", "#82730a", "#d9cb5f"],
  ["--font-sans", "", "system-ui, sans-serif"],
  ["--font-mono", "", "ui-monospace, monospace"],
  ["--radius-sm", "", "4px"],
  ["--radius-md", "", "8px"],
  ["--radius-lg", "--radius", "12px"],
];

/** Older shadcn themes hold only the arguments of hsl(). */
const BARE_HSL = /^[\d.]+(deg)? [\d.]+% [\d.]+%$/;

/** Goes by the text's colour, since many dark themes set no color-scheme. */
export function withPalette(vars: Record<string, string>, textColor: string): Record<string, string> {
  const onDark = lightness(textColor) > 0.55;
  const defaults = TOKENS.map(([name, shadcn, light, dark = light]) => [
    name,
    vars[shadcn]?.replace(BARE_HSL, "hsl($&)") ?? (onDark ? dark : light),
  ]);
  return { ...Object.fromEntries(defaults), ...vars };
}
