import { expect, test } from "vitest";
import { CLOSE } from "../../../src/core/protocol/events.ts";
import { KB, MB, openSession } from "./session.ts";

const limits = { socketBacklogBytes: 6 * MB };
const open = () => openSession({ limits, async *reply() {} });
const store = (session, text) => session.command({ type: "send", text, reply: false });

test("F5: with no bufferedAmount, a reader that stops is dropped by bytes, and one that reads is not", async () => {
  const session = await open();
  const [reading, stopped] = [await session.watch(), await session.watch()];
  stopped.isReading = false;
  for (let n = 0; n < 40; n++) await store(session, "’".repeat(100 * KB));
  expect([reading.closedWith, stopped.closedWith]).toEqual([undefined, CLOSE.behind]);
  expect(stopped.bytes).toBeLessThan(6.5 * MB);
  const resumed = await session.watch({ from: stopped.view });
  expect(resumed.view).toEqual(await session.view());
});

test("F5: readers that stop share one limit", async () => {
  const session = await open();
  const readers = await Promise.all([1, 2, 3, 4].map(() => session.watch()));
  for (const reader of readers) reader.isReading = false;
  for (let n = 0; n < 30; n++) await store(session, "x".repeat(100 * KB));
  expect(readers.map(({ closedWith }) => closedWith)).toEqual(Array(4).fill(CLOSE.behind));
});

test("F5: answers count, and a probe that was never sent confirms nothing", async () => {
  const session = await open();
  await store(session, "x".repeat(MB));
  const reader = await session.watch();
  reader.isReading = false;
  const snapshotId = reader.view.baseSnapshotId;
  for (let n = 0; n < 8; n++) {
    await reader.tell({ type: "probe", id: "made-up" });
    await reader.tell({ type: "revert", id: `${n}`, snapshotId, dryRun: true });
  }
  expect(reader.closedWith).toBe(CLOSE.behind);
});

test("F5: the log keeps what a reader could catch up by, and what a crash needs", async () => {
  const hold = Promise.withResolvers();
  const session = await openSession({
    async *reply() {
      for (let n = 0; n < 20; n++) yield "y".repeat(300 * KB);
      await hold.promise;
    },
  });
  const logged = async () => (await session.sql("SELECT sum(chars) AS n FROM log"))[0].n;
  for (let n = 0; n < 30; n++) await store(session, "x".repeat(200 * KB));
  expect(await logged()).toBeLessThan(MB);
  const before = await session.view();
  await store(session, "x".repeat(200 * KB));
  expect((await session.watch({ from: before })).frames[0].type).toBe("commit");

  const reader = await session.watch();
  await session.command({ type: "send", text: "x".repeat(2 * MB) });
  await reader.until(({ messages }) => messages.at(-1).parts[0]?.text.length === 6_000 * KB);
  session.crash();
  const { messages, status } = await session.view();
  expect([status, messages.at(-1).parts[0].text.length]).toEqual(["crashed", 6_000 * KB]);
  expect(await logged()).toBeLessThan(MB);
});
