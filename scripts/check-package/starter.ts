// Runs `stet init` as the docs give it, and then each command in the new project's README.
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { freePort } from "../../test/support/server.ts";
import { eventually } from "../../test/support/wait.ts";
import { run } from "../run.mjs";
import { driveStarter } from "./drive-starter.ts";
import { INSTALL_FLAGS, USER_ENV } from "./user-env.ts";

export async function initStarter(source: string, folder: string): Promise<void> {
  // npm keeps what `exec` installs in its cache for good. This cache shares only the downloads.
  const cache = `${folder}-cache`;
  const downloads = join(execSync("npm config get cache").toString().trim(), "_cacache");
  for (const path of [cache, downloads]) mkdirSync(path, { recursive: true });
  symlinkSync(downloads, join(cache, "_cacache"), "junction");
  const flags = [...INSTALL_FLAGS, "--cache", cache, "--yes", "--package", source];
  const options = { cwd: dirname(folder), env: USER_ENV };
  await run("npm", ["exec", ...flags, "--", "stet", "init", folder], options);
}

export async function checkStarter(folder: string): Promise<void> {
  const options = { cwd: folder, env: USER_ENV };
  await run("npm", ["install", ...INSTALL_FLAGS], options);
  await run("npm", ["run", "--silent", "typecheck"], options);
  await run("npm", ["test", "--silent"], options);
  await run("npm", ["run", "--silent", "deploy", "--", "--dry-run"], options);

  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const server = spawn("npm", ["start", "--", "--port", String(port)], options);
  const closed = once(server, "close");
  let log = "";
  for (const output of [server.stdout, server.stderr]) output.on("data", (text) => (log += text));
  try {
    await eventually(() => log.includes(`Ready on ${url}`));
    const foreign = await fetch(`${url}/api/sessions`, {
      headers: { Origin: "http://localhost:1" },
    });
    assert.equal(foreign.status, 401, "Another site's page must not act as the local user.");
    await driveStarter(url);
  } catch (error) {
    console.error(log);
    throw error;
  } finally {
    // Its output closes only when every process that npm started has ended too.
    server.kill();
    await closed;
  }
}
