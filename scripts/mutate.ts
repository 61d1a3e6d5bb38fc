import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { FIXED_SEEDS } from "../test/simulator/fixed-seeds.ts";
import { MUTANTS, type Mutant } from "./mutate/mutants.ts";

const ROOT = join(import.meta.dirname, "..");
const COPIED = [
  "src",
  "bench/harness",
  "examples",
  "README.md",
  "wrangler.toml",
  "test",
  "package.json",
  "tsconfig.json",
  "vitest.config.ts",
];
const SIMULATOR = "test/simulator/simulator.test.ts";
const TIMEOUT_MS = 600_000;

const { values, positionals } = parseArgs({
  options: { check: { type: "boolean" } },
  allowPositionals: true,
});
const chosen = MUTANTS.filter(({ name, test = SIMULATOR }) =>
  `${name} ${test}`.includes(positionals.join(" ")),
);
const stale = chosen.filter(
  ({ file, from }) => !existsSync(join(ROOT, file)) || read(ROOT, file).split(from).length !== 2,
);
for (const { name, file, from } of stale) {
  console.error(`"${name}" no longer applies: ${file} must hold this exactly once: ${from}`);
}
if (chosen.length === 0) console.error("No mutant has that name.");
if (chosen.length === 0 || stale.length > 0) process.exit(1);
if (values.check) {
  console.log(`All ${chosen.length} mutants apply.`);
  process.exit(0);
}

const copy = mkdtempSync(join(tmpdir(), "stet-mutants-"));
try {
  for (const name of COPIED) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"), "junction");
  for (const test of new Set(chosen.map(({ test = SIMULATOR }) => test))) {
    const { passed, output } = run(test);
    if (!passed) throw new Error(`${test} fails with no rule broken:\n${output}`);
  }
  const survivors = chosen.filter((mutant) => !isCaught(mutant));
  console.log(`${chosen.length - survivors.length} of ${chosen.length} mutants were caught.`);
  if (survivors.length > 0) process.exitCode = 1;
} finally {
  rmSync(copy, { recursive: true, force: true });
}

/** Only a failed check counts. A mutant that does not load, or that hangs, shows nothing. */
function isCaught({ name, file, from, to, test = SIMULATOR }: Mutant): boolean {
  const original = read(copy, file);
  writeFileSync(join(copy, file), original.split(from).join(to));
  const { passed, output } = run(test);
  writeFileSync(join(copy, file), original);
  const finding = passed ? undefined : /Seed \d+ failed.*|FAIL .* > .*/.exec(output)?.[0];
  console.log(`${finding ? "caught  " : "SURVIVED"} ${name}\n         ${finding ?? test}`);
  return finding !== undefined;
}

/** The simulator is started as its test starts it, which saves loading Vitest for each mutant. */
function run(test: string): { passed: boolean; output: string } {
  const args =
    test === SIMULATOR
      ? ["test/simulator/run.ts", ...FIXED_SEEDS]
      : ["node_modules/vitest/vitest.mjs", "run", "--project", "node", "--bail", "1", test];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: copy,
    env: { ...process.env, NO_COLOR: "1" },
    encoding: "utf8",
    timeout: TIMEOUT_MS,
    maxBuffer: Infinity,
  });
  return { passed: status === 0, output: stdout + stderr };
}

function read(root: string, file: string): string {
  return readFileSync(join(root, file), "utf8");
}
