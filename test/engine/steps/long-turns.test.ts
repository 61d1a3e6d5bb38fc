import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { never, openAgent, scriptedModel } from "../../support/agent.ts";

const factsIn = (value) => [...new Set(JSON.stringify(value).match(/FACT-\d+/g))];
const filler = (chars) => "Nothing of note is said here. ".repeat(chars / 30);
const tokensOf = (prompt) => JSON.stringify(prompt).length / 6;

/** It keeps every marked fact, as a good summariser would. */
const summarizer = () => scriptedModel((prompt) => `Found: ${factsIn(prompt).join(" ")}`);

const reader = (chars) => () => ({
  read: tool({
    inputSchema: z.object({ page: z.number(), text: z.string().optional() }),
    execute: ({ page }) => `${filler(chars / 2)} FACT-${page} ${filler(chars / 2)}`,
  }),
});
const pages = (count, from = 0) =>
  Array.from({ length: count }, (_, page) => [["read", { page: from + page }]]);

test("R2: a turn that reads 100 pages still has every fact at its last step", async () => {
  const { model, prompts } = summarizer();
  const agent = await openAgent({
    tools: reader(8_000),
    kinds: "pure",
    summarize: model,
    contextTokens: 30_000,
    summaryInstructions: "Keep every FACT.",
  });
  await agent.say("Read it all.", ...pages(100));
  expect(factsIn(agent.prompts.at(-1))).toHaveLength(100);
  expect(agent.given()).toContain("Read it all.");
  expect(Math.max(...agent.prompts.map(tokensOf))).toBeLessThan(30_000);
  expect(JSON.stringify(prompts[0])).toContain("Keep every FACT.");
  const { turns, messages, context } = await agent.view();
  expect(turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
  expect(messages).toHaveLength(2);
  expect(context.gap).toBeUndefined();

  await agent.say("And now?");
  expect(factsIn(agent.prompts.at(-1))).toHaveLength(100);
});

test("R2: older turns are summarised, and not cut, to make room for a large result", async () => {
  const agent = await openAgent({
    tools: reader(200_000),
    kinds: "pure",
    summarize: summarizer().model,
    contextTokens: 30_000,
  });
  for (let fact = 1; fact <= 30; fact++) await agent.say(`FACT-${fact} ${filler(2_700)}`);
  await agent.say("Read it.", ...pages(1, 1));
  expect(factsIn(agent.prompts.at(-1))).toHaveLength(30);
});

test("R2: with no summariser the oldest steps give way, only as far as needed, and the view shows it", async () => {
  const agent = await openAgent({ tools: reader(4_000), kinds: "pure", contextTokens: 20_000 });
  await agent.say("Read it all.", ...pages(40));
  const counts = agent.prompts.map((prompt) => factsIn(prompt).length);
  const most = Math.max(...counts);
  expect(most).toBeLessThan(40);
  expect(Math.min(...counts.slice(most))).toBeGreaterThan(most * 0.75);
  expect(factsIn(agent.prompts.at(-1)).at(-1)).toBe("FACT-39");
  const { context, messages } = await agent.view();
  expect(context).toMatchObject({ gap: true, leftOut: [{ messageId: messages[1].id }] });
});

test("R2: steps that gave way while the summariser was down are summarised once it is back", async () => {
  let isDown = true;
  const { model } = scriptedModel((prompt) =>
    isDown ? Promise.reject(new Error("Down.")) : factsIn(prompt).join(" "),
  );
  const agent = await openAgent({
    tools: reader(4_000),
    kinds: "pure",
    summarize: model,
    contextTokens: 10_000,
  });
  const recover = () => {
    isDown = false;
    return pages(1, 15)[0];
  };
  await agent.say("Read it all.", ...pages(15), recover, ...pages(30, 16));
  expect(factsIn(agent.prompts[15]).length).toBeLessThan(15);
  expect(factsIn(agent.prompts.at(-1))).toHaveLength(46);
});

test("R2: a step waits for a summary for retryMs at most, and says that it waits", async () => {
  const { model } = scriptedModel(never);
  const agent = await openAgent({
    tools: reader(8_000),
    kinds: "pure",
    summarize: model,
    contextTokens: 8_000,
    limits: { retryMs: 1_000 },
  });
  agent.steps.push(...pages(6));
  await agent.session.command({ type: "send", text: "Read." });
  const { activity } = await agent.session.until((view) => view.activity?.kind === "summary");
  expect(activity.until - activity.since).toBe(1_000);
  expect((await agent.atRest()).turns[0].outcome).toBe("completed");
});

test("R1: tool inputs count against the budget", async () => {
  const agent = await openAgent({ tools: reader(30), kinds: "pure", contextTokens: 20_000 });
  const writes = Array.from({ length: 40 }, (_, page) => [
    ["read", { page, text: filler(12_000) }],
  ]);
  await agent.say("Write.", ...writes);
  expect(Math.max(...agent.prompts.map(tokensOf))).toBeLessThan(20_000);
  expect((await agent.view()).turns[0].outcome).toBe("completed");
});

test("R1: no step's prompt has more files than the limit, and a run that has grown large is ended", async () => {
  const tools = () => ({
    shot: tool({
      inputSchema: z.object({ page: z.number() }),
      execute: () => "Taken.",
      toModelOutput: ({ input }) => ({
        type: "content",
        value: [
          {
            type: "file",
            mediaType: "image/png",
            data: { type: "data", data: Buffer.alloc(500_000, input.page).toString("base64") },
          },
        ],
      }),
    }),
  });
  const agent = await openAgent({ tools, kinds: "pure", limits: { promptFiles: 4 } });
  const runs = [];
  agent.hooks.beforeReply = (turn) => runs.push([turn.attempt, turn.steps]);
  await agent.say("Look.", ...Array.from({ length: 12 }, (_, page) => [["shot", { page }]]));
  const filesIn = (prompt) =>
    prompt
      .flatMap(({ content }) => content)
      .flatMap(({ output }) => (output?.type === "content" ? output.value : []))
      .filter(({ type }) => type === "file").length;
  expect(Math.max(...agent.prompts.map(filesIn))).toBe(4);
  expect(filesIn(agent.prompts.at(-1))).toBeGreaterThan(0);
  expect(runs).toEqual([
    [1, 0],
    [1, 9],
  ]);
});

test("R2, M3: the effects of summarised steps are listed, and asking for one again does not run it", async () => {
  const paid = [];
  const tools = () => ({
    ...reader(8_000)(),
    pay: tool({
      inputSchema: z.object({ to: z.string() }),
      execute: ({ to }) => `Paid ${paid.push(to)}`,
    }),
  });
  const agent = await openAgent({
    tools,
    kinds: { read: "pure" },
    summarize: summarizer().model,
    contextTokens: 10_000,
  });
  const pay = [["pay", { to: "Bo" }]];
  await agent.say("Work.", pay, ...pages(10), pay);
  expect(JSON.stringify(agent.prompts.at(-2))).toContain('tool: \\"pay\\"');
  expect(paid).toEqual(["Bo"]);
  expect(agent.results().at(-1).text).toContain("did not run");
});

test("R2: a summary of steps outlives a crash, goes with a regeneration, returns with its branch, and is erased with its reply", async () => {
  const agent = await openAgent({
    tools: reader(8_000),
    kinds: "pure",
    summarize: summarizer().model,
    contextTokens: 10_000,
  });
  const { messageId } = await agent.crashAfter("Read it all.", ...pages(12));
  agent.steps.push(...pages(12, 12));
  await agent.give({ type: "continue" });
  expect(factsIn(agent.prompts.at(-1))).toHaveLength(24);
  const [, first, second] = (await agent.view()).messages;

  await agent.give({ type: "regenerate", messageId });
  expect(factsIn([agent.prompts.at(-1), (await agent.view()).context])).toEqual([]);
  await agent.give({ type: "switch", messageId: second.id });
  expect(factsIn(await agent.session.query({ type: "context" }))).toHaveLength(24);

  await agent.give({ type: "erase", messageId: first.id });
  expect(JSON.stringify(agent.sql.all("SELECT body FROM contexts"))).not.toMatch(/FACT-0\b/);
});
