import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { FIXED_LIMITS } from "../../src/core/protocol/limits.ts";
import { configure } from "../../src/engine/configuration.ts";
import { HeavyWork } from "../../src/engine/heavy-work.ts";
import { startExport } from "../../src/engine/transfer.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";
import { TestObject } from "../../src/testing/test-object.ts";

// These need a command to fall at one exact moment, which a real clock or socket cannot promise.

const ann = { user: { id: "ann" } };

async function engineOf(options = {}) {
  const clock = new ManualClock(0);
  const object = new TestObject({
    clock,
    configure: () => configure({ async *reply() {}, ...options }, {}),
    heavyWork: new HeavyWork(),
    log() {},
    noteActivity() {},
  });
  const entered = vi.fn(() => null);
  await object.enter(entered);
  const [engine] = entered.mock.lastCall;
  return { engine, clock, give: (command) => engine.command("s", ann, command) };
}

test("D1: an export breaks off if a message is erased after it began", async () => {
  const { engine, give } = await engineOf();
  await give({ type: "create" });
  await give({ type: "send", id: "card", text: "4242", reply: false });
  const nextPiece = startExport(engine, ann);
  await give({ type: "erase", messageId: "card" });
  expect(nextPiece).toThrow(expect.objectContaining({ code: "conflict" }));
  const again = JSON.parse(Buffer.from(startExport(engine, ann)()).toString());
  expect(again.messages).toMatchObject([{ id: "card", erased: true }]);
});

test("J1: a list gets only the last of a burst of changes, and does not wait for the burst to end", async () => {
  const { engine, clock, give } = await engineOf({ directory() {} });
  const write = vi.spyOn(engine.platform, "writeDirectory");
  await give({ type: "create" });
  for (const title of ["one", "two", "three"]) {
    await setImmediate();
    clock.tick(FIXED_LIMITS.listDelayMs * 0.4);
    await setImmediate();
    await give({ type: "rename", title });
  }
  expect(write.mock.calls.map(([job]) => job.summary.title)).toEqual(["two"]);
});

test("C1: an alarm that leaves jobs due sets the next for a later time than its own", async () => {
  const onEvent = () => Promise.reject(new Error("Down."));
  const { engine, clock, give } = await engineOf({ onEvent });
  await give({ type: "create" });
  for (let left = FIXED_LIMITS.pageItems; left >= 0; left--)
    await give({ type: "send", text: "A note.", reply: false });
  await setImmediate();
  const setAlarm = vi.spyOn(engine.platform, "setAlarm");
  clock.elapsed += 1_000;
  engine.alarm();
  expect(setAlarm.mock.calls).toEqual([[clock.now() + 1]]);
});
