// Applications as their own tools build them. Each connects, and then obeys the test.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { build } from "vite";
import { OBEY } from "./frames.mjs";
import { inRepository, linkModules } from "./npm.mjs";
import { makeFolder } from "./processes.mjs";

const CONNECT = `<script type=module>import { connect } from "../../../_widgets/sdk.js"; ${OBEY}(await connect())</script>`;

function filesIn(folder, prefix = "", wanted = () => true) {
  const names = fs.readdirSync(folder, { recursive: true }).filter(wanted);
  const files = names.filter((name) => fs.statSync(path.join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [prefix + name, fs.readFileSync(path.join(folder, name))]));
}

/** Vite's default build of React, a history router, a persisted store, a lazy route, a worker and a sprite. */
export async function viteApp() {
  const root = makeFolder({
    "index.html": '<!doctype html><div id="root"></div><script type="module" src="/main.jsx"></script>',
    "public/sprite.svg": '<svg xmlns="http://www.w3.org/2000/svg"><rect id="box" width="7" height="7"/></svg>',
    "style.css": "h1 { color: rgb(0, 128, 128) }",
    "worker.js": "onmessage = ({ data }) => postMessage(data * 2);",
    "order.jsx": `import { useParams } from "react-router";
      export const Component = () => <h1>Order {useParams().id}</h1>;`,
    "main.jsx": `
      import { createRoot } from "react-dom/client";
      import { createBrowserRouter, Link, RouterProvider } from "react-router";
      import { create } from "zustand";
      import { persist } from "zustand/middleware";
      import { connect } from ${JSON.stringify(inRepository("web/dist/sdk.js"))};
      import "./style.css";

      const useCount = create(persist(() => ({ count: 0 }), { name: "count" }));
      const Home = () => <>
        <h1>Count {useCount().count}</h1>
        <button onClick={() => useCount.setState(({ count }) => ({ count: count + 1 }))}>Add</button>
        <Link to="/orders/5">Order</Link>
        <svg><use href="/sprite.svg#box" /></svg>
      </>;
      const router = createBrowserRouter([
        { path: "/", Component: Home },
        { path: "/orders/:id", lazy: () => import("./order.jsx"), HydrateFallback: () => null },
      ]);
      createRoot(document.getElementById("root")).render(<RouterProvider router={router} />);
      window.startWorker = () => new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      connect().then(${OBEY});`,
  });
  linkModules(root);
  await build({ root, configFile: false, logLevel: "silent", esbuild: { jsx: "automatic" } });
  return filesIn(path.join(root, "dist"));
}

/** A Go program, which sets `window.fromGo`. */
export function wasmApp() {
  const cwd = makeFolder({
    "main.go": 'package main\nimport "syscall/js"\nfunc main() { js.Global().Set("fromGo", 6*7) }',
  });
  const go = (...args) => execFileSync("go", args, { cwd, env: { ...process.env, GOOS: "js", GOARCH: "wasm" } });
  go("build", "-o", "main.wasm", "main.go");
  return {
    "main.wasm": fs.readFileSync(path.join(cwd, "main.wasm")),
    "wasm_exec.js": fs.readFileSync(path.join(String(go("env", "GOROOT")).trim(), "lib/wasm/wasm_exec.js")),
    "index.html": `<!doctype html><script src="wasm_exec.js"></script><script>
      const go = new Go();
      WebAssembly.instantiateStreaming(fetch("main.wasm"), go.importObject).then(({ instance }) => go.run(instance));
    </script>${CONNECT}`,
  };
}

/** Monaco as it is published, less its largest languages. Its worker checks the JSON. */
export function monacoApp() {
  const isNeeded = (name) => !/^nls\/|^assets\/(ts|css|html)\./.test(name);
  return {
    ...filesIn(inRepository("node_modules/monaco-editor/min/vs"), "vs/", isNeeded),
    "index.html": `<!doctype html><div id=editor style="height: 200px"></div><script src="/vs/loader.js"></script><script>
      require.config({ paths: { vs: "/vs" } });
      require(["vs/editor/editor.main"], () => monaco.editor.create(editor, { value: '{"a": 1,,}', language: "json" }));
    </script>${CONNECT}`,
  };
}
