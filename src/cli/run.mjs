import { spawn } from "node:child_process";
import { constants } from "node:os";

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Runs a program to its end, and passes signals on to it. If it fails, or was told to stop, this
 * process ends the same way, so no later step runs.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 */
export async function run(command, args, options = {}) {
  const child = spawn(command, args, { stdio: "inherit", ...options });
  let stopping = false;
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => {
    stopping = true;
    // wrangler stops its runtime on the other two, but would leave it running on a hang-up.
    child.kill(signal === "SIGHUP" ? "SIGTERM" : signal);
  };
  for (const signal of SIGNALS) process.on(signal, forward);
  const status = await new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("exit", (code, signal) => resolve(signal ? 128 + constants.signals[signal] : code));
  }).finally(() => {
    for (const signal of SIGNALS) process.off(signal, forward);
  });
  if (status !== 0 || stopping) process.exit(status);
}
