import { streamText, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent, openSession, scriptedModel } from "../../support/agent.ts";
import { CUSTOMER, OPERATOR, teams } from "./desk.ts";

const REFUND = ["refund", { cents: 500 }];
const MAY_HAVE_HAPPENED = /may have happened/;

const refundInto = (refunds) =>
  tool({ inputSchema: z.object({ cents: z.int() }), execute: (input) => refunds.push(input) });

const openApprovals = ({ approvals }) => approvals.filter(({ canDecide }) => canDecide);

/** A customer's session whose turn waits for an operator to approve these refunds. */
async function asked(options = {}, calls = [REFUND]) {
  const refunds = [];
  const agent = await openAgent({
    teams,
    start: { user: CUSTOMER },
    tools: () => ({ refund: refundInto(refunds) }),
    call: { toolApproval: { refund: "user-approval" } },
    ...options,
  });
  const staff = agent.session.as(OPERATOR);
  await agent.say("Refund me", calls);
  return {
    ...agent,
    staff,
    refunds,
    async approve() {
      for (const { id: approvalId } of openApprovals(await agent.view(staff))) {
        await staff.command({ type: "approve", approvalId, approved: true });
      }
    },
    settled: () => agent.atRest(staff),
    /** Does this to the next run only, before it reaches the model or a tool. */
    nextRun(act) {
      agent.hooks.beforeReply = () => {
        agent.hooks.beforeReply = () => {};
        return act();
      };
    },
  };
}

/** The customer has written again, so the approval has left its turn. */
async function parked(options = {}) {
  const desk = await asked(options);
  await desk.say("Any news?");
  expect(openApprovals(await desk.settled())).toMatchObject([{ parked: {} }]);
  return desk;
}

async function crashBeforeTheCall(desk) {
  desk.nextRun(never);
  await desk.approve();
  await desk.staff.advance(100);
  await desk.staff.crash();
}

const WAYS = [
  ["that its turn waits for", asked],
  ["that is parked", parked],
] as const;

test("E15: a kill while an approved call waits for a summary, and then a message, runs it once", async () => {
  const summaries = scriptedModel(never);
  const desk = await parked({ contextTokens: 2_000, summarize: summaries.model });
  const text = "so when is it coming ".repeat(80);
  for (let n = 0; n < 12; n++) await desk.staff.command({ type: "send", text, reply: false });
  const steps = desk.prompts.length;
  await desk.approve();
  await desk.staff.advance(1_000);
  expect([summaries.prompts.length, desk.prompts.length, desk.refunds]).toEqual([1, steps, []]);
  await desk.staff.crash();

  const { turnId } = await desk.session.command({ type: "send", text: "Hello?" });
  await desk.staff.advance(60_000);
  const view = await desk.settled();
  expect(desk.refunds).toEqual([{ cents: 500 }]);
  expect(view.turns.find(({ id }) => id === turnId).outcome).toBe("completed");
  expect([view.status, openApprovals(view)]).toEqual(["idle", []]);
  expect(await desk.staff.query({ type: "effects" })).toMatchObject({
    effects: [{ tool: "refund", status: "done" }],
  });
});

test.for(WAYS)("E15: after a crash, continue runs an approved call %s", async ([, open]) => {
  const desk = await open();
  await crashBeforeTheCall(desk);
  const crashed = await desk.settled();
  expect([crashed.status, openApprovals(crashed), desk.refunds]).toEqual(["crashed", [], []]);

  await desk.staff.command({ type: "continue" });
  const { turns, status } = await desk.settled();
  expect([status, desk.refunds]).toEqual(["idle", [{ cents: 500 }]]);
  expect(turns).toHaveLength(crashed.turns.length);
  expect(turns.at(-1)).toMatchObject({ outcome: "completed", attempts: 2 });
  expect(desk.results().at(-1)).toMatchObject({ tool: "refund", text: "1" });
});

