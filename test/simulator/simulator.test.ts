import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FIXED_SEEDS } from "./fixed-seeds.ts";

/** The simulator replaces the timers of its process, so it gets one of its own. */
function simulate(...flags: string[]): Promise<{ passed: boolean; output: string }> {
  const script = join(import.meta.dirname, "run.ts");
  return new Promise((resolve) =>
    execFile(
      process.execPath,
      [script, ...flags],
      { maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => resolve({ passed: !error, output: stdout + stderr }),
    ),
  );
}

test("the five promises hold through every kind of fault and command", async () => {
  const { passed, output } = await simulate(...FIXED_SEEDS);
  expect(passed, output).toBe(true);
  expect(output).toContain(": 0 failed.");
}, 300_000);

test("a seed reproduces its run, whatever ran before it", async () => {
  const checksum = async (...flags: string[]) =>
    Number(/Checksum (\d+)/.exec((await simulate(...flags)).output)?.[1]);
  const [together, first, second] = await Promise.all([
    checksum("--from", "7", "--seeds", "2"),
    checksum("--seed", "7"),
    checksum("--seed", "8"),
  ]);
  expect(first).not.toBe(second);
  expect((first + second) >>> 0).toBe(together);
});
