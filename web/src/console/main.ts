import { api, hasStatus, onSessionEnded } from "./api.ts";
import { cancelConfirmation } from "./confirm.ts";
import { el, fill } from "./dom.ts";
import { failedView } from "./failed.ts";
import { explain } from "./format.ts";
import { clearNotices, noticeArea } from "./notices.ts";
import { shell } from "./shell.ts";
import { signIn, signInPage, takeTokenFromAddress } from "./sign-in.ts";
import type { Session } from "./types.ts";

const root = el("div");
let signedIn: AbortController | undefined;

function leaveConsole(): void {
  signedIn?.abort();
  signedIn = undefined;
  cancelConfirmation();
  clearNotices();
}

function showSignIn(problem?: string): void {
  leaveConsole();
  document.title = "Sign in · Widget console";
  fill(root, signInPage(problem, showConsole));
  root.querySelector("input")?.focus();
}

function showConsole(session: Session): void {
  leaveConsole();
  signedIn = new AbortController();
  fill(root, shell(session, signOut, signedIn.signal));
}

async function signOut(): Promise<void> {
  await api.signOut().catch((error: unknown) => {
    if (!hasStatus(error, 401)) throw error;
  });
  showSignIn();
}

async function resume(): Promise<void> {
  try {
    showConsole(await api.session());
  } catch (error) {
    if (hasStatus(error, 401)) showSignIn();
    else fill(root, el("main", {}, failedView(error, resume).content));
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
onSessionEnded(() => signedIn && showSignIn("You have been signed out. Sign in again to go on."));
addEventListener("hashchange", followSignInLink);
if (!followSignInLink()) resume();
