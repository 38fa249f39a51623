// A real OpenID Connect provider, whose sign-in page has a link for each account.
import Provider from "oidc-provider";
import { sendHtml } from "./servers.mjs";

/** Returns its request handler. `accounts` has each one's claims, by name. */
export function openIdProvider(issuer, client, accounts) {
  const provider = new Provider(issuer, {
    clients: [client],
    claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    // As with a company's own applications, nobody is asked for consent.
    async loadExistingGrant({ oidc }) {
      const grant = new provider.Grant({ clientId: client.client_id, accountId: oidc.session.accountId });
      grant.addOIDCScope(oidc.params.scope);
      await grant.save();
      return grant;
    },
  });
  provider.proxy = true;
  const respond = provider.callback();

  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    if (!pathname.startsWith("/interaction/")) return respond(request, response);
    const accountId = searchParams.get("as");
    if (accountId) {
      const result = accountId === "cancel" ? { error: "access_denied" } : { login: { accountId } };
      return provider.interactionFinished(request, response, result);
    }
    const links = [...Object.keys(accounts), "cancel"].map((name) => `<p><a href="?as=${name}">${name}</a>`);
    return sendHtml(response, `<h1>Who are you?</h1>${links.join("")}`);
  };
}
