// Builds web/dist. With --check it writes nothing, and fails if web/dist differs from a fresh build.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { notices } from "./notices.mjs";
import { shrink } from "./shrink.mjs";

const web = path.dirname(fileURLToPath(import.meta.url));

const bundles = [
  { name: "rc-runtime.js", entry: "src/runtime/main.ts", format: "iife", inlined: true, maxGzipped: 12_000 },
  { name: "stream-loader.js", entry: "src/host/stream-loader.ts", format: "iife", inlined: true },
  { name: "rc-host.js", entry: "src/host/main.ts", format: "esm" },
  { name: "widget-frame.js", entry: "src/frame/main.ts", format: "esm" },
  { name: "sdk.js", entry: "src/sdk/main.ts", format: "esm" },
  { name: "sdk.d.ts", entry: "src/sdk/api.d.ts", verbatim: true },
  { name: "am-widget.css", entry: "src/sdk/am-widget.css" },
  { name: "console/console.js", entry: "src/console/main.ts", format: "esm" },
  { name: "console/console.css", entry: "src/console/styles/main.css" },
  { name: "console/index.html", entry: "src/console/index.html", verbatim: true },
  { name: "console/icon.svg", entry: "src/console/icon.svg", verbatim: true },
  { name: "dev/dev.js", entry: "src/dev/main.ts", format: "esm" },
  { name: "dev/dev.css", entry: "src/dev/dev.css" },
  { name: "dev/index.html", entry: "src/dev/index.html", verbatim: true },
  { name: "dev/probe.js", entry: "src/dev/probe.ts", format: "iife", inlined: true, oneLine: true },
  { name: "scf-shim.js", entry: "src/sandbox/shim.ts", format: "iife", inlined: true, maxGzipped: 3000 },
  { name: "mcp-opaque-view.js", entry: "src/sandbox/opaque-view.ts", format: "iife", inlined: true },
  {
    name: "mcp-proxy.js",
    entry: "src/sandbox/mcp-proxy.ts",
    format: "iife",
    inlined: true,
    maxGzipped: 5000,
    oneLine: true,
  },
  { name: "sandbox-refusal.js", entry: "src/sandbox/refusal.ts", format: "iife", inlined: true },
];

/** The code of the bundles so far, by name. The host and the proxy carry some of them, to inline them. */
const built = new Map();

/** @returns {Promise<string>} */
async function compile({ entry, format, verbatim, oneLine, name }) {
  if (verbatim) return fs.readFileSync(path.join(web, entry), "utf8");
  const { outputFiles, metafile } = await build({
    absWorkingDir: web,
    entryPoints: [entry],
    format,
    bundle: true,
    minify: true,
    target: "es2022",
    charset: "ascii",
    // The minifier writes "\n" as a template literal with a real line break.
    supported: oneLine ? { "template-literal": false } : {},
    write: false,
    metafile: true,
    define: {
      RUNTIME_SOURCE: JSON.stringify(built.get("rc-runtime.js") ?? ""),
      STREAM_LOADER_SOURCE: JSON.stringify(built.get("stream-loader.js") ?? ""),
      OPAQUE_VIEW_SOURCE: JSON.stringify(built.get("mcp-opaque-view.js") ?? ""),
    },
  });
  // A page may bundle the runtime, and then a server that renders the page imports it too.
  const [{ text }] = outputFiles;
  const code =
    name === "rc-runtime.js" ? await shrink(text.replace(/^"use strict";/, "$&globalThis.document&&")) : text;
  return code.trimEnd() + notices(web, Object.keys(metafile.inputs));
}

/** @returns {string | undefined} why `code` cannot be shipped */
function defect({ inlined, maxGzipped = Infinity }, code, gzipped) {
  if (gzipped > maxGzipped) return `is ${gzipped} bytes gzipped, over its limit of ${maxGzipped}`;
  // The server may put it inside a <script> element of a page in any encoding.
  const unsafe = inlined && /[^ -~]|<\/script|<!--/i.exec(code);
  return unsafe ? `holds ${JSON.stringify(unsafe[0])}, which cannot be inlined in a page; escape it` : undefined;
}

for (const bundle of bundles) {
  const code = await compile(bundle);
  built.set(bundle.name, code);
  const gzipped = gzipSync(code).length;
  const file = path.join(web, "dist", bundle.name);
  let problem = defect(bundle, code, gzipped);
  if (process.argv.includes("--check")) {
    if (!fs.existsSync(file) || fs.readFileSync(file, "utf8") !== code) {
      problem ??= "differs from a fresh build; run `npm run build` and commit it";
    }
  } else if (!problem) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, code);
  }
  if (problem) {
    console.error(`web/dist/${bundle.name} ${problem}`);
    process.exitCode = 1;
  } else {
    console.log(`web/dist/${bundle.name}: ${code.length} bytes, ${gzipped} gzipped`);
  }
}
