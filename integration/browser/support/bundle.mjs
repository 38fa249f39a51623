import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Returns `source` as one classic script, with the packages that it imports. */
export async function bundle(source) {
  const { outputFiles } = await build({
    stdin: { contents: source, resolveDir: path.dirname(fileURLToPath(import.meta.url)) },
    define: { "process.env.NODE_ENV": '"production"' },
    bundle: true,
    minify: true,
    write: false,
  });
  return outputFiles[0].text;
}
