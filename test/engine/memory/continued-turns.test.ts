import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent, scriptedModel } from "../../support/agent.ts";

const REQUEST = "Read the report.";
const filler = (chars) => "Nothing of note is said here. ".repeat(chars / 30);

/** A finished turn, a stopped one, and then an input that starts no turn. */
async function stoppedAgent(options) {
  const read = tool({
    inputSchema: z.object({ page: z.number() }),
    execute: ({ page }) => `${filler(4_000)} PAGE-${page}.`,
  });
  const agent = await openAgent({ tools: () => ({ read }), kinds: "pure", ...options });
  await agent.say("Hello.");
  agent.steps.push(never);
  await agent.session.command({ type: "send", text: REQUEST });
  await agent.session.until(() => agent.steps.length === 0);
  await agent.give({ type: "stop" });
  await agent.give({ type: "send", text: "Use metric units.", reply: false });
  return agent;
}

test("M3b: continue gives the model its request again, though a summary had covered it", async () => {
  const agent = await stoppedAgent({ summarize: scriptedModel(() => "They talked.").model });
  await agent.give({ type: "summarize" });
  await agent.session.until(({ context }) => context.summary);
  await agent.give({ type: "continue" });
  expect(agent.given()).toContain(REQUEST);
  expect(agent.given()).toContain("Use metric units.");
  expect((await agent.view()).context).toMatchObject({ firstMessageId: null, summary: null });
});

test("M3: a summary that would cover the request of a continued turn is dropped", async () => {
  const { promise: summary, resolve } = Promise.withResolvers<string>();
  const summarizer = scriptedModel(() => summary);
  const agent = await stoppedAgent({ summarize: summarizer.model });
  await agent.give({ type: "summarize" });
  await agent.session.until(() => summarizer.prompts.length > 0);
  agent.steps.push(never);
  await agent.session.command({ type: "continue" });
  resolve("They talked.");
  await agent.session.advance(1_000);
  expect((await agent.view()).context).toMatchObject({ firstMessageId: null, summary: null });
});

test("R2: a long continued turn has its steps summarised, and not its request", async () => {
  const summarizer = scriptedModel(() => "They talked.");
  const agent = await stoppedAgent({ summarize: summarizer.model, contextTokens: 8_000 });
  agent.steps.push(...Array.from({ length: 16 }, (_, page) => [["read", { page }]]));
  await agent.give({ type: "continue" });
  const [ofOlderTurns, ofSteps] = summarizer.prompts.map((prompt) => JSON.stringify(prompt));
  expect(ofOlderTurns).toContain("Hello.");
  expect(ofOlderTurns).not.toContain(REQUEST);
  expect(ofSteps).toContain("PAGE-0.");
  expect(agent.given()).not.toContain("PAGE-0.");
  for (const text of [REQUEST, "Use metric units.", "PAGE-15."])
    expect(agent.given()).toContain(text);
});
