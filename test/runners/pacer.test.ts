import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "../../src/runners/clock.ts";
import { OutputBuffer } from "../../src/runners/output-buffer.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** An buffer that has committed its first delta, with the text of each commit since. */
async function flowing() {
  const commits = [];
  const report = ({ chunks }) => commits.push(chunks.map(({ delta }) => delta).join(""));
  const buffer = new OutputBuffer(1, { report, intervalMs: () => 100, clock: systemClock });
  const say = (delta) => buffer.add({ type: "text-delta", id: "text", delta });
  await say("first");
  commits.length = 0;

  /** One pass of the event loop, which reads a delta and runs the next timer that much too late. */
  async function pass(lateMs) {
    say("x");
    vi.setSystemTime(Date.now() + lateMs);
    await vi.advanceTimersToNextTimerAsync();
  }
  return { buffer, commits, pass };
}

test.each([
  { thread: "keeps up", latePasses: 0, deltas: 2 },
  { thread: "stalls once", latePasses: 1, deltas: 3 },
  { thread: "never catches up", latePasses: Infinity, deltas: 18 },
])("L5: on a thread that $thread, a commit merges $deltas deltas", async (row) => {
  const { commits, pass } = await flowing();
  for (let n = 0; n < 100 && commits.length === 0; n++) await pass(n < row.latePasses ? 5_000 : 0);
  expect(commits).toEqual(["x".repeat(row.deltas)]);
});

test("L5: a thread that is behind does not hold back the drain before a stop", async () => {
  const { buffer, commits, pass } = await flowing();
  await pass(5_000);
  const drained = buffer.pacer.drain();
  await pass(5_000);
  await pass(5_000);
  await drained;
  expect(commits).toHaveLength(1);
});
