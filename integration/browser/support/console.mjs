// A console with its gate, the packages to give it, and an approver's tab.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { makeFolder } from "./processes.mjs";
import { caddyProgram, startCaddy } from "./servers.mjs";

/** Runs `caddy widgets <args>` and returns its JSON. */
export const widgetsCommand = (...args) => JSON.parse(execFileSync(caddyProgram(), ["widgets", ...args, "--json"]));

/** @returns {{file: string, publicKey: string, fingerprint: string}} */
export const newKey = () => widgetsCommand("keygen", path.join(makeFolder(), "key.json"));

/** Returns the files of a valid package, with the given fields in its manifest. */
export function packageFiles(id, { files, ...fields } = {}) {
  const contributes = { panes: [{ name: "main", label: "Main" }], ...fields.contributes };
  const manifest = { manifestVersion: 1, id, name: id, version: "1.0.0", ...fields, contributes };
  return { "widget.json": `${JSON.stringify(manifest, null, 2)}\n`, "index.html": "<p>Hello.</p>\n", ...files };
}

/** Returns the path of a package's zip, signed if there is a `key`. */
export function makeZip(id, { key, ...fields } = {}) {
  const files = Object.entries(packageFiles(id, fields)).map(([name, content]) => [`${id}/${name}`, content]);
  const folder = path.join(makeFolder(Object.fromEntries(files)), id);
  if (key) widgetsCommand("sign", folder, "--key", key.file);
  widgetsCommand("pack", folder, "--out", `${folder}.zip`);
  return `${folder}.zip`;
}

/** `gate` and `settings` are more lines for widget_approval and widget_console. */
export async function startConsole({ gate = "", settings = "" } = {}) {
  const reviewer = widgetsCommand("token", "reviewer");
  const ci = widgetsCommand("token", "ci", "--api-key");
  const caddy = await startCaddy({
    gate: ({ gate: origin }) => `widget_approval {\norigin ${origin}\n${gate}\n}`,
    console: `widget_console {\n${reviewer.line}\n${ci.line}\n${settings}\n}`,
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
    const isRefusal = message.location().url.includes("/api/") && message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isRefusal) errors.push(message.text());
  });
  return errors;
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
