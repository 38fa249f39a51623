import { actAs, api, hasStatus } from "./api.ts";
import { cancelConfirmation } from "./confirm.ts";
import { el, fill, isolated } from "./dom.ts";
import { failedView } from "./failed.ts";
import { explain } from "./format.ts";
import { announceFailure, clearNotices, noticeArea } from "./notices.ts";
import { shell } from "./shell.ts";
import { returnFromProvider, signIn, signInPage, takeTokenFromAddress } from "./sign-in.ts";
import type { Session } from "./types.ts";

const root = el("div");
let signedIn: AbortController | undefined;

function leaveConsole(): void {
  signedIn?.abort();
  signedIn = undefined;
  cancelConfirmation();
  clearNotices();
}

async function showSignIn(problem?: string, askAgain = false): Promise<void> {
  leaveConsole();
  fill(root);
  const page = await signInPage({ problem, askAgain }, showConsole);
  if (signedIn) return; // a sign-in link was followed meanwhile
  clearNotices();
  document.title = "Sign in · Widget console";
  fill(root, page);
  root.querySelector<HTMLElement>("button, input")?.focus();
}

function showConsole(session: Session): void {
  leaveConsole();
  signedIn = new AbortController();
  actAs(session.who, followSession);
  fill(root, shell(session, signOut, signedIn.signal));
}

/** The session has ended, or another tab has made it someone else's. */
async function followSession(error: Error, wasAction: boolean): Promise<void> {
  if (!signedIn) return;
  if (hasStatus(error, 401)) return showSignIn("You have been signed out. Sign in again to go on.");
  leaveConsole();
  await resume(({ who }) =>
    announceFailure(
      wasAction && "Nothing was done. ",
      "You now act as ",
      isolated(who),
      ", who signed in from another tab.",
    ),
  );
}

async function signOut(): Promise<void> {
  await api.signOut();
  await showSignIn(undefined, true);
}

async function resume(notice?: (session: Session) => void): Promise<void> {
  try {
    const session = await api.session();
    showConsole(session);
    notice?.(session);
  } catch (error) {
    if (hasStatus(error, 401)) showSignIn();
    else fill(root, el("main", {}, failedView(error, () => resume()).content));
  }
}

function followSignInLink(): boolean {
  const token = takeTokenFromAddress();
  if (token === null) return false;
  leaveConsole();
  signIn(token).then(showConsole, (error: unknown) => showSignIn(explain(error)));
  return true;
}

fill(document.body, root, noticeArea);
addEventListener("hashchange", followSignInLink);
const returning = returnFromProvider();
if (returning) returning.then(showConsole, (error: unknown) => showSignIn(explain(error), true));
else if (!followSignInLink()) resume();
