import { api, hasStatus, json, send } from "./api.ts";
import { button } from "./button.ts";
import { type Content, el, fill, literal } from "./dom.ts";
import { explain } from "./format.ts";
import { heading } from "./parts.ts";
import type { Session } from "./types.ts";

/** Returns the token of a sign-in link, and takes it out of the address and the tab's history. */
export function takeTokenFromAddress(): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname + location.search);
  return token;
}

const post = <T>(step: string, body: object): Promise<T> => send("POST", `sign-in/${step}`, json(body));

const sessionFromCookie = (): Promise<Session> =>
  api.session().catch((error: unknown) => {
    throw hasStatus(error, 401) ? new Error("the browser did not keep the cookie; allow cookies for this site") : error;
  });

/** Trades a token for the cookie. */
export async function signIn(token: string): Promise<Session> {
  if (!/^[ -~]+$/.test(token)) throw new Error("that is not a token; copy it again");
  await post("token", { token }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    throw new Error("that is an API key or a host key, which can never decide; sign in with an approver’s token");
  });
  return sessionFromCookie();
}

// The requested view is kept in sessionStorage, so that no link or answer can choose where the page goes next.
const ASKED_FOR = "asked-for";

async function goToProvider(askAgain: boolean): Promise<void> {
  const page = location.origin + location.pathname;
  const { address } = await post<{ address: string }>("begin", { page, ask_again: askAgain });
  sessionStorage.setItem(ASKED_FOR, location.hash);
  location.assign(address);
}

/** Finishes a single sign-on, if the provider has just sent the browser back. */
export function returnFromProvider(): Promise<Session> | undefined {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return undefined;
  const page = Object.assign(new URL(location.href), { search: "", hash: sessionStorage.getItem(ASKED_FOR) ?? "" });
  sessionStorage.removeItem(ASKED_FOR);
  history.replaceState(null, "", page);
  return post("finish", Object.fromEntries(answer)).then(sessionFromCookie);
}

interface Options {
  problem?: string;
  /** Has the provider ask who is there. It would otherwise sign the same person straight back in. */
  askAgain?: boolean;
}

export async function signInPage(
  { problem, askAgain = false }: Options,
  onSignedIn: (session: Session) => void,
): Promise<Content> {
  // If the server cannot say, trying a token will tell why.
  const methods = await send<{ single_sign_on: boolean }>("GET", "sign-in").catch(() => undefined);
  const field = el("input", {
    id: "token",
    type: "password",
    autocomplete: "off",
    required: true,
    "aria-describedby": "problem",
  });
  const message = el("p", { id: "problem", role: "alert" }, problem);
  const beginSingleSignOn = (): Promise<void> =>
    goToProvider(askAgain).catch((error: unknown) => fill(message, explain(error)));
  const provider =
    methods?.single_sign_on && button("Sign in with single sign-on", beginSingleSignOn, { tone: "primary" });
  if (provider) provider.setAttribute("aria-describedby", "problem");
  const form = el(
    "form",
    {},
    el("label", { for: "token" }, "Approver’s token"),
    field,
    !provider && message,
    el("button", { class: provider ? "button" : "button primary" }, "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const token = field.value.trim();
    form.reset();
    fill(message);
    signIn(token).then(onSignedIn, (error: unknown) => {
      fill(message, explain(error));
      field.focus();
    });
  });
  return el(
    "main",
    { class: "sign-in" },
    el("img", { src: "icon.svg", alt: "", width: "44", height: "44" }),
    heading("Widget console"),
    el("p", { class: "lead" }, "Nothing runs until it is approved."),
    provider && el("div", { class: "provider" }, provider, message),
    form,
    el("p", { class: "hint" }, "The server’s operator makes a token with ", literal("caddy widgets token"), "."),
  );
}
