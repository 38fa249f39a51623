// The npm package as a user gets it: packed, and installed in a folder, with no registry.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { makeFolder } from "./processes.mjs";

export const inRepository = (name) => fileURLToPath(new URL(`../../../${name}`, import.meta.url));
export const npm = (cwd, ...args) => execFileSync("npm", [...args, "--silent"], { cwd, encoding: "utf8" }).trim();

/** Lets everything under `folder` import the packages that the repository has installed. */
export const linkModules = (folder) => fs.symlinkSync(inRepository("node_modules"), path.join(folder, "node_modules"));

/** Installs caddy-widgets in `folder`, and links all other packages one folder up. */
export function installPackage(folder) {
  // Packing writes into web/, and test files run side by side.
  const copy = makeFolder();
  for (const name of ["web", "LICENSE", "tsconfig.json"]) {
    fs.cpSync(inRepository(name), path.join(copy, name), { recursive: true });
  }
  linkModules(copy);
  const tarball = npm(path.join(copy, "web"), "pack", "--pack-destination", folder);
  fs.writeFileSync(path.join(folder, "package.json"), "{}");
  npm(folder, "install", "--offline", "--no-audit", `./${tarball}`);
  linkModules(path.dirname(folder));
}
