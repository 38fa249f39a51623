// Signing in to the console: with a real provider over HTTPS on two nodes, in two tabs, and behind basic_auth.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { launchChromium } from "./support/browsers.mjs";
import { approverOn, tabToAndPress } from "./support/console.mjs";
import { makeZip, widgetsCommand } from "./support/packages.mjs";
import { startPostgres } from "./support/postgres.mjs";
import { makeFolder, until } from "./support/processes.mjs";
import { openIdProvider } from "./support/provider.mjs";
import { startTlsCaddy } from "./support/sandbox.mjs";
import { caddyProgram, freePorts, runCaddy, serve } from "./support/servers.mjs";

const ORIGIN = "https://console.test";
const SECRET = "a secret+of/the:client";
const SINGLE_SIGN_ON = "Sign in with single sign-on";
const ACCOUNTS = {
  listed: { email: "Listed@Example.com", email_verified: true, name: "First Approver" },
  member: { email: "member@example.com", email_verified: true, name: "reviewer", groups: ["approvers"] },
  stranger: { email: "stranger@example.com", email_verified: true, groups: ["staff"] },
  unverified: { email: "listed@example.com", email_verified: false },
};
const LISTED = "listed@example.com (First Approver)";
const MEMBER = "member@example.com (reviewer)";

