import { tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openAgent, scriptedModel } from "../../support/agent.ts";

const factsIn = (value) => [...new Set(JSON.stringify(value).match(/FACT-\d+/g))];
const filler = (chars) => "Nothing of note is said here. ".repeat(chars / 30);
const pages = (count, from = 0) =>
  Array.from({ length: count }, (_, page) => [["read", { page: from + page }]]);
const pay = (to) => [["pay", { to }]];
const GAP_NOTE = /does not cover all of it|You do not remember it/;

/** An agent with a small budget. Its summariser keeps every fact and secret, unless `summarizer.fails` gives an error. */
async function openReader() {
  const summarizer = { fails: (_prompt) => undefined };
  const { model, prompts: asked } = scriptedModel(async (prompt) => {
    const text = JSON.stringify(prompt);
    const error = await summarizer.fails(text);
    if (error) throw error;
    return `Found: ${[...new Set(text.match(/FACT-\d+|SECRET/g))].join(" ")}`;
  });
  const tools = () => ({
    read: tool({
      inputSchema: z.object({ page: z.number() }),
      execute: ({ page }) => `${filler(600)} FACT-${page} ${filler(1_800)}`,
    }),
    pay: tool({ inputSchema: z.object({ to: z.string() }), execute: () => "Paid." }),
  });
  const agent = await openAgent({
    tools,
    kinds: { read: "pure" },
    summarize: model,
    contextTokens: 6_000,
  });
  const settle = () => agent.session.advance(1_000);
  return {
    ...agent,
    summarizer,
    asked,
    settle,
    async erase(messageId) {
      await settle();
      asked.length = 0;
      await agent.give({ type: "erase", messageId });
      await settle();
    },
    /** A step that steers the turn first. */
    steer: (text) => async () => {
      await agent.session.command({ type: "send", id: "steer", text, whenBusy: "steer" });
      return pay("Cy");
    },
    /** Chats until all that came before is in the summary of turns. */
    async chat() {
      for (let turn = 0; turn < 20; turn++) {
        await agent.say("More.", filler(3_000));
        await settle();
      }
      expect(agent.given()).not.toContain("your work on the request above");
    },
    /** How many facts the next prompt has, and whether the view and the prompt tell of a gap. */
    async known() {
      const { prompt } = await agent.session.query({ type: "context" });
      const { gap = false } = (await agent.view()).context;
      return { facts: factsIn(prompt).length, gap, note: GAP_NOTE.test(JSON.stringify(prompt)) };
    },
    /** Everything in storage, as text. */
    rows: () =>
      JSON.stringify(
        agent.sql
          .all("SELECT name FROM sqlite_master WHERE type = 'table'")
          .map(({ name }) => agent.sql.all(`SELECT * FROM ${name}`)),
      ),
  };
}

const all = (facts) => ({ facts, gap: false, note: false });
const GAP = { gap: true, note: true };
const down = () => new Error("Down.");
const refusal = () => Object.assign(new Error("Blocked by content filter."), { statusCode: 400 });

test("D1, R2: erasing an earlier message loses none of a long turn's steps", async () => {
  const agent = await openReader();
  const { messageId } = await agent.say("SECRET");
  await agent.say("Read.", ...pages(30));
  await agent.erase(messageId);
  expect(await agent.known()).toEqual(all(30));
  await agent.chat();
  expect(await agent.known()).toEqual(all(30));
  expect(JSON.stringify(agent.asked) + agent.rows()).not.toContain("SECRET");
});

test("D1, R2: erasing a long turn's request has its steps summarised again, with no send", async () => {
  const agent = await openReader();
  const { messageId } = await agent.say("SECRET", ...pages(30));
  await agent.erase(messageId);
  expect(await agent.known()).toEqual(all(30));
  expect(JSON.stringify(agent.asked) + agent.rows()).not.toContain("SECRET");
});

test("D1, M3b: erasing a steer leaves the hidden effects listed, and erasing a reply removes only its values", async () => {
  const agent = await openReader();
  const steps = [pay("SECRET"), ...pages(10), agent.steer("Hurry."), pay("Di"), ...pages(20, 10)];
  await agent.say("Work.", ...steps);
  const listed = async () =>
    JSON.stringify(await agent.session.query({ type: "context" })).match(/- tool: .*?, status/g);
  const before = await listed();
  expect(before.length).toBeGreaterThan(1);
  await agent.erase("steer");
  expect(await listed()).toEqual(before);
  expect(await agent.known()).toEqual(all(30));

  const [, first, , second] = (await agent.view()).messages;
  await agent.erase(first.id);
  expect(await listed()).toHaveLength(before.length);
  expect((await listed()).at(-1)).toContain("Di");
  expect(await agent.known()).toEqual(all(20));
  expect(JSON.stringify(agent.asked) + agent.rows()).not.toMatch(/SECRET|FACT-0\b/);

  await agent.erase(second.id);
  expect(await agent.known()).toEqual(all(0));
  expect(agent.rows()).not.toContain("FACT");
});

