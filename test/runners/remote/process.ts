import { spawn } from "node:child_process";
import { once } from "node:events";
import { ROOT } from "../../support/bundle.ts";
import { eventually } from "../../support/wait.ts";

export const RUNNER_SECRET = `whsec_${Buffer.from("a key for tests and nothing else").toString("base64")}`;

/** Starts a runner's program on a free port, and waits until it says where it listens. */
export async function startProcess(file: string, env: Record<string, string> = {}) {
  const child = spawn(file.endsWith(".py") ? "python3" : process.execPath, [file], {
    cwd: ROOT,
    env: { ...process.env, RUNNER_SECRET, PORT: "0", ...env },
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
  await once(child, "spawn");
  const exited = once(child, "exit");
  const printed = (pattern: RegExp) =>
    eventually(() => {
      const match = pattern.exec(output);
      if (!match && child.exitCode !== null) throw new Error(`${file} ended: ${output}`);
      return match;
    });
  const [, url] = await printed(/Listening on (\S+)/);
  return {
    url,
    printed,
    exited,
    signal: (name: NodeJS.Signals) => child.kill(name),
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
