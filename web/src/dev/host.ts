// Stands in for a host's own API: its script, its context and its events.

import { reasonOf } from "../common/reason.ts";
import { fill, literal } from "../console/dom.ts";
import { byId, frame } from "./page.ts";

const context = byId<HTMLTextAreaElement>("context");
let shown = "";

/** Returns why the script failed, if it did. */
export async function setUpHost(scriptName: string): Promise<string | undefined> {
  onSubmit("context-form", () => {
    frame.context = JSON.parse(context.value || "{}");
    shown = context.value;
  });
  onSubmit("event-form", () => {
    const params = JSON.parse(byId<HTMLInputElement>("event-params").value || "{}");
    frame.emit(byId<HTMLInputElement>("event-name").value.trim(), params);
  });

  let problem: string | undefined;
  try {
    if (scriptName) await runScript();
  } catch (error) {
    problem = `${scriptName}: ${reasonOf(error)}`;
  }
  const names = Object.keys(frame.methods);
  fill(
    byId("host-methods"),
    names.length > 0
      ? ["Methods: ", names.map((name, index) => [index > 0 && ", ", literal(name)])]
      : ["To answer a host's own methods, give ", literal("--host-script"), " a module that sets them."],
  );
  showContext();
  return problem;
}

async function runScript(): Promise<void> {
  const { default: setUp } = await import(new URL("host-script.js", location.href).href);
  if (typeof setUp !== "function") throw new Error("its default export must be a function (frame)");
  await setUp(frame);
}

/** The script may change the context too. What a person has typed but not set stays. */
export function showContext(): void {
  if (context.value !== shown) return;
  shown = JSON.stringify(frame.context, null, 2);
  context.value = shown;
}

function onSubmit(id: string, act: () => void): void {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    try {
      act();
      fill(byId("host-problem"));
    } catch (error) {
      fill(byId("host-problem"), reasonOf(error));
    }
  });
}
