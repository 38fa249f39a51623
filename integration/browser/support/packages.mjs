// Widget packages, keys and signed documents, made by the `caddy widgets` commands.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { makeFolder } from "./processes.mjs";
import { caddyProgram } from "./servers.mjs";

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

/** Returns a folder with a package for each id, from what `packageFiles` takes. */
export function makeRoot(fieldsById) {
  const files = Object.entries(fieldsById).flatMap(([id, fields]) =>
    Object.entries(packageFiles(id, fields)).map(([name, content]) => [`${id}/${name}`, content]),
  );
  return makeFolder(Object.fromEntries(files));
}

/** Returns the path of a package's zip, signed if there is a `key`. */
export function makeZip(id, { key, ...fields } = {}) {
  const folder = path.join(makeRoot({ [id]: fields }), id);
  if (key) widgetsCommand("sign", folder, "--key", key.file);
  widgetsCommand("pack", folder, "--out", `${folder}.zip`);
  return `${folder}.zip`;
}

/**
 * Packages the files given for each widget id, and returns a `widget_approval` block that approves them all.
 * "widget.json", if given, is an object of fields for the manifest.
 */
export function approvedWidgets(filesById) {
  const packages = Object.entries(filesById).map(([id, { "widget.json": fields, ...files }]) => [
    id,
    { ...fields, files },
  ]);
  const root = makeRoot(Object.fromEntries(packages));
  const approvals = Object.keys(filesById).map((id) =>
    execFileSync(caddyProgram(), ["widgets", "hash", path.join(root, id)], { encoding: "utf8" }),
  );
  return `widget_approval {\nroot ${root}\n${approvals.join("")}}`;
}

/** Makes a key. `sign` returns an envelope's text. */
export function newSigner() {
  const { file: key, publicKey } = newKey();
  return {
    salt: (instance) => `signed:${publicKey}:${instance}`,
    sign(content, name = "page.html") {
      const { file } = widgetsCommand("sign-document", path.join(makeFolder({ [name]: content }), name), "--key", key);
      return fs.readFileSync(file, "utf8");
    },
  };
}
