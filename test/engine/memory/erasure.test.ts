import { streamText, tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { testSession } from "../../../src/testing/index.ts";
import { modelOf } from "../../support/provider-models.ts";
import {
  chatOn,
  facts,
  factsIn,
  lastRequest,
  openChat,
  provider,
  summarize,
  summarizer,
} from "./chat.ts";

const small = { contextTokens: 3_000, summarize };
const erase = (chat, messageId) => chat.session.command({ type: "erase", messageId });
const without = (all, fact) => all.filter((one) => one !== fact);

/** The present context, what every turn was given, and the context at every snapshot. */
async function everyContext({ session, view }): Promise<string> {
  const { turns, snapshots } = await view();
  const seen = [await session.query({ type: "context" })];
  for (const { id } of turns) seen.push(await session.query({ type: "turn-context", turnId: id }));
  for (const { id } of snapshots) {
    await session.command({ type: "revert", snapshotId: id });
    seen.push(await session.query({ type: "context" }));
  }
  return JSON.stringify(seen);
}

test("D1, M3, M8: an erased message is in no summary, past or next", async () => {
  const chat = await openChat(small);
  await chat.tell(facts(18), 300);
  expect(factsIn((await chat.context()).summary)).toContain("FACT-2");
  await erase(chat, "FACT-2");
  expect((await chat.context()).summary).toBeNull();
  await chat.ask("What do you know?");
  expect(factsIn(lastRequest().text)).toEqual(without(facts(18), "FACT-2"));
  expect(factsIn(await everyContext(chat))).not.toContain("FACT-2");
});

test("D1, M3: an erasure keeps what was summarised before that message", async () => {
  const chat = await openChat(small);
  await chat.tell(facts(60), 300);
  const erased = factsIn((await chat.context()).summary).at(-1);
  await erase(chat, erased);
  await chat.ask("What do you know?");
  expect(factsIn(lastRequest().text)).toEqual(without(facts(60), erased));
  expect(lastRequest().text).not.toContain("does not cover");
});

test("D1, M3: a summary that an erasure overtakes is never used", async () => {
  const chat = await openChat(small);
  await chat.tell(facts(3));
  summarizer.script = () => ({ blocks: [{ text: "FACT-0" }], holdAfter: 0 });
  await chat.session.command({ type: "summarize" });
  await chat.session.until(() => summarizer.requests.length === 1);
  await erase(chat, "FACT-0");
  summarizer.requests[0].release();
  await chat.session.advance(500);
  await chat.ask("What do you know?");
  expect(factsIn(lastRequest().text)).toEqual(["FACT-1", "FACT-2"]);
});

test("D1, M3: no cut keeps the values of an erased reply's calls, though a revert had forgotten it", async () => {
  const pay = tool({ inputSchema: z.object({ card: z.string() }), execute: () => "Paid." });
  const chat = await openChat({ ...small, tools: { pay } });
  provider.on("Pay first", [{ call: "pay", input: { card: "KEPT" } }]);
  await chat.ask("Pay first");
  await chat.tell(facts(2));
  const snapshotId = (await chat.view()).baseSnapshotId;
  provider.on("Pay", [{ call: "pay", input: { card: "4111" } }]);
  await chat.ask("Pay");
  const reply = (await chat.view()).messages.at(-1);
  await chat.session.command({ type: "revert", snapshotId });
  await chat.session.command({ type: "summarize" });
  await chat.session.until(({ context }) => context.summary);
  await chat.ask("Well?");
  expect(lastRequest().items[0].text).toMatch(/KEPT.*4111/s);

  await erase(chat, reply.id);
  await chat.ask("And now?");
  expect(lastRequest().items[0].text).toMatch(/KEPT.*"pay", input: null, status: "done"/s);
  expect(await everyContext(chat)).not.toMatch(/card.{1,9}4111/);
});

test("D1, M8: instructions that may quote an erased message go, and older ones stay", async () => {
  const reply = (turn) =>
    streamText({
      model: turn.model(modelOf("chat", provider.url)),
      instructions: `Be brief.${turn.metadata?.about ?? ""}`,
      messages: turn.prompt,
    });
  const chat = chatOn(await testSession({ reply }));
  const instructionsOf = async ({ id }) =>
    (await chat.session.query({ type: "turn-context", turnId: id })).instructions;
  const first = await chat.ask("Hi");
  const second = await chat.ask({ id: "card", text: "FACT-1", metadata: { about: "FACT-1" } });
  const third = await chat.ask({ text: "Next", metadata: { about: " Always." } });
  await erase(chat, "card");
  expect([await instructionsOf(first), await instructionsOf(second)]).toEqual(["Be brief.", null]);
  const fourth = await chat.ask({ text: "Last", metadata: { about: " Always." } });
  for (const turn of [third, fourth]) expect(await instructionsOf(turn)).toBe("Be brief. Always.");
});
