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

test.each([
  ["C1: the last expiring socket takes its alarm with it", "14737"],
  ["C1: a view that cannot be read does not fail the commit before it", "64895"],
  ["L3: the retry of a fork that has since expired is still a retry", "48685"],
  ["L3: so is a second retry, of a fork with a given id", "70324"],
  ["D1: a fork starts again if a message is erased while it is copied", "54156"],
  ["E3: a summary does not part a revert's note from the input that it precedes", "755", "2000"],
])("%s", async (_, seed, steps = "200") => {
  const { passed, output } = await simulate("--from", seed, "--seeds", "1", "--steps", steps);
  expect(passed, output).toBe(true);
});

test("a seed reproduces its run, whatever ran before it", async () => {
  const checksum = async (...flags: string[]) =>
    Number(/Checksum (\d+)/.exec((await simulate(...flags)).output)?.[1]);
  const together = await checksum("--from", "7", "--seeds", "2");
  const [first, second] = [await checksum("--seed", "7"), await checksum("--seed", "8")];
  expect(first).not.toBe(second);
  expect((first + second) >>> 0).toBe(together);
});
