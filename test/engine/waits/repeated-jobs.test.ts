import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent } from "../../support/agent.ts";

test("W2: a job that a crash cut off still gives its own result, while an approved repeat runs", async () => {
  const jobs = [];
  const start = (job) => (jobs.push(job) === 1 ? never() : undefined);
  const tools = (turn) => ({
    build: tool({
      inputSchema: z.object({}),
      execute: (_, call) =>
        turn.call(call).defer({ timeoutMs: 3_600_000, background: true, start }),
    }),
  });
  const agent = await openAgent({ tools });
  const { session } = agent;
  agent.steps.push([["build"]]);
  await session.command({ type: "send", text: "Build it" });
  await session.until(() => jobs.length === 1);
  await session.crash();
  await agent.give({ type: "keep" });
  await agent.say("Try again", [["build"]], [["build"]]);
  const { approvals } = await agent.view();
  await agent.give({ type: "approve", approvalId: approvals[0].id, approved: true });
  expect(jobs).toHaveLength(2);

  await session.command({ type: "report-wait", waitId: jobs[0].id, output: "First build" });
  await session.until(({ turns }) => turns[2]?.outcome);
  expect(agent.results().at(-1).text).toBe("First build");
  await session.command({ type: "report-wait", waitId: jobs[1].id, errorText: "It broke." });
  await session.until(({ turns }) => turns[3]?.outcome);
  expect(agent.results().at(-1).text).toContain("It broke.");
});
