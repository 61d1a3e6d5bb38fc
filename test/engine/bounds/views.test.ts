import { expect, test } from "vitest";
import { PER_MESSAGE } from "../../../src/core/fold/reduce.ts";
import { KB, MB, openSession } from "./session.ts";

const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const never = new Promise(() => {});

const open = () =>
  openSession({
    async *reply({ metadata }) {
      if (metadata === "fail") throw new Error("No.");
      yield metadata === "long" ? "y".repeat(5 * MB) : "Done.";
      if (metadata) await never;
    },
  });

test("F5: 2,000 snapshots leave a small view, live or loaded, and all can be listed", async () => {
  const session = await open();
  await session.say("Hi");
  const reader = await session.watch();
  const taken = [];
  for (let n = 0; n < 2_000; n++) taken.push(await session.command({ type: "snapshot" }));
  await session.command({ type: "revert", snapshotId: taken[7].id });
  const view = await session.view();
  expect(reader.view).toEqual(view);
  expect(view.snapshots.slice(1)).toEqual([taken[7], ...taken.slice(-PER_MESSAGE)]);
  const { snapshots } = await session.query({ type: "snapshots", before: taken[1_000].id });
  expect(snapshots.at(-1)).toEqual(taken[999]);
});

test("F5: regenerations that leave no reply do not pile up in a view", async () => {
  const session = await open();
  await session.say("Hi");
  const reader = await session.watch();
  const messageId = reader.view.messages[1].id;
  for (let n = 0; n < 40; n++) {
    const { turnId } = await session.command({ type: "regenerate", messageId, metadata: "fail" });
    await session.query({ type: "turn", turnId, waitMs: 20_000 });
  }
  const view = await session.view();
  expect(reader.view).toEqual(view);
  expect(view.turns.map(({ number }) => number)).toEqual([
    1,
    ...Array.from({ length: PER_MESSAGE }, (_, n) => 22 + n),
  ]);
});

test("F5, S4: a large input that was edited away leaves the view, and its receipt has it whole", async () => {
  const session = await open();
  const text = "x".repeat(3 * MB);
  const { messageId } = await session.say(text);
  const reader = await session.watch();
  const { receipt } = await session.command({ type: "edit", messageId, text: "Short" });
  expect(receipt.discardedInputs[0].parts[0].text).toBe(text);
  await reader.until(({ status }) => status === "idle");
  for (let n = 0; n < 30; n++) await session.say("More");

  const view = await session.view();
  const { lastRevert } = view.recovery;
  expect(bytesOf(view)).toBeLessThan(50 * KB);
  expect(lastRevert).toMatchObject({ discardedInputs: [], hasMore: true });
  expect(reader.view.recovery).toEqual(view.recovery);
  const rest = { type: "receipt", receiptId: receipt.id, after: lastRevert.next };
  expect(await session.query(rest)).toEqual(receipt);
});

test("F5: receipts are listed in small pages, and reverts store no copy of what they list", async () => {
  const session = await open();
  await session.say("x".repeat(100 * KB));
  const [start, end] = (await session.view()).snapshots;
  for (let n = 0; n < 60; n++)
    for (const { id } of [start, end]) await session.command({ type: "revert", snapshotId: id });
  const ids = [];
  for (let page = { hasMore: true }; page.hasMore; ) {
    page = await session.query({ type: "receipts", before: ids[0] });
    expect(bytesOf(page)).toBeLessThan(1.2 * MB);
    ids.unshift(...page.receipts.map(({ id }) => id));
  }
  expect(ids).toEqual(Array.from({ length: 120 }, (_, n) => `receipt-${n + 1}`));
  expect(await session.storedBytes()).toBeLessThan(2 * MB);
});

test("F5: a heavy queue is clipped in views, and loses nothing", async () => {
  const session = await open();
  await session.command({ type: "send", text: "Wait", metadata: "hold" });
  const reader = await session.watch();
  const texts = ["😀".repeat(MB), "a".repeat(600 * KB), "b".repeat(600 * KB), "Short"];
  for (const [n, text] of texts.entries())
    await session.command({ type: "send", id: `q${n}`, text });
  const { queue } = await session.view();
  expect(reader.view.queue).toEqual(queue);
  expect(queue.map(({ clipped }) => clipped)).toEqual([true, undefined, true, undefined]);
  expect(queue[0].parts).toEqual([{ type: "text", text: "😀".repeat(1_000) }]);
  expect((await session.query({ type: "queued-input", inputId: "q2" })).parts[0].text).toBe(
    texts[2],
  );

  await session.command({ type: "stop" });
  await reader.until(({ queue, status }) => queue.length === 0 && status === "idle");
  const inputs = reader.view.messages.filter(({ id }) => /^q\d$/.test(id));
  expect(inputs.map(({ parts }, n) => parts[0].text === texts[n])).toEqual(Array(4).fill(true));
  await expect(session.query({ type: "queued-input", inputId: "q2" })).rejects.toMatchObject({
    code: "not_found",
  });
});

test("O4: an outside reader cannot read a queued input that is addressed", async () => {
  const session = await open();
  await session.command({ type: "send", text: "Wait", metadata: "hold" });
  await session.command({ type: "send", id: "aside", text: "Secret", to: "agent" });
  const { token } = await session.command({ type: "share" });
  const asked = session.query({ type: "queued-input", inputId: "aside" }, { shareToken: token });
  await expect(asked).rejects.toMatchObject({ code: "not_found" });
});

test("F5: a page holds one huge message at most, and the page before follows on", async () => {
  const session = await open();
  const reader = await session.watch();
  await session.command({ type: "send", id: "input", text: "x".repeat(5 * MB), metadata: "long" });
  await reader.until(({ messages }) => messages[1].parts.length > 0);
  const { messages, hasMore } = await session.view();
  expect([messages.map(({ status }) => status), hasMore]).toEqual([["draft"], true]);
  const older = await session.query({ type: "messages", before: messages[0].id });
  expect(older.messages.map(({ id }) => id)).toEqual(["input"]);
});

test("F5: 1,000 turns of text are stored in four times what was said, and their timelines", async () => {
  const words = "Some words of an answer. ";
  const session = await openSession({
    async *reply() {
      for (let n = 0; n < 4; n++) yield words.repeat(10);
    },
  });
  const question = "A question of some length. ".repeat(12);
  for (let n = 0; n < 1_000; n++) await session.say(question);
  const said = question.length + 40 * words.length;
  const timelineBytes = 200;
  expect(await session.storedBytes()).toBeLessThan(1_000 * (4 * said + timelineBytes));
});

test("F5: feedback counts towards the size of a page", async () => {
  const session = await openSession({
    async *reply() {
      yield "Hello.";
    },
  });
  const users = Array.from({ length: 100 }, (_, n) => ({ id: `user-${n}` }));
  for (const { id } of users)
    await session.command({ type: "set-member", userId: id, role: "writer" });
  for (let turn = 0; turn < 9; turn++) {
    await session.say("Hi");
    const { id: messageId } = (await session.view()).messages.at(-1);
    const feedback = { type: "feedback", messageId, rating: "up", comment: "’".repeat(2_000) };
    for (const user of users) await session.command(feedback, { user });
  }
  const { hasMore, feedback } = await session.view();
  expect([hasMore, feedback.length]).toEqual([true, 600]);
});
