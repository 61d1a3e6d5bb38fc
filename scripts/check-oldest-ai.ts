// `npm test` runs on the newest `ai`. This runs the tests that depend on it most on the oldest.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");
const COPIED = ["src", "test", "package.json", "tsconfig.json", "vitest.config.ts"];
const TESTS = [
  "test/engine/effects/",
  "test/engine/memory/prompts",
  "test/runners/providers/errors",
  "test/testing",
];

const { peerDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const oldest: string = peerDependencies.ai.replace("^", "");
const folder = mkdtempSync(join(tmpdir(), "stet-oldest-ai-"));
const run = (cwd: string, command: string, ...args: string[]): unknown =>
  execFileSync(command, args, {
    cwd,
    stdio: "inherit",
    shell: command === "npm" && process.platform === "win32",
  });

try {
  // Node looks in the nearer folder first, so the copy gets the oldest `ai` and the checkout's other packages.
  const copy = join(folder, "copy");
  mkdirSync(copy);
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  const flags = ["--prefix", copy, "--no-save", "--legacy-peer-deps", "--no-audit", "--no-fund"];
  run(copy, "npm", "install", ...flags, `ai@${oldest}`);
  for (const name of COPIED) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  run(copy, process.execPath, join(ROOT, "node_modules/typescript/bin/tsc"));
  run(
    copy,
    process.execPath,
    join(ROOT, "node_modules/vitest/vitest.mjs"),
    "run",
    "--project",
    "node",
    ...TESTS,
  );
  console.log(`Stet works with ai ${oldest}.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
