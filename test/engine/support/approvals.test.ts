import { expect, test } from "vitest";
import { DAY, HOUR, openDesk, refusalOf, textsOf } from "./desk.ts";

const REFUND = 'refund {"cents":500}';

/** The customer asks for a refund, writes twice, presses Stop, and the object dies. */
async function parked(options = {}) {
  const desk = await openDesk(options);
  const asked = await desk.say(REFUND);
  expect(asked.status).toBe("waiting");
  await desk.say("Any news?");
  await desk.say("Hello?");
  await desk.customer.command({ type: "stop" });
  await desk.customer.crash();
  const decide = async (approved: boolean, reason?: string) => {
    await desk.staff.command({ type: "approve", approvalId, approved, reason });
    return desk.settled();
  };
  const approvalId = asked.approvals[0].id;
  return { ...desk, asked, approvalId, decide };
}

test("O3: the chat goes on while a refund waits, and a day later it runs once", async () => {
  const { customer, staff, world, given, asked, approvalId, decide } = await parked();
  expect(given()).toContain("waits for a decision");
  expect(given()).not.toContain("stopped");
  const waiting = await staff.query({ type: "view" });
  expect(textsOf(waiting)).toEqual([REFUND, "", "Any news?", "Hello.", "Hello?", "Hello."]);
  expect(waiting.approvals).toMatchObject([
    { id: approvalId, canDecide: true, parked: { call: { input: { cents: 500 } } } },
  ]);

  await customer.advance(DAY);
  const { turns, messages, approvals } = await decide(true);
  expect(world.refunds).toEqual([{ cents: 500, by: "cat" }]);
  expect(turns.at(-1)).toMatchObject({ inputId: asked.messages[0].id, outcome: "completed" });
  expect(messages.at(-1).parts[1].toolCallId).not.toBe(asked.messages[1].parts[1].toolCallId);
  expect(approvals).toEqual([{ id: approvalId, canDecide: false, decidedBy: "olga" }]);
  expect(textsOf(await customer.query({ type: "view" })).at(-1)).toBe("Result: text");
  expect(await refusalOf(decide(true))).toBe("conflict");
});

test("O3: a denial reaches the model with its reason, and the customer without it", async () => {
  const { customer, world, given, decide } = await parked();
  await decide(false, "Looks like fraud");
  expect([world.refunds, given()]).toEqual([[], expect.stringContaining("Looks like fraud")]);
  const seen = await customer.query({ type: "view" });
  expect(seen.messages.at(-1).parts[1].state).toBe("output-denied");
  expect(JSON.stringify(seen)).not.toContain("fraud");
});

test("O3: a revert past a parked approval voids it, and one short of it does not", async () => {
  const { staff, world, asked, decide } = await parked();
  const { snapshots } = await staff.query({ type: "view" });
  await staff.command({ type: "revert", snapshotId: snapshots[1].id });
  expect((await staff.query({ type: "view" })).approvals).toHaveLength(1);
  await staff.command({ type: "revert", snapshotId: asked.baseSnapshotId });
  expect((await staff.query({ type: "view" })).approvals).toEqual([]);
  expect([await refusalOf(decide(true)), world.refunds]).toEqual(["conflict", []]);
});

test("O3: the same call again is pending at once, and makes no second approval", async () => {
  const { say, world, decide } = await parked();
  const { status, approvals } = await say(REFUND);
  expect([status, approvals.length]).toEqual(["idle", 1]);
  expect((await say('refund {"cents":7}')).approvals).toHaveLength(2);
  expect((await decide(true)).approvals.filter(({ canDecide }) => canDecide)).toHaveLength(1);
  expect(world.refunds).toEqual([{ cents: 500, by: "cat" }]);
});

test("O3: a send by someone who may decide denies, and credits nobody", async () => {
  const { say, staff } = await openDesk();
  await say(REFUND);
  const { approvals, messages } = await say("Leave it.", staff);
  expect(approvals).toMatchObject([{ canDecide: false, decidedBy: null }]);
  expect(messages[1].parts[1].state).toBe("output-denied");
});

test("O3: whoever asked may withdraw it, and the model is told", async () => {
  const { customer, staff, say, given, approvalId } = await parked();
  const withdraw = { type: "withdraw-approval", approvalId };
  expect(await refusalOf(staff.command(withdraw))).toBe("forbidden");
  await customer.command(withdraw);
  expect((await say("Thanks")).approvals).toEqual([]);
  expect(given()).toContain("will not run");
});

test.each([
  ["parked", parked],
  [
    "that its turn waits for",
    async (options) => {
      const desk = await openDesk(options);
      await desk.say(REFUND);
      return desk;
    },
  ],
])("O3: an approval %s expires, which denies it in nobody's name", async (_, open) => {
  const { staff, settled, world, given } = await open({ approvalTimeoutMs: HOUR });
  await staff.advance(HOUR - 60_000);
  expect((await settled()).approvals).toMatchObject([{ canDecide: true }]);
  await staff.advance(60_000);
  expect((await settled()).approvals).toMatchObject([{ canDecide: false, decidedBy: null }]);
  expect([world.refunds, given()]).toEqual([[], expect.stringContaining("in time")]);
});