test.for(WAYS)(
  "E15: after a crash and keep, a new turn runs an approved call %s",
  async ([, open]) => {
    const desk = await open();
    await crashBeforeTheCall(desk);
    await desk.staff.command({ type: "keep" });
    const { turns } = await desk.settled();
    expect(desk.refunds).toEqual([{ cents: 500 }]);
    expect(turns.slice(-2).map(({ outcome }) => outcome)).toEqual(["crashed", "completed"]);
  },
);

test("E15: two approved calls outlive two crashes, and each runs once", async () => {
  const desk = await asked({ recovery: "continue" }, [REFUND, ["refund", { cents: 7 }]]);
  await crashBeforeTheCall(desk);
  desk.nextRun(never);
  expect((await desk.view(desk.staff)).status).toBe("running");
  await desk.staff.advance(100);
  await desk.staff.crash();
  expect(desk.refunds).toEqual([]);
  expect((await desk.settled()).status).toBe("idle");
  expect(desk.refunds.map(({ cents }) => cents).sort()).toEqual([500, 7]);
});

test.for(WAYS)(
  "E15: after a failure, a person is asked again about a call %s",
  async ([, open]) => {
    const desk = await open();
    const [first] = openApprovals(await desk.settled());
    desk.nextRun(() => Promise.reject(new Error("The reply is broken.")));
    await desk.approve();
    await desk.staff.advance(60_000);
    const failed = await desk.settled();
    expect([failed.turns.at(-1).outcome, desk.refunds]).toEqual(["failed", []]);
    const again = openApprovals(failed);
    expect(again).toMatchObject([{ parked: { call: { input: { cents: 500 } } } }]);
    expect(again[0].id).not.toBe(first.id);
    expect(JSON.stringify(again)).not.toMatch(MAY_HAVE_HAPPENED);

    await desk.approve();
    expect(openApprovals(await desk.settled())).toEqual([]);
    expect(desk.refunds).toEqual([{ cents: 500 }]);
  },
);

/** The tool does not go through `turn.tools`, so the session cannot know whether it has started. */
async function askedUnannounced() {
  const refunds = [];
  const runs = { hang: false };
  const { model } = scriptedModel((prompt) =>
    prompt.at(-1).content[0].text === "Refund me" ? [REFUND] : "Done.",
  );
  const reply = async (turn) => {
    if (runs.hang) await never();
    return streamText({
      model,
      messages: turn.prompt,
      tools: { refund: refundInto(refunds) },
      toolApproval: { refund: "user-approval" },
    });
  };
  const { session } = await openSession({ reply, teams, recovery: "continue" }, { user: CUSTOMER });
  const staff = session.as(OPERATOR);
  const settled = () => staff.until(({ status }) => status !== "running");
  const approve = async () => {
    const [{ id: approvalId }] = openApprovals(await settled());
    await staff.command({ type: "approve", approvalId, approved: true });
  };
  await session.ask("Refund me");
  return { session, staff, refunds, runs, settled, approve };
}

test("E15: a parked call of an unannounced tool may have run in a crash, so a person is warned", async () => {
  const { session, staff, refunds, runs, settled, approve } = await askedUnannounced();
  await session.ask("Any news?");
  runs.hang = true;
  await approve();
  await staff.advance(100);
  await staff.crash();
  runs.hang = false;
  await staff.advance(60_000);
  const again = openApprovals(await settled());
  expect([again.length, refunds]).toEqual([1, []]);
  expect(JSON.stringify(again)).toMatch(MAY_HAVE_HAPPENED);

  await approve();
  await settled();
  expect(refunds).toEqual([{ cents: 500 }]);
});

test("E15, E2: an unannounced call that its turn waited for is unknown after a crash, and is not run", async () => {
  const { staff, refunds, runs, settled, approve } = await askedUnannounced();
  runs.hang = true;
  await approve();
  await staff.advance(100);
  await staff.crash();
  runs.hang = false;
  await staff.advance(60_000);
  const { status, effects } = await settled();
  expect([status, refunds]).toEqual(["crashed", []]);
  expect(effects).toMatchObject([{ status: "unknown" }]);
});
