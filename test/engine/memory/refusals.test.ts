import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { RunFailure } from "../../../src/runners/failures.ts";
import { testSession } from "../../../src/testing/index.ts";
import { FORMATS } from "../../support/strict-prompt.ts";
import {
  chatOn,
  facts,
  factsIn,
  image,
  lastRequest,
  openChat,
  prose,
  provider,
  refuseWhen,
} from "./chat.ts";

const WHOLE = { firstMessageId: null, summary: null, leftOut: [] };
const hasFile = ({ items }) => items.some(({ kind }) => kind === "file");

test("M2: refusals that are not about the prompt cost nothing, and fail with the first words", async () => {
  const chat = await openChat();
  await chat.ask({ parts: [image()] });
  await chat.tell(facts(12));
  for (let n = 0; n < 5; n++) {
    const before = provider.requests.length;
    provider.script = () => ({
      status: 400,
      message: `No such model (${provider.requests.length - before}).`,
    });
    expect((await chat.ask(`Try ${n}`)).error.message).toBe("No such model (1).");
    expect(provider.requests.length - before).toBeLessThanOrEqual(5);
    expect(provider.requests.at(-1)?.text).toContain(`Try ${n}`);
  }
  expect(chat.replies.count).toBe(18);
  expect(await chat.context()).toEqual(WHOLE);
  provider.script = () => "Done.";
  await chat.ask("And now?");
  expect(factsIn(lastRequest().text)).toEqual(facts(12));
  expect(lastRequest().text).toMatch(/Try 0.*Try 4/s);
  expect(hasFile(lastRequest())).toBe(true);
});

test("M2: a single refusal is answered by the same prompt again", async () => {
  const chat = await openChat();
  await chat.ask({ parts: [image()] });
  provider.on("Next", { status: 400 }, "Fine.");
  expect((await chat.ask("Next")).outcome).toBe("completed");
  expect(provider.requests.at(-1)?.body).toEqual(provider.requests.at(-2)?.body);
  expect(await chat.context()).toEqual(WHOLE);
});

test.for([
  [400, "This model's maximum context length is 4000 tokens."],
  [429, "Request too large for this model on tokens per min. The input must be reduced."],
  [413, "Payload rejected."],
  [400, "Bad request."],
] as const)(
  "M2: a %i for size is answered in the same turn, and is not paid for again",
  async ([status, message]) => {
    const chat = await openChat();
    await chat.tell(facts(12), 500);
    refuseWhen(({ text }) => text.length > 16_000, message, status);
    expect((await chat.ask("One more")).outcome).toBe("completed");
    const { firstMessageId } = await chat.context();
    expect(factsIn(lastRequest().text)).toEqual(facts(12).slice(facts(12).indexOf(firstMessageId)));
    expect(lastRequest().text).toMatch(/not shown.*FACT-11/s);
    expect(chat.replies.count).toBe(13);
    provider.requests.length = 0;
    for (let n = 0; n < 20; n++) expect((await chat.ask(prose(500))).outcome).toBe("completed");
    expect(provider.requests.length).toBeLessThanOrEqual(message === "Bad request." ? 26 : 24);
  },
);

test("M2: a learnt budget grows back, and a person can restore what was left out", async () => {
  const chat = await openChat();
  const budget = async () => (await chat.session.query({ type: "context" })).budgetTokens;
  await chat.tell(facts(12), 500);
  refuseWhen(({ text }) => text.length > 20_000, "The prompt is too long.");
  await chat.ask("One more");
  const learnt = await budget();
  provider.script = () => "Done.";
  await chat.ask("Again");
  expect(await budget()).toBeGreaterThan(learnt);
  expect(learnt).toBeLessThan(8_000);
  await chat.session.command({ type: "restore-context" });
  expect([await chat.context(), await budget()]).toEqual([WHOLE, 100_000]);
  await chat.ask("All of it?");
  expect(factsIn(lastRequest().text)).toEqual(facts(12));
});

test("M2: an ordinary 429 is no refusal", async () => {
  const chat = await openChat({ limits: { retryMs: 0 } });
  await chat.tell(facts(2));
  refuseWhen(() => true, "Rate limit reached on tokens per min. Try again in 2s.", 429);
  await chat.ask("Now");
  expect(provider.requests).toHaveLength(3);
});

test("M2: a message that a filter blocks fails its own turn, and is then left out", async () => {
  const chat = await openChat();
  const choices = [{ index: 0, delta: {}, finish_reason: "content_filter" }];
  provider.script = ({ text }) =>
    text.includes("Rude") ? { events: [{ id: "c", choices }] } : "Done.";
  await chat.tell(facts(2));
  expect((await chat.ask({ id: "rude", text: "Rude" })).error.message).toMatch(/filter/);
  expect((await chat.ask("Sorry")).outcome).toBe("completed");
  expect(await chat.context()).toEqual({
    ...WHOLE,
    leftOut: [{ messageId: "rude", reason: "filtered" }],
  });
  expect(lastRequest().text).toMatch(/FACT-0.*FACT-1.*left out.*Sorry/s);
});

