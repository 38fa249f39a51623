// A PostgreSQL server of a test's own, which several nodes can share.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { findProgram, startProcess, until } from "./processes.mjs";

export async function startPostgres() {
  const versions = fs.existsSync("/usr/lib/postgresql") ? fs.readdirSync("/usr/lib/postgresql") : [];
  const initdb = findProgram("INITDB", ["initdb", ...versions.map((v) => `/usr/lib/postgresql/${v}/bin/initdb`)]);
  const program = (name) => path.join(path.dirname(fs.realpathSync(initdb)), name);
  // PostgreSQL refuses to run as root, and the other scratch folders are closed to other users.
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pg-"));
  process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) fs.chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder };

  execFileSync(
    initdb,
    ["--pgdata=data", "--username=caddy", "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync"],
    options,
  );
  const server = startProcess(
    program("postgres"),
    ["-D", "data", "-k", folder, "-p", "1", "-F", "-c", "listen_addresses="],
    {},
    options,
  );
  const isReady = () => spawnSync(program("pg_isready"), ["-h", folder, "-p", "1"]).status === 0;
  await until("PostgreSQL to answer", () => server.assertRunning() ?? isReady()).catch((error) => {
    server.stop();
    throw error;
  });
  return { url: `postgres://caddy@/postgres?sslmode=disable&port=1&host=${folder}`, stop: server.interrupt };
}