test("D1, M3: a summary of turns that is made again after an erasure has every step of its long turns", async () => {
  const agent = await openReader();
  const { messageId } = await agent.say("SECRET");
  await agent.say("Read.", ...pages(30));
  await agent.say("Read on.", ...pages(30, 30));
  await agent.chat();
  await agent.erase(messageId);
  expect(await agent.known()).toEqual(all(60));
  expect(JSON.stringify(agent.asked) + agent.rows()).not.toContain("SECRET");
});

test.for([1, 2])("M1, R2: %i long turns in an outage are a gap until it ends", async (turns) => {
  const agent = await openReader();
  agent.summarizer.fails = down;
  for (let turn = 0; turn < turns; turn++) await agent.say("Read.", ...pages(30, turn * 30));
  expect(await agent.known()).toMatchObject(GAP);
  agent.summarizer.fails = () => undefined;
  await agent.chat();
  expect(await agent.known()).toEqual(all(turns * 30));
});

test("R2: a turn that begins before the last one's steps are summarised loses none of them", async () => {
  const agent = await openReader();
  const { promise, resolve } = Promise.withResolvers();
  agent.summarizer.fails = down;
  await agent.say("Read.", ...pages(30));
  agent.summarizer.fails = () => promise;
  await agent.session.command({ type: "send", text: "And?" });
  await agent.settle();
  expect(await agent.known()).toMatchObject(GAP);
  resolve();
  await agent.atRest();
  expect(factsIn(agent.prompts.at(-1))).toHaveLength(30);
  await agent.chat();
  expect(await agent.known()).toEqual(all(30));
});

test.for([4, 5, 6, 7])("R2: a long turn loses nothing to a next one of %i steps", async (count) => {
  const agent = await openReader();
  await agent.say("Read.", ...pages(30));
  await agent.say("Read on.", ...pages(count, 30));
  await agent.settle();
  expect(await agent.known()).toEqual(all(30 + count));
});

test("M3, D1: a summariser that often fails gets through a long turn, and an erasure removes its progress", async () => {
  const agent = await openReader();
  const first = await agent.say("Hi.");
  const long = await agent.say("SECRET", ...pages(30));
  await agent.chat();
  agent.summarizer.fails = (text) => text.includes("FACT-20") && down();
  await agent.erase(first.messageId);
  expect(await agent.known()).toMatchObject(GAP);
  await agent.erase(long.messageId);
  expect(agent.rows()).not.toContain("SECRET");

  let calls = 0;
  agent.summarizer.fails = () => ++calls % 3 === 0 && down();
  await agent.chat();
  agent.summarizer.fails = () => undefined;
  await agent.chat();
  expect(await agent.known()).toEqual(all(30));
});

test.for([
  ["step", "FACT-3 ", 29],
  ["request", "Read.", 30],
])("M1: a %s that the summariser refuses stays a gap in the summary of turns", async (given) => {
  const [, refused, facts] = given;
  const agent = await openReader();
  agent.summarizer.fails = (text) => text.includes(refused) && refusal();
  await agent.say("Read.", ...pages(30));
  await agent.chat();
  const { prompt } = await agent.session.query({ type: "context" });
  expect(JSON.stringify(prompt)).toContain("Found:");
  expect(await agent.known()).toMatchObject(GAP);
  expect((await agent.known()).facts).toBe(facts);
});

test("D1: deleting a session removes a half-made summary of steps", async () => {
  const agent = await openReader();
  const first = await agent.say("Hi.");
  await agent.say("Read.", ...pages(30));
  await agent.chat();
  agent.summarizer.fails = (text) => text.includes("FACT-20") && down();
  await agent.erase(first.messageId);
  expect(agent.rows()).toContain("Found: FACT-0");
  await agent.session.command({ type: "delete" });
  await agent.settle();
  expect(agent.rows()).not.toContain("FACT");
});
