// The page of `caddy widgets dev`: an ordinary host of <widget-frame>, with instruments beside it.

import { el, fill } from "../console/dom.ts";
import type { Session } from "../frame/session.ts";
import { clearActivity } from "./activity.ts";
import { watchCalls } from "./calls.ts";
import { showContributions } from "./contributions.ts";
import { showFaults } from "./faults.ts";
import { setUpHost, showContext } from "./host.ts";
import { followDevServer } from "./hot-reload.ts";
import { byId, check, choices, frame, onChange } from "./page.ts";
import { RELOADED } from "./reloaded.ts";
import { followState, post, type State } from "./state.ts";
import { StorageView } from "./storage.ts";
import { showProblems, showStatus, showSummary } from "./summary.ts";

const user = byId<HTMLInputElement>("user");
const storage = new StorageView(restart);
let state: State | undefined;
let session: Session | undefined;
let hostSetUp: Promise<string | undefined> | undefined;

async function openSession(): Promise<Session> {
  const response = await post(`session?${new URLSearchParams({ user: choices.get("user") || "you" })}`);
  const opened: Session = await response.json();
  session = opened;
  storage.show(opened);
  return opened;
}

function restart(): void {
  if (!state?.widget) return;
  const { panes } = state.widget.contributes;
  const chosen = panes.find(({ name }) => name === choices.get("pane")) ?? panes[0];
  byId("pane-field").hidden = panes.length < 2;
  fill(
    byId("pane"),
    panes.map(({ name, label }) => el("option", { value: name, selected: name === chosen?.name }, label)),
  );

  clearActivity();
  frame.setAttribute("pane", chosen?.name ?? "");
  frame.toggleAttribute("allow-trusted", state.allowTrusted);
  frame.session = openSession;
  frame.reload();
}

async function stateChanged(next: State): Promise<void> {
  hostSetUp ??= setUpHost(next.hostScript);
  const hostProblem = await hostSetUp;
  const before = state;
  state = next;
  const isNewVersion = next.revision !== before?.revision;
  // A page cannot unload a trusted widget's module.
  if (before && (next.page !== before.page || (isNewVersion && before.widget?.kind === "trusted"))) {
    location.reload();
    return;
  }
  showSummary(next);
  const title = next.widget
    ? "The latest version cannot run, so the one before it is shown"
    : "The widget cannot run yet";
  showProblems([
    { tone: "danger", title, text: next.problem },
    { tone: "danger", title: "The host script failed", text: hostProblem },
    { tone: "attention", text: next.note },
  ]);
  // If the dev server stays down, the command reports a problem, and later a new revision.
  followDevServer(next.socket, () => state?.problem || restart());
  if (isNewVersion) restart();
}

function serverLost(): void {
  const text = "Run caddy widgets dev again, and this page will go on.";
  showProblems([{ tone: "attention", title: "The command has ended", text }]);
}

function setTheme(mode: string | null): void {
  if (mode === "light" || mode === "dark") {
    frame.theme = { mode };
    document.documentElement.style.colorScheme = mode;
  }
  check("theme", frame.theme.mode);
}

watchCalls((event) => {
  if (event === "storage") void storage.refresh();
  if (event === "context") showContext();
});
showFaults(() => session?.url ?? "");
addEventListener("message", ({ data }) => {
  // A dev server reloads a page when it cannot swap a module, which on an opaque origin would stop the widget.
  if (data === RELOADED && state?.isDevServer && !state.ownOrigins) restart();
});
showContributions();
showStatus();
new MutationObserver(showStatus).observe(frame, { attributeFilter: ["data-status"] });
frame.openPane = ({ view }) => view;

user.value = choices.get("user") || "you";
for (const name of ["user", "pane"]) {
  onChange(name, (value) => {
    choices.set(name, value);
    restart();
  });
}
onChange("mode", (mode) => post(`mode?${mode}`));
onChange("theme", (mode) => {
  choices.set("theme", mode);
  setTheme(mode);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => setTheme(choices.get("theme")));
setTheme(choices.get("theme"));
byId("restart").onclick = restart;

followState(stateChanged, serverLost);