test.for(FORMATS)("M2: on %s, a bad image costs only itself, until a revert", async (format) => {
  const chat = await openChat({ format });
  refuseWhen(({ body }) => JSON.stringify(body).includes("QkFE"), "Could not process image.");
  await chat.ask({ parts: [image()] });
  const failed = await chat.ask({
    id: "bad",
    parts: [image("QkFE"), { type: "text", text: "See" }],
  });
  const snapshotId = (await chat.view()).baseSnapshotId;
  expect(failed.outcome).toBe("failed");
  expect((await chat.ask("Go on")).outcome).toBe("completed");
  expect(lastRequest().text).toMatch(/cannot be shown.*See/s);
  expect(hasFile(lastRequest())).toBe(true);
  expect((await chat.context()).leftOut).toEqual([{ messageId: "bad", reason: "refused" }]);
  const answered = lastRequest().items;
  await chat.ask("More");
  expect(lastRequest().items.slice(0, answered.length)).toEqual(answered);
  await chat.session.command({ type: "revert", snapshotId });
  expect(await chat.context()).toEqual(WHOLE);
  expect(provider.problems).toEqual([]);
});

test("M2: a result that overflows in mid-turn is clipped, and its tool does not run again", async () => {
  let runs = 0;
  const dump = tool({ inputSchema: z.object({}), execute: () => `${++runs} ${prose(20_000)} END` });
  const chat = await openChat({ tools: { dump } });
  await chat.tell(facts(3));
  refuseWhen(({ text }) => text.length > 40_000, "The prompt is too long.");
  provider.on("Dump", [{ call: "dump", input: {} }]);
  expect((await chat.ask("Dump")).outcome).toBe("completed");
  expect(lastRequest().text).toMatch(/FACT-0.*left out.*END$/s);
  const { messages, context } = await chat.view();
  expect([runs, context.leftOut]).toEqual([
    1,
    [{ messageId: messages.at(-1).id, reason: "too_large" }],
  ]);
  provider.requests.length = 0;
  await chat.ask("Thanks");
  expect(provider.requests).toHaveLength(1);
});

test("M2: a reply that can only fail on a refusal is run again with less", async () => {
  const seen: string[] = [];
  async function* reply({ prompt }) {
    const text = JSON.stringify(prompt);
    seen.push(text);
    if (text.includes("Rude"))
      throw new RunFailure({ message: `No (${seen.length}).`, promptRefused: true });
    yield "Done.";
  }
  const chat = chatOn(await testSession({ reply }));
  await chat.tell(facts(1));
  expect(await chat.ask({ id: "rude", text: "Rude" })).toMatchObject({
    attempts: 1,
    error: { message: "No (2)." },
  });
  expect(await chat.context()).toEqual(WHOLE);
  expect((await chat.ask("Sorry")).outcome).toBe("completed");
  expect(seen.at(-1)).toContain("FACT-0");
  expect((await chat.context()).leftOut).toEqual([{ messageId: "rude", reason: "refused" }]);
});

test.for([
  ["names the image", "Could not process image."],
  ["gives no reason", "Bad request."],
])("M2: a tool's image is left out of its own turn if a refusal %s", async ([, message]) => {
  let runs = 0;
  const file = { type: "file", mediaType: "image/png", data: { type: "data", data: "QkFE" } };
  const screenshot = tool({
    inputSchema: z.object({}),
    execute: () => ++runs,
    toModelOutput: () => ({ type: "content", value: [{ type: "text", text: "The page" }, file] }),
  });
  const chat = await openChat({ format: "anthropic", tools: { screenshot } });
  await chat.tell(facts(2));
  const hasImage = ({ body }) => JSON.stringify(body).includes("QkFE");
  refuseWhen(hasImage, message);
  provider.on("Look", [{ call: "screenshot", input: {} }]);
  expect((await chat.ask("Look")).outcome).toBe("completed");
  expect([runs, provider.requests.some(hasImage)]).toEqual([1, true]);
  expect(lastRequest().text).toMatch(/FACT-0.*FACT-1.*Look.*The page.*cannot be shown/s);
  const { messages, context } = await chat.view();
  expect(context.leftOut).toEqual([{ messageId: messages.at(-1).id, reason: "refused" }]);

  provider.requests.length = 0;
  await chat.ask("Thanks");
  expect(provider.requests.map(hasImage)).toEqual([false]);
  expect(provider.problems).toEqual([]);
});
