import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import type { Json } from "../../support/caller.ts";
import { type Answer, startProvider } from "../../support/provider.ts";
import { eventsOf, USAGE } from "../../support/provider-events.ts";
import { type Server, startServer } from "../../support/server.ts";
import { FORMATS, sign } from "../../support/strict-prompt.ts";
import { textOf } from "../../support/watcher.ts";
import { type Chat, openChat } from "./chat.ts";

const provider = await startProvider();
afterAll(() => provider.stop());
afterEach(() => {
  expect(provider.problems).toEqual([]);
  provider.requests.length = 0;
});

const THOUGHT = { reasoning: ["Think", " twice."] };
const WORDS = { text: ["One", " two", " three", " four", " five", " six"] };

describe.for(FORMATS)("the ready-made Worker on %s", (format) => {
  let server: Server;
  beforeAll(async () => {
    // That is time for one retry, which comes after a second.
    server = await startServer({
      vars: { ...provider.vars(format), TURNS_PER_MINUTE: "0", RETRY_SECONDS: "1.5" },
    });
  });
  afterAll(() => server.stop());

  /** Sends a follow-up, which must complete, and returns what the model was asked. */
  async function followUp(chat: Chat) {
    const { turn } = await chat.ask(`Go on, ${chat.id}`);
    expect(turn).toMatchObject({ outcome: "completed" });
    return provider.request(`Go on, ${chat.id}`);
  }

  test("T6: a connection that drops before any answer is tried again", async () => {
    const chat = await openChat(server);
    provider.on(chat.id, { hangsUp: true }, "Here.");
    const { turn, reply } = await chat.ask(chat.id);
    expect([turn.error, textOf(reply)]).toEqual([undefined, "Here."]);
  });

  test("P2: a reply is stored, and each prompt begins with the one before", async () => {
    const chat = await openChat(server);
    provider.on("Hi", [THOUGHT, { call: "remember", input: { note: "Tea" } }], [THOUGHT, WORDS]);
    const { turn, reply } = await chat.ask("Hi");
    expect(turn).toMatchObject({
      outcome: "completed",
      usage: { outputTokens: 2 * USAGE.outputTokens },
    });
    expect(textOf(reply)).toBe(WORDS.text.join(""));

    const { items } = await followUp(chat);
    const before = (await provider.request("Hi", 1)).items;
    expect(items.slice(0, before.length)).toEqual(before);
    expect(items.flatMap(({ signature }) => signature ?? [])).toEqual(
      format === "chat" ? [] : [sign("Think twice."), sign("Think twice.")],
    );
  });

  test("T3, P2: a stop keeps reasoning and text, and the next prompt says so", async () => {
    const chat = await openChat(server);
    provider.on("Count", { blocks: [THOUGHT, WORDS], holdAfter: " five" });
    const turnId = await chat.send("Count");
    await chat.shows(" five");
    const draftId = chat.watcher.view.messages.at(-1)?.id;
    expect(await chat.post("/stop", { turnId })).toEqual({ stopped: true });

    const [, stored, ...others] = (await chat.reload()).messages;
    expect([stored.id, stored.status, others]).toEqual([draftId, "interrupted", []]);
    expect(stored.parts.filter((part: Json) => "text" in part)).toMatchObject([
      { type: "reasoning", text: "Think twice.", state: "done" },
      { type: "text", text: "One two three four five", state: "done" },
    ]);
    expect(await (await provider.request("Count")).aborted).toBe(true);
    expect((await followUp(chat)).items.slice(-3, -1)).toMatchObject([
      { role: "assistant", text: "One two three four five" },
      { role: "user", text: expect.stringMatching(/interrupted.*cut off/) },
    ]);
  });

  test("T3: a stop before any output leaves no message, and the model is told", async () => {
    const chat = await openChat(server);
    provider.on("Wait", { blocks: [WORDS], holdAfter: 1 });
    const turnId = await chat.send("Wait");
    await provider.request("Wait");
    await chat.post("/stop");
    expect(await chat.ended(turnId)).toMatchObject({
      turn: { outcome: "stopped" },
      reply: undefined,
    });
    expect((await followUp(chat)).text).toMatch(/^Wait\n.*interrupted/);
  });

  const partial = { blocks: [WORDS], holdAfter: " three" };
  const failures: [string, Answer, string[]][] = [
    ["an error event", { ...partial, andThen: "fail", message: "Overloaded" }, ["provider_error"]],
    ["an early end", { ...partial, andThen: "end" }, ["stream_incomplete"]],
    [
      "a dropped connection",
      { ...partial, andThen: "cut" },
      ["stream_incomplete", "provider_error"],
    ],
    ["an empty stream", { events: [] }, ["stream_incomplete"]],
    ["a 401", { status: 401, message: "Bad key loopback-key" }, ["provider_error"]],
    ["a 429", { status: 429, message: "Slow down" }, ["provider_error"]],
    ["a 500", { status: 500, message: "Broken" }, ["provider_error"]],
  ];
  test.for(failures)("T6: %s fails the turn, and the next one works", async ([, answer, codes]) => {
    const chat = await openChat(server);
    provider.on(chat.id, answer, answer, answer);
    const { turn, reply } = await chat.ask(chat.id);
    expect(turn.outcome).toBe("failed");
    expect(codes).toContain(turn.error.code);
    expect(turn.error.message).toContain(answer.message?.split(" ")[0] ?? "");
    expect(turn.error.message).not.toMatch(/\n\s+at /);
    expect(textOf(reply)).toBe(answer.blocks ? "One two three" : "");
    expect((await followUp(chat)).text).toContain("interrupted");
  });

  test("a reply that ends with reason length says so", async () => {
    const chat = await openChat(server);
    provider.on("Long", { blocks: [WORDS], finish: "length" });
    const { turn } = await chat.ask("Long");
    expect(turn).toMatchObject({ outcome: "completed", finishReason: "length" });
  });

  test("E4: an approved call runs under a used id, and extends the same message", async () => {
    const chat = await openChat(server);
    provider.on("Keep", [{ call: "remember", input: { note: "Tea" }, id: "same" }]);
    await chat.ask("Keep");
    provider.on("Forget", [THOUGHT, { call: "forget_notes", input: {}, id: "same" }], "Gone.");
    const turnId = await chat.send("Forget").then(async (id) => {
      const { approvals } = await chat.watcher.until(({ status }) => status === "waiting");
      await chat.post(`/approvals/${approvals[0]?.id}`, { approved: true });
      return id;
    });
    const { reply } = await chat.ended(turnId);
    expect(reply.parts).toContainEqual(expect.objectContaining({ output: { notes: [] } }));
    expect(textOf(reply)).toBe("Gone.");
    await followUp(chat);
  });

  describe("P3: a turn that is cut at every event", () => {
    const steps = [
      [THOUGHT, { text: ["Noting", " it down."] }, { call: "remember", input: { note: "Tea" } }],
      [{ reasoning: ["Saved", " now."] }, { text: ["All \ud83d", "\ude00 set."] }],
    ];
    const shown = [
      "Think",
      " twice.",
      "Noting",
      " it down.",
      "remember",
      "Saved",
      " now.",
      " set.",
    ];
    const points = steps.flatMap((blocks, step) => {
      const { length } = eventsOf(format, { number: 0, blocks, finish: "stop", encrypted: true });
      return Array.from({ length }, (_, holdAfter) => ({ step, holdAfter }));
    });

    /** A session whose turn is held at one event, and has shown all that came before it. */
    async function heldAt({ step, holdAfter }: (typeof points)[number]) {
      const chat = await openChat(server);
      provider.on(chat.id, ...steps.slice(0, step), { blocks: steps[step], holdAfter });
      const turnId = await chat.send(chat.id);
      const { events } = await provider.request(chat.id, step);
      const sent = JSON.stringify([steps.slice(0, step), events.slice(0, holdAfter)]);
      const seen = shown.filter((piece) => sent.includes(piece));
      for (const piece of seen) await chat.shows(piece);
      return { chat, turnId, seen, step };
    }

    async function expectSound(held: Awaited<ReturnType<typeof heldAt>>, outcome: string) {
      const { chat, turnId, seen, step } = held;
      const { turn, reply } = await chat.ended(turnId);
      expect(turn.outcome).toBe(outcome);
      for (const piece of seen) expect(JSON.stringify(reply.parts)).toContain(piece);
      if (outcome === "crashed") await chat.post("/keep");
      const { text, items } = await followUp(chat);
      expect(text).toContain("cut off");
      if (seen.includes("Noting")) expect(text).toContain("Noting");
      if (step > 0) expect(items.find(({ kind }) => kind === "result")?.text).toContain("Tea");
    }

    test("by a stop leaves a valid prompt", async () => {
      for (const held of await Promise.all(points.map(heldAt))) {
        await held.chat.post("/stop");
        await expectSound(held, "stopped");
      }
    });

    test("by a kill leaves a valid prompt", async () => {
      const all = await Promise.all(points.map(heldAt));
      await server.kill();
      for (const held of all) {
        await held.chat.reconnect();
        await expectSound(held, "crashed");
      }
    });
  });
});
