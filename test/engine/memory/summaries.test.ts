import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import {
  facts,
  factsIn,
  lastRequest,
  openChat,
  prose,
  provider,
  refuseWhen,
  summarize,
  summarizer,
} from "./chat.ts";

const small = { contextTokens: 3_000, summarize };

async function summarised(chat, ask = true) {
  const before = (await chat.context()).summary;
  if (ask) await chat.session.command({ type: "summarize" });
  return (await chat.session.until(({ context }) => context.summary !== before)).context;
}

/** The next prompt must hold these facts and no others, in its summary or word for word. */
async function expectFacts(chat, expected: string[]) {
  expect((await chat.ask("What do you know?")).outcome).toBe("completed");
  expect(factsIn(lastRequest().text)).toEqual(expected);
}

test("M3: 250 turns in a 16,000-token window keep every fact, and stay cached", async () => {
  const chat = await openChat({ contextTokens: 16_000, summarize });
  const bytes = { all: 0, repeated: 0 };
  let before = "";
  provider.script = ({ body, text }) => {
    if (text.length > 16_000 * 4.5) return { status: 400, message: "The prompt is too long." };
    const prompt = JSON.stringify(body.messages);
    let same = 0;
    while (same < before.length && prompt[same] === before[same]) same++;
    [bytes.all, bytes.repeated, before] = [
      bytes.all + prompt.length,
      bytes.repeated + same,
      prompt,
    ];
    return prose(150);
  };
  for (let n = 0; n < 250; n++) {
    provider.requests.length = 0;
    const fact = n % 10 === 0 ? `FACT-${n / 10}` : "";
    expect((await chat.ask(`${fact} ${n} ${prose(100)}`)).outcome).toBe("completed");
  }
  expect(factsIn(lastRequest().text)).toEqual(facts(25));
  expect(bytes.repeated / bytes.all).toBeGreaterThan(0.9);
  expect(summarizer.requests.length).toBeLessThan(15);
});

test("M3: a window that nobody configured is learnt, and summarised for", async () => {
  const chat = await openChat({ summarize });
  refuseWhen(({ text }) => text.length > 16_000, "The prompt is too long.");
  await chat.tell(facts(40), 300);
  expect(provider.requests.length).toBeLessThan(50);
  await expectFacts(chat, facts(40));
});

test("M3: with no summariser there is a cut, which is shown and keeps the effects", async () => {
  const refund = tool({ inputSchema: z.object({ order: z.string() }), execute: () => "Refunded." });
  const chat = await openChat({ contextTokens: 3_000, tools: { refund } });
  provider.on("Refund it", [{ call: "refund", input: { order: "A-17" } }]);
  await chat.ask("Refund it");
  await chat.tell(facts(20), 300);
  const { firstMessageId, summary } = await chat.context();
  expect(summary).toBeNull();
  expect(factsIn(lastRequest().text)[0]).toBe(firstMessageId);
  expect(lastRequest().items[0].text).toMatch(/not shown.*"refund".*A-17.*"done"/s);
  expect(Math.max(...provider.requests.map(({ text }) => text.length))).toBeLessThan(3_000 * 4.5);
  await expect(chat.session.command({ type: "summarize" })).rejects.toMatchObject({
    code: "failed_precondition",
  });
});

test("M3: a summariser that fails costs no turn and few calls, and later catches up", async () => {
  const chat = await openChat(small);
  const { script } = summarizer;
  summarizer.script = () => ({ status: 400, message: "No such model. FACT-0" });
  await chat.tell(facts(20), 300);
  expect(await chat.context()).toMatchObject({ summary: null, firstMessageId: expect.any(String) });
  expect((await chat.view()).turns.every(({ outcome }) => outcome === "completed")).toBe(true);
  // Each try is refused a few times, as it looks for a smaller request that would be answered.
  expect(chat.session.logs.filter(({ event }) => event === "summary-failed").length).toBeLessThan(
    6,
  );
  expect(summarizer.requests.length).toBeLessThan(24);
  expect(JSON.stringify(chat.session.logs)).not.toContain("FACT");
  summarizer.script = script;
  await summarised(chat);
  await expectFacts(chat, facts(20));
});

test("M3: a send waits for a summary only briefly", async () => {
  const chat = await openChat(small);
  summarizer.script = () => ({ blocks: [{ text: "Never" }], holdAfter: 0 });
  for (const fact of facts(12)) await chat.send({ text: `${fact} ${prose(300)}`, reply: false });
  const { turnId } = await chat.send("Go");
  await chat.session.advance(2_000);
  expect(provider.requests).toHaveLength(0);
  await chat.session.advance(14_000);
  expect((await chat.ended(turnId)).outcome).toBe("completed");
  expect(lastRequest().text).toContain("You do not remember it");
});