describe("signing in to the console", () => {
  const reviewer = widgetsCommand("token", "reviewer");
  const running = [];
  const nodes = [];
  let provider;
  let respondAsProvider;
  let context;
  let first;
  let second;

  async function call(method, route, body) {
    const headers = { authorization: `Bearer ${reviewer.token}` };
    return (await fetch(`http://127.0.0.1:${nodes[0].port}/api/${route}`, { method, headers, body })).json();
  }
  const upload = (id) => call("POST", "widgets", fs.readFileSync(makeZip(id)));

  async function personIn(context) {
    const page = await context.newPage();
    const approver = approverOn(page, { origin: ORIGIN, token: reviewer.token });
    async function signOn(account) {
      await approver.press(SINGLE_SIGN_ON);
      await page.getByRole("link", { name: account }).click();
    }
    return { ...approver, page, signOn };
  }

  before(async () => {
    const [ports, postgres] = await Promise.all([freePorts(6), startPostgres()]);
    running.push(postgres);
    const down = (_, response) => response.writeHead(503).end();
    const { port } = await serve((request, response) => (respondAsProvider ?? down)(request, response));
    // One node begins each sign-in, and the other finishes it.
    const front = await startTlsCaddy({
      localhost: `reverse_proxy 127.0.0.1:${port}`,
      "console.test": `reverse_proxy /sign-in/finish 127.0.0.1:${ports[3]}\nreverse_proxy 127.0.0.1:${ports[0]}`,
    });
    running.push(front);
    const issuer = `https://localhost:${front.port}`;
    provider = openIdProvider(
      issuer,
      { client_id: "widgets", client_secret: SECRET, redirect_uris: [`${ORIGIN}/`] },
      ACCOUNTS,
    );

    process.env.SSL_CERT_FILE = front.rootCertificate;
    const folder = makeFolder({ secret: `\ufeff${SECRET}\r\n` });
    const hash = execFileSync(caddyProgram(), ["hash-password", "--plaintext", "door", "--bcrypt-cost", "4"]);
    for (const [port, guardedPort, adminPort] of [ports.slice(0, 3), ports.slice(3)]) {
      const log = path.join(folder, `${port}.log`);
      const node = runCaddy(`admin 127.0.0.1:${adminPort}\nauto_https off\nlog {\nlevel debug\noutput file ${log}\n}`, [
        `http://widgets.test:${port} {\nwidget_approval {\ndatabase ${postgres.url}\n}\n}`,
        `http://console.test:${port}, http://127.0.0.1:${port} {
          log
          widget_console {
            ${reviewer.line}
            oidc {
              issuer ${issuer}\nclient_id widgets\nclient_secret {file.${folder}/secret}
              emails listed@example.com\ngroups approvers
            }
          }
        }`,
        `http://127.0.0.1:${guardedPort} {
          log
          @people not {\npath /api/*\nheader Authorization "Bearer *"\n}
          basic_auth @people {\nstaff ${hash}}
          widget_console {\n${reviewer.line}\n}
        }`,
      ]);
      running.push(node);
      nodes.push({ port, guardedPort, log, config: path.join(node.home, "Caddyfile") });
      const answers = () => fetch(`http://127.0.0.1:${port}/sign-in`).catch(() => false);
      await until("a node to answer", () => node.assertRunning() ?? answers());
    }
    context = await launchChromium(front.flags);
    first = await personIn(context);
    second = await personIn(await context.browser().newContext());
  });

  after(async () => {
    await context?.close();
    for (const process of running.reverse()) await process.stop();
  });

  test("Caddy starts while the provider is down, and the page says so", async () => {
    await first.page.goto(ORIGIN);
    await first.press(SINGLE_SIGN_ON);
    await first.sees(
      "The sign-in provider cannot be used, and the server's log says why; try again later, or sign in with a token.",
    );
    respondAsProvider = provider;
  });

  test("a refusal says why, and lets the person try as someone else", async () => {
    await upload("acme.first");
    await second.page.goto(`${ORIGIN}/#/widgets/acme.first`);
    await second.signOn("cancel");
    await second.sees("The provider did not sign you in (access_denied)");
    await second.signOn("stranger");
    await second.sees("stranger@example.com may not approve widgets here");
    await second.signOn("unverified");
    await second.sees("The provider does not say that listed@example.com is verified");
    await second.signOn("member");
    await second.sees(`Signed in as ${MEMBER}`);
    assert.equal(second.page.url(), `${ORIGIN}/#/widgets/acme.first`);
  });

  test("two people decide, one by keyboard alone, and the audit trail names them", async () => {
    await upload("acme.second");
    await first.page.goto(`${ORIGIN}/#/widgets/acme.second`);
    await tabToAndPress(first.page.getByRole("button", { name: SINGLE_SIGN_ON }));
    await tabToAndPress(first.page.getByRole("link", { name: "listed" }));
    await tabToAndPress(first.page.getByRole("button", { name: "Approve" }));
    await second.press("Approve");
    for (const person of [first, second]) await person.sees("1.0.0 is running.");
    await first.open("audit");
    await first.sees(`${LISTED} approved acme.second`);
    await first.sees(`${MEMBER} approved acme.first`);

    const cookies = await context.cookies(ORIGIN);
    assert.deepEqual(
      cookies.map(({ httpOnly, secure, sameSite }) => [httpOnly, secure, sameSite]),
      [[true, true, "Strict"]],
    );
  });

  test("a tab follows another approver's sign-in, and does nothing under the old name", async () => {
    await upload("acme.third");
    await first.open("widgets/acme.third");
    const idle = await personIn(context);
    await idle.page.goto(ORIGIN);
    await idle.sees(`Signed in as ${LISTED}`);
    // With no refresh to notice the change, it is the server that must refuse.
    await first.page.route("**/api/widgets", (route) => route.abort());
    const other = await personIn(context);
    await other.signIn();

    await first.press("Approve");
    await first.sees("Nothing was done. You now act as reviewer, who signed in from another tab.");
    await first.sees("Signed in as reviewer");
    assert.equal((await call("GET", "widgets/acme.third")).running, null);
    await idle.refresh();
    await idle.sees(/^You now act as reviewer, who signed in from another tab\.$/);
    await first.page.unrouteAll();
    await Promise.all([idle.page.close(), other.page.close()]);
  });

  test("after signing out the provider asks again, and a copy of the cookie works on no node", async () => {
    await first.press("Sign out");
    await first.signOn("listed");
    await first.sees(`Signed in as ${LISTED}`);
    const [{ name, value }] = await context.cookies(ORIGIN);
    const statusOn = async ({ port }) => {
      const headers = { host: "console.test", cookie: `${name}=${value}` };
      return (await context.request.get(`http://127.0.0.1:${port}/api/session`, { headers })).status();
    };
    assert.deepEqual(await Promise.all(nodes.map(statusOn)), [200, 200]);
    await first.press("Sign out");
    for (const node of nodes) await until("the session to end", async () => (await statusOn(node)) === 401);
  });

  test("a reload that takes a group off the list signs its members out", async () => {
    await first.signOn("listed");
    await first.sees(`Signed in as ${LISTED}`);
    const [{ config }] = nodes;
    fs.writeFileSync(config, fs.readFileSync(config, "utf8").replace("groups approvers", ""));
    execFileSync(caddyProgram(), ["reload", "--config", config], { stdio: "pipe" });
    await second.refresh();
    await second.sees("You have been signed out. Sign in again to go on.");
    await first.open("audit");
    await first.sees(`${LISTED} approved acme.second`);
  });

  test("behind basic_auth, the page asks for the password once, and the command line for none", async () => {
    await upload("acme.fourth");
    const origin = `http://127.0.0.1:${nodes[0].guardedPort}`;
    assert.equal((await fetch(`${origin}/api/widgets`)).headers.get("www-authenticate"), 'Basic realm="restricted"');
    // The browser keeps this password, and would have nobody to ask for it again.
    await first.page.goto(`${origin.replace("//", "//staff:door@")}/icon.svg`);
    await first.page.goto(`${origin}/#/widgets/acme.fourth`);
    for (const token of ["wrong", reviewer.token]) {
      await first.page.getByLabel("Approver’s token").fill(token);
      await first.press("Sign in");
      await first.sees(token === "wrong" ? "This token is unknown" : "Signed in as reviewer");
    }
    await first.press("Approve");
    await first.sees("1.0.0 is running.");

    // The control: one 401 of the console's own, which its page is never sent, makes the browser forget the password.
    await first.press("Sign out");
    await first.page.getByLabel("Approver’s token").waitFor();
    await first.page.evaluate(() => fetch("api/session").then(() => void fetch("sign-in?afterwards")));
    const isAskedAgain = () => /sign-in\?afterwards.*"status":401/.test(fs.readFileSync(nodes[0].log, "utf8"));
    await until("a request without the password", isAskedAgain);

    const list = (token, address = origin) =>
      spawnSync(caddyProgram(), ["widgets", "list", "--console", address], {
        env: { ...process.env, CADDY_WIDGETS_TOKEN: token },
        encoding: "utf8",
      });
    assert.match(list(reviewer.token).stdout, /acme\.fourth/);
    assert.match(list("wrong").stderr, /this token is unknown/);
    assert.match(list(reviewer.token, `${origin}/not-exempt`).stderr, /asks for a password/);
  });

  test("no log has the client's secret or a token", () => {
    for (const { log } of nodes) {
      const text = fs.readFileSync(log, "utf8");
      assert.match(text, /\/sign-in\/(token|finish)/);
      for (const secret of [SECRET, "secret%2Bof", reviewer.token]) assert.ok(!text.includes(secret), secret);
    }
  });
});
