// The licence notices of the packages in a bundle.
import fs from "node:fs";
import path from "node:path";

/** Returns a comment that minifiers keep, or "" if `inputs`, relative to `folder`, are all our own. */
export function notices(folder, inputs) {
  const packages = new Set(inputs.map((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0]).filter(Boolean));
  const texts = [...packages].sort().map((root) => {
    const read = (name) => fs.readFileSync(path.join(folder, root, name), "utf8");
    const { name, version } = JSON.parse(read("package.json"));
    return `${name} ${version}\n\n${read("LICENSE").trim()}`;
  });
  return texts.length > 0 ? `\n/*! This file includes:\n\n${texts.join("\n\n\n")}\n*/` : "";
}