test("O3, E6: a kill in the middle of an approved refund does not repeat it", async () => {
  const { staff, world, approvalId, settled } = await parked();
  world.bank = () => new Promise(() => {});
  await staff.command({ type: "approve", approvalId, approved: true });
  await staff.until(() => world.refunds.length > 0);
  await staff.crash();
  const { messages, effects } = await settled();
  expect(effects).toMatchObject([{ status: "unknown" }]);
  await staff.command({ type: "regenerate", messageId: messages.at(-1).id });
  await settled();
  expect(world.refunds).toHaveLength(1);
});

test("O3, M3: a decision long after its input fits the budget", async () => {
  const { say, world, prompts, given, decide } = await parked({ contextTokens: 2_000 });
  for (let turn = 0; turn < 12; turn++) await say("so when is it coming ".repeat(80));
  const { context, turns } = await decide(true);
  expect([world.refunds.length, turns.at(-1).outcome]).toEqual([1, "completed"]);
  expect(context.firstMessageId).not.toBe(turns.at(-1).inputId);
  expect(given()).not.toContain("Any news?");
  expect(prompts.at(-1).length).toBeLessThan(14);
});

test("O2: a customer approves only an exposed tool, and only where canApprove says so", async () => {
  const outcomes = [];
  for (const options of [
    { canApprove: () => true },
    { expose: ["tool-refund"] },
    { expose: ["tool-refund"], canApprove: () => true },
  ]) {
    const { customer, say } = await openDesk(options);
    const approvalId = (await say(REFUND)).approvals[0].id;
    outcomes.push(
      await refusalOf(customer.command({ type: "approve", approvalId, approved: true })),
    );
  }
  expect(outcomes).toEqual(["forbidden", "forbidden", "accepted"]);
});

test("O2: a client tool's result must be the answerer's to give, and fit its outputSchema", async () => {
  const { customer, staff, say } = await openDesk();
  await say("pick {}");
  const answer = (who, output) =>
    refusalOf(who.command({ type: "tool-result", toolCallId: "c", output }));
  expect(await answer(customer, { bin: 1 })).toBe("forbidden");
  expect(await answer(staff, { bin: "one" })).toBe("invalid");
  expect(await answer(staff, { bin: 1 })).toBe("accepted");
});

test("O3: a model that remembers a call as pending is told once when nothing waits any more", async () => {
  const { staff, say, given, asked, decide } = await parked();
  const told = () => given().split("will not run").length - 1;
  const { baseSnapshotId: snapshotId } = await say("Still there?");
  expect(told()).toBe(0);

  await staff.command({ type: "fork", snapshotId, sessionId: "fork" });
  await staff.other("fork").ask("And here?");
  expect(told()).toBe(1);

  await decide(false);
  await say("Pity.");
  expect(told()).toBe(0);
  for (const detour of [[], [asked.baseSnapshotId]]) {
    for (const id of [...detour, snapshotId])
      await staff.command({ type: "revert", snapshotId: id });
    await say("And now?");
    await say("Now?");
    expect(told()).toBe(1);
  }
});

test("O5: an approval that expires during a hold has its turn after the hand-back", async () => {
  const { customer, staff, settled } = await parked({ approvalTimeoutMs: DAY });
  await staff.command({ type: "takeover" });
  const before = await settled();
  await customer.advance(DAY + HOUR);
  expect(await settled()).toMatchObject({ approvals: [], turns: before.turns });
  await staff.command({ type: "handback" });
  expect((await settled()).messages.at(-1).parts[1].state).toBe("output-denied");
});

test("O5: an ask whose queued input a takeover stores gets no turn", async () => {
  const { customer, staff } = await openDesk();
  await customer.command({ type: "send", text: "slow {}" });
  const answer = customer.ask("Hello?");
  await staff.until(({ queue }) => queue.length === 1);
  await staff.command({ type: "takeover" });
  expect(await answer).toEqual({ turn: null, message: null, status: "idle" });
});

async function approveLast({ staff, settled }, { approvals }) {
  await staff.command({ type: "approve", approvalId: approvals.at(-1).id, approved: true });
  return settled();
}

test("E7, D1: erasing the reply that holds a call does not let a regeneration make it again", async () => {
  const desk = await openDesk();
  const { staff, world, say, settled, given } = desk;
  const { messages } = await approveLast(desk, await say(REFUND));
  await staff.command({ type: "erase", messageId: messages[1].id });
  await staff.command({ type: "regenerate", messageId: messages[0].id });
  await approveLast(desk, await settled());
  expect(world.refunds).toHaveLength(1);
  expect(given()).toContain("Its result has been erased");
});

test("E10: a receipt does not list an effect that an earlier turn still remembers", async () => {
  const desk = await openDesk();
  const { staff, world, say } = desk;
  world.callsAgain = true;
  await approveLast(desk, await say(REFUND));
  const asked = await say("Any news?");
  await approveLast(desk, asked);
  const receipt = await staff.command({ type: "revert", snapshotId: asked.baseSnapshotId });
  expect([world.refunds.length, receipt.effects]).toEqual([1, []]);
});
