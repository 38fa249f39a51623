import { api, hasStatus } from "./api.ts";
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

/** Trades a token for the cookie. */
export async function signIn(token: string): Promise<Session> {
  if (!/^[ -~]+$/.test(token)) throw new Error("that is not a token; copy it again");
  await api.signIn(token).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    throw new Error("that is an API key or a host key, which can never decide; sign in with an approver’s token");
  });
  return api.session().catch((error: unknown) => {
    throw hasStatus(error, 401) ? new Error("the browser did not keep the cookie; allow cookies for this site") : error;
  });
}

export function signInPage(problem: string | undefined, onSignedIn: (session: Session) => void): Content {
  const field = el("input", {
    id: "token",
    type: "password",
    autocomplete: "off",
    required: true,
    "aria-describedby": "problem",
  });
  const message = el("p", { id: "problem", role: "alert" }, problem);
  const form = el(
    "form",
    {},
    el("label", { for: "token" }, "Approver’s token"),
    field,
    message,
    el("button", { class: "button primary" }, "Sign in"),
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
    form,
    el("p", { class: "hint" }, "The server’s operator makes a token with ", literal("caddy widgets token"), "."),
  );
}
