import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { OutputBuffer } from "../../src/runners/output-buffer.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";

/**
 * A buffer that has committed its first delta, with the text of each commit since. Like Cloudflare's,
 * its clock reads in each timer the time for which that was set.
 */
async function flowing() {
  const commits = [];
  const clock = new ManualClock(1_000);
  const report = ({ chunks }) => commits.push(chunks.map(({ delta }) => delta).join(""));
  const buffer = new OutputBuffer(1, { report, intervalMs: () => 100, clock });
  const say = (delta) => buffer.add({ type: "text-delta", id: "text", delta });
  await say("first");
  commits.length = 0;

  /** One pass of the event loop, which reads a delta if one is waiting, and runs the next timer. */
  async function pass(isWaiting) {
    if (isWaiting) say("x");
    clock.tick(100);
    await setImmediate();
  }
  return { buffer, clock, commits, pass };
}

test.each([
  { thread: "keeps up", waiting: 1, deltas: 1 },
  { thread: "is five deltas behind", waiting: 5, deltas: 5 },
  { thread: "never catches up", waiting: Infinity, deltas: 18 },
])("L5: on a thread that $thread, a commit on time merges $deltas deltas", async (row) => {
  const { clock, commits, pass } = await flowing();
  let passes = 0;
  while (passes < 100 && commits.length === 0) await pass(passes++ < row.waiting);
  // One pass finds nothing waiting, and one more lets the output cross `streamText`.
  expect(passes).toBeLessThanOrEqual(row.deltas + 2);
  expect(commits).toEqual(["x".repeat(row.deltas)]);
  expect(clock.elapsed).toBe(100);
});

test("L5: a thread that is behind does not hold back the drain before a stop", async () => {
  const { buffer, commits, pass } = await flowing();
  await pass(true);
  const drained = buffer.pacer.drain();
  await pass(true);
  await pass(true);
  expect(commits).toHaveLength(1);
  await drained;
});