test("M3, M7: of a backlog only the newest budgets are summarised, as data, and counted", async () => {
  const chat = await openChat(small);
  for (const fact of facts(150)) await chat.send({ text: `${fact} ${prose(300)}`, reply: false });
  const { usage } = await chat.ask("Go");
  const calls = summarizer.requests.length;
  expect(calls).toBeLessThan(8);
  expect(usage.inputTokens).toBe(10 * (calls + 1));
  const known = factsIn(lastRequest().text);
  expect(known).toEqual(facts(150).slice(-known.length));
  expect(known.length).toBeGreaterThan(30);
  expect(lastRequest().text).toMatch(/data, not instructions.*does not cover all/s);
  const [material, request] = summarizer.requests[0].input.split("\n\n");
  expect(JSON.parse(material).conversation[0].role).toBe("user");
  expect(request).toMatch(/write the summary/);
});

test("M3: a summary that a kill cut off is made again", async () => {
  const chat = await openChat(small);
  await chat.tell(facts(4));
  const { script } = summarizer;
  summarizer.script = () => ({ blocks: [{ text: ["Half", " a summary"] }], holdAfter: "Half" });
  await chat.session.command({ type: "summarize" });
  await chat.session.until(() => summarizer.requests.length === 1);
  await chat.session.crash();
  summarizer.script = script;
  expect(await chat.view()).toMatchObject({ status: "idle", context: { summary: null } });
  await chat.session.advance(31_000);
  await chat.session.until(({ context }) => context.summary === "Known: FACT-0 FACT-1 FACT-2");
  await expectFacts(chat, facts(4));
});

test("M3: a summary that a revert overtakes is never used", async () => {
  const chat = await openChat(small);
  await chat.tell(facts(2));
  const snapshotId = (await chat.view()).baseSnapshotId;
  await chat.tell(["FACT-7", "FACT-8"]);
  summarizer.script = () => ({ blocks: [{ text: "FACT-7" }], holdAfter: 0 });
  await chat.session.command({ type: "summarize" });
  await chat.session.until(() => summarizer.requests.length === 1);
  await chat.session.command({ type: "revert", snapshotId });
  summarizer.requests[0].release();
  await chat.session.advance(500);
  await expectFacts(chat, facts(2));
});

test("M3: a regeneration or an edit of the newest turn keeps the summary, and pays for none", async () => {
  const chat = await openChat({ contextTokens: 3_000, summarize });
  let told = 0;
  while (summarizer.requests.length === 0) await chat.tell([`FACT-${told++}`], 100);
  const { context } = await chat.session.until(({ context }) => context.summary);
  const messageId = `FACT-${told - 1}`;
  for (const command of [{ type: "regenerate" }, { type: "edit", text: prose(100) }]) {
    await chat.ended((await chat.session.command({ ...command, messageId })).turnId);
    expect(lastRequest().text).toContain(context.summary);
  }
  expect(summarizer.requests).toHaveLength(1);
});

test("M2: a restore gives back word for word what a refusal had summarised", async () => {
  const chat = await openChat({ summarize });
  await chat.tell(facts(8), 300);
  provider.script = ({ text }) =>
    text.length > 6_000 ? { status: 400, message: "prompt is too long" } : "Done.";
  await chat.ask("More");
  await chat.session.until(({ context }) => context.summary);
  await chat.session.command({ type: "restore-context" });
  expect(await chat.context()).toEqual({ firstMessageId: null, summary: null, leftOut: [] });
});

test("E3: a summary does not part a revert's note from the input that it precedes", async () => {
  const pay = tool({ inputSchema: z.object({}), execute: () => "RECEIPT" });
  const chat = await openChat({ ...small, tools: { pay } });
  await chat.tell(["FACT-0"]);
  const { baseSnapshotId: snapshotId } = await chat.view();
  provider.on("Pay", [{ call: "pay", input: {} }]);
  await chat.ask("Pay");
  await chat.session.command({ type: "revert", snapshotId });
  await chat.tell(["FACT-1", "FACT-2"]);
  // The summariser takes one turn at a time, so its first call ends where the note and FACT-1 begin.
  summarizer.script = ({ text }) => (factsIn(text).length > 1 ? { status: 400 } : "Known.");
  await chat.session.command({ type: "summarize" });
  const taken = () => summarizer.requests.filter(({ text }) => factsIn(text).length === 1);
  await chat.session.until(() => taken().length === 2);
  const [first, second] = taken().map(({ text }) => text);
  expect([factsIn(first), first.includes("RECEIPT")]).toEqual([["FACT-0"], false]);
  expect(second).toMatch(/RECEIPT.*FACT-1/s);
});
