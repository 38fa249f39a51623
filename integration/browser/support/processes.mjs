// Scratch folders and child processes, none of which outlives the test file.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "caddy-widgets-"));
const running = new Set();

process.on("exit", () => {
  for (const child of running) child.stop();
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** Returns a new folder that holds `files`, given as contents by relative path. */
export function makeFolder(files = {}) {
  const folder = fs.mkdtempSync(`${scratch}/`);
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
  }
  return folder;
}

/** Returns the program that the environment variable names, or else the first of `names` on PATH. */
export function findProgram(variable, names) {
  const folders = process.env.PATH.split(path.delimiter);
  const found = (process.env[variable] ? [process.env[variable]] : names)
    .flatMap((name) => (name.includes("/") ? path.resolve(name) : folders.map((folder) => path.join(folder, name))))
    .find((file) => fs.existsSync(file));
  if (!found) throw new Error(`${process.env[variable] || names[0]} was not found; set $${variable} to its path`);
  return found;
}

export function startProcess(program, args, env, options) {
  const child = spawn(program, args, {
    ...options,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, ...env },
  });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-4000);
  });
  let output = "";
  child.stdout.on("data", (text) => {
    output = (output + text).slice(-4000);
  });
  const handle = {
    output: () => output,
    assertRunning() {
      if (child.exitCode !== null || child.signalCode !== null) throw new Error(`${program} ended:\n${log}`);
    },
    /** Ends it as Ctrl-C would, and returns its exit code. */
    async interrupt() {
      process.kill(-child.pid, "SIGINT");
      const [code] = await once(child, "exit");
      return code;
    },
    stop() {
      if (running.delete(handle)) process.kill(-child.pid, "SIGKILL");
    },
  };
  running.add(handle);
  child.on("exit", () => running.delete(handle));
  return handle;
}

/** Polls until `probe` returns something truthy. `what` may be a function, to describe the last state. */
export async function until(what, probe, timeoutMs = 30_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${typeof what === "function" ? what() : what}`);
}
