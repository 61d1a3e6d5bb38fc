import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent, openSession } from "../../support/agent.ts";

const TEXT = "word ".repeat(1_000);
const tools = () => ({ look: tool({ inputSchema: z.object({}), execute: () => "Seen." }) });
const usageOf = async (agent) => (await agent.view()).turns.at(-1).usage;

test.for([
  ["first", "crash", []],
  ["first", "stop", []],
  ["second", "crash", [[["look"]]]],
  ["second", "stop", [[["look"]]]],
])(
  "M7: a session's %s model call is estimated if a %s cuts it before any output",
  async ([, cut, steps]) => {
    const agent = await openAgent({ tools });
    agent.steps.push(...steps, never);
    await agent.session.command({ type: "send", text: TEXT });
    await agent.session.until(() => agent.steps.length === 0);
    await (cut === "crash" ? agent.session.crash() : agent.session.command({ type: "stop" }));
    const usage = await usageOf(agent);
    expect(usage).toMatchObject({ estimated: true, outputTokens: steps.length });
    expect(usage.inputTokens / 1_200).toBeCloseTo(1, 0);
  },
);

test("M7: a call that the provider turned down is not estimated, and nor is a stop while waiting to retry it", async () => {
  const agent = await openAgent();
  const turnDown = (statusCode) => () => {
    throw Object.assign(new Error("No."), { statusCode });
  };
  await agent.say(TEXT, turnDown(401));
  expect(await usageOf(agent)).toBeUndefined();
  agent.steps.push(turnDown(529));
  await agent.session.command({ type: "send", text: TEXT });
  await agent.session.until(({ activity }) => activity?.kind === "retry");
  await agent.session.command({ type: "stop" });
  expect(await usageOf(agent)).toBeUndefined();
});

test("M7: a stopped reply that calls no model has no usage", async () => {
  const { session } = await openSession({ reply: never });
  await session.command({ type: "send", text: TEXT });
  await session.command({ type: "stop" });
  expect((await session.query({ type: "view" })).turns[0].usage).toBeUndefined();
});
