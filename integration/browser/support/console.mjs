// A console with its gate, and an approver's tab.
import assert from "node:assert/strict";
import fs from "node:fs";
import { makeZip, widgetsCommand } from "./packages.mjs";
import { startCaddy } from "./servers.mjs";

/** `gate` and `settings` are more lines for widget_approval and widget_console. */
export async function startConsole({ gate = "", settings = "" } = {}) {
  const reviewer = widgetsCommand("token", "reviewer");
  const second = widgetsCommand("token", "second");
  const ci = widgetsCommand("token", "ci", "--api-key");
  const caddy = await startCaddy({
    gate: ({ gate: origin }) => `widget_approval {\norigin ${origin}\n${gate}\n}`,
    console: `widget_console {\n${reviewer.line}\n${second.line}\n${ci.line}\n${settings}\n}`,
  });

  async function call(method, route, body, token = reviewer.token) {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`${caddy.origins.console}/api/${route}`, { method, headers, body });
    const answer = await response.json();
    assert.ok(response.ok, answer.error);
    return answer;
  }

  const upload = (id, fields) => call("POST", "widgets", fs.readFileSync(makeZip(id, fields)), ci.token);

  return {
    origin: caddy.origins.console.replace("127.0.0.1", "console.widgets.localhost"),
    token: reviewer.token,
    /** Another approver, under another host name, so that one browser keeps both cookies. */
    second: { origin: caddy.origins.console.replace("127.0.0.1", "second.widgets.localhost"), token: second.token },
    apiKey: ci.token,
    call,
    upload,
    widget: (id) => call("GET", `widgets/${id}`),
    async run(id, fields) {
      const { hash, signature } = (await upload(id, fields)).waiting;
      return call("POST", `widgets/${id}/approve`, JSON.stringify({ hash, fingerprint: signature.fingerprint }));
    },
    stop: caddy.stop,
  };
}

/** Collects a page's exceptions and console errors, policy violations among them, but not the API's refusals. */
export function watchForErrors(page) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  page.on("console", (message) => {
    const isRefusal =
      /\/(api|sign-in)\//.test(message.location().url) && message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isRefusal) errors.push(message.text());
  });
  return errors;
}

/** Reaches a control with the keyboard alone. */
export async function tabTo(target) {
  for (let stops = 0; !(await target.evaluate((element) => element === document.activeElement)); stops++) {
    assert.ok(stops < 30, `Tab never reaches ${target}`);
    await target.page().keyboard.press("Tab");
  }
}

export async function tabToAndPress(target, key = "Enter") {
  await tabTo(target);
  await target.page().keyboard.press(key);
}

/** Returns what an approver does on `page`. */
export function approverOn(page, server) {
  const press = (name, scope = page) => scope.getByRole("button", { name, exact: true }).click();
  return {
    press,
    region: (name) => page.getByRole("region", { name, exact: true }),
    sees: (text, scope = page) => scope.getByText(text).first().waitFor(),
    async signIn() {
      await page.goto(`${server.origin}/#token=${server.token}`);
      await page.getByRole("heading", { name: "Waiting for you" }).waitFor();
    },
    async open(address) {
      // Setting location.hash would do nothing where it is the same, and would leave the old view up for a moment.
      await page.evaluate((address) => {
        history.pushState(null, "", `#/${address}`);
        dispatchEvent(new HashChangeEvent("hashchange"));
      }, address);
      await page.locator("h1").waitFor();
    },
    async confirm(name) {
      await press(name);
      await press(name, page.getByRole("dialog"));
    },
    /** Brings on the background refresh, as coming back to the tab does. */
    refresh: () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange"))),
  };
}
