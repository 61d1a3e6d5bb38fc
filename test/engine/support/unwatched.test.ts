import { expect, test } from "vitest";
import { DAY, HOUR, openDesk, refusalOf } from "./desk.ts";

test("J3: every kind of event arrives, with ids and no text", async () => {
  const events = [];
  const { customer, staff, say, settled } = await openDesk({ onEvent: (one) => events.push(one) });
  const { approvals, baseSnapshotId, seq } = await say('refund {"why":"SECRET"}');
  const approvalId = approvals[0].id;
  await staff.command({ type: "approve", approvalId, approved: false, reason: "SECRET" });
  const messageId = (await settled()).messages[1].id;
  await customer.command({ type: "feedback", messageId, rating: "down", comment: "SECRET" });
  await customer.command({ type: "send", text: "slow {}" });
  await customer.crash();
  await staff.command({ type: "revert", snapshotId: baseSnapshotId });
  await staff.command({ type: "takeover" });
  await staff.command({ type: "delete" });
  await staff.advance(HOUR);

  const once = [...new Map(events.map((event) => [event.id, event])).values()];
  expect(once.sort((a, b) => a.seq - b.seq).map(({ type }) => type)).toEqual([
    "message.created",
    "approval.requested",
    "approval.decided",
    "message.created",
    "turn.ended",
    "feedback.given",
    "message.created",
    "turn.ended",
    "session.crashed",
    "session.reverted",
    "session.held",
    "session.deleted",
  ]);
  expect(once[1].seq).toBeLessThanOrEqual(seq);
  expect(once[2].data).toEqual({ approvalId, approved: false, decidedBy: "olga" });
  expect(JSON.stringify(events)).not.toContain("SECRET");
});

test("J3: a receiver that is down delays its events and nothing else", async () => {
  const [tried, heard] = [new Set(), new Set()];
  let isDown = true;
  const onEvent = ({ id }) => {
    tried.add(id);
    if (isDown) return new Promise(() => {});
    heard.add(id);
  };
  const { staff, say } = await openDesk({ onEvent });
  for (let turn = 0; turn < 20; turn++) await say("Hi");
  const { nextAt } = await staff.command({ type: "schedule", text: "Ping", inSeconds: 1 });
  await staff.advance(2_000);
  expect((await staff.query({ type: "view" })).messages.at(-2).createdAt).toBe(nextAt);
  await staff.crash();
  isDown = false;
  await staff.advance(DAY);
  expect([heard.size, heard]).toEqual([63, tried]);
});

test("D2: a session expires once idle, and a schedule or an open approval keeps it", async () => {
  const livesAfter = async (prepare) => {
    const desk = await openDesk({ retentionMs: DAY });
    const end = desk.staff.now() + DAY * 1.1;
    await prepare(desk);
    await desk.staff.crash();
    await desk.staff.advance(end - desk.staff.now());
    return (await refusalOf(desk.staff.query({ type: "view" }))) === "accepted";
  };
  expect(await livesAfter(({ say }) => say("Hi"))).toBe(false);
  expect(await livesAfter(({ say }) => say("refund {}"))).toBe(true);
  expect(await livesAfter(({ say }) => say('remind {"text":"x","inSeconds":1e6}'))).toBe(true);
  expect(
    await livesAfter(async ({ staff, say }) => {
      await staff.advance(DAY / 2);
      await say("Hi");
    }),
  ).toBe(true);
});

test("`ask` gives the answer, or says that the turn waits for a person", async () => {
  const { customer } = await openDesk();
  expect(await customer.ask("Hi")).toMatchObject({
    status: "idle",
    turn: { outcome: "completed" },
    message: { parts: [{ type: "step-start" }, { text: "Hello." }] },
  });
  expect(await customer.ask("refund {}")).toMatchObject({
    status: "waiting",
    turn: { outcome: null },
  });
});

test("a read of a turn waits for a queued one, and gives up when its time is up", async () => {
  const { customer, world } = await openDesk();
  await customer.command({ type: "send", text: "slow {}" });
  const { turnId } = await customer.command({ type: "send", text: "Hi" });
  const [short, long] = [500, 20_000].map((waitMs) =>
    customer.query({ type: "turn", turnId, waitMs }),
  );
  await customer.advance(600);
  expect(await short).toMatchObject({ status: "running", message: null });
  world.gate.resolve(1);
  await customer.advance(2_000);
  expect(await long).toMatchObject({ status: "idle", turn: { id: turnId, outcome: "completed" } });
});
