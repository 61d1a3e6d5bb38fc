import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent } from "../../support/agent.ts";

const buy = tool({ inputSchema: z.object({ item: z.string() }), execute: () => "Bought." });

test("E10: going back to the first attempt of a continued turn forgets the effects of the second", async () => {
  const agent = await openAgent({ tools: () => ({ buy }) });
  const { session } = agent;
  const empty = (await agent.view()).baseSnapshotId;
  agent.steps.push([["buy", { item: "tea" }]], never);
  await session.command({ type: "send", text: "Shop" });
  await session.until(() => agent.steps.length === 0);
  await agent.give({ type: "stop" });
  const stopped = (await agent.give({ type: "snapshot" })).id;
  agent.steps.push([["buy", { item: "jam" }]]);
  await agent.give({ type: "continue" });

  await agent.give({ type: "revert", snapshotId: empty });
  const { effects } = await agent.give({ type: "revert", snapshotId: stopped });
  expect(effects.map(({ input }) => input)).toEqual([{ item: "jam" }]);
  await agent.say("What have you bought?");
  expect(agent.given()).toContain("jam");
});

test("D1: a message that is erased during a turn is in none of its later prompts", async () => {
  const agent = await openAgent({ tools: () => ({ buy }) });
  const { messageId } = await agent.say("My card is 4242.");
  const erase = async () => {
    await agent.session.command({ type: "erase", messageId });
    return [["buy", { item: "tea" }]];
  };
  await agent.say("Shop", erase);
  expect(JSON.stringify(agent.prompts.at(-2))).toContain("4242");
  expect(agent.given()).toContain("Bought.");
  expect(agent.given()).not.toContain("4242");
});

test("E10: an effect that a forgotten turn ran again stays forgotten when the first turn is continued and reverted", async () => {
  let runs = 0;
  const execute = () => (runs++ === 0 ? never() : "Synced.");
  const sync = tool({ inputSchema: z.object({}), execute });
  const agent = await openAgent({ tools: () => ({ sync }) });
  const { session } = agent;
  agent.steps.push([["sync"]]);
  await session.command({ type: "send", text: "Sync" });
  await session.until(() => runs === 1);
  await agent.give({ type: "stop" });
  const { baseSnapshotId: snapshotId } = await agent.view();
  await agent.say("Again", [["sync"]]);
  const [{ id: approvalId }] = (await agent.view()).approvals;
  await agent.give({ type: "approve", approvalId, approved: true });
  const done = [{ tool: "sync", status: "done" }];
  expect((await agent.give({ type: "revert", snapshotId })).effects).toMatchObject(done);

  await agent.give({ type: "continue" });
  expect((await agent.give({ type: "revert", snapshotId })).effects).toMatchObject(done);
});
