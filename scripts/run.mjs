import { fileURLToPath } from "node:url";
import { run as runProgram } from "../src/cli/run.mjs";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

/**
 * Runs a program to its end, in the checkout by default. If it fails, this process ends too.
 * @type {typeof runProgram}
 */
export function run(command, args, options = {}) {
  return runProgram(command, args, { cwd: ROOT, ...options });
}

/** Runs a script under the Node that runs this one. */
export function runNode(script, args = [], options = {}) {
  return run(process.execPath, [script, ...args], options);
}
