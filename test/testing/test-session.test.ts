import { isStepCount, streamText, tool } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { expect, test } from "vitest";
import * as z from "zod";
import { defineSession, StetError as FromStet } from "../../src/node.ts";
import { StetError, testSession } from "../../src/testing/index.ts";

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage });

/** Asks for a charge, and says so once it has a result. Its chunks come on real timers. */
const model = new MockLanguageModelV4({
  doStream: async ({ prompt }) => ({
    stream: simulateReadableStream({
      chunkDelayInMs: 2,
      chunks:
        prompt.at(-1).role === "tool"
          ? [
              { type: "text-start", id: "t" },
              { type: "text-delta", id: "t", delta: "Paid." },
              { type: "text-end", id: "t" },
              finish("stop"),
            ]
          : [
              { type: "tool-call", toolCallId: "c", toolName: "charge", input: "{}" },
              finish("tool-calls"),
            ],
    }),
  }),
});

const shop = ({ charge, ...options }) => ({
  initialState: { paid: 0 },
  canApprove: (user) => user.manager === true,
  reply(turn) {
    const execute = (_, call) => {
      turn.call(call).update(({ paid }) => ({ paid: paid + 1 }));
      return charge();
    };
    return streamText({
      model: turn.model(model),
      messages: turn.prompt,
      tools: turn.tools({ charge: tool({ inputSchema: z.object({}), execute }) }),
      toolApproval: { charge: "user-approval" },
      stopWhen: isStepCount(3),
    });
  },
  ...options,
});

async function approved(env) {
  const session = await testSession(shop, { env });
  await session.command({ type: "set-member", userId: "boss", role: "writer" });
  await session.command({ type: "send", text: "Pay" });
  await session.advance(5_000);
  const { status, approvals } = await session.query({ type: "view" });
  expect(status).toBe("waiting");
  const decision = { type: "approve", approvalId: approvals[0].id, approved: true };
  await expect(session.command(decision)).rejects.toMatchObject({ code: "forbidden" });
  await session.as({ id: "boss", manager: true }).command(decision);
  return session;
}

test("a reply goes through an approval, a fork and a revert", async () => {
  const session = await approved({ charge: () => "ok" });
  const view = await session.until(({ status }) => status === "idle");
  expect([view.state, view.messages[1].parts.at(-1).text]).toEqual([{ paid: 1 }, "Paid."]);
  const { id } = await session.command({ type: "fork", snapshotId: view.baseSnapshotId });
  const receipt = await session.command({ type: "revert", snapshotId: view.snapshots[0].id });
  expect(receipt).toMatchObject({ state: { paid: 0 }, effects: [{ status: "done" }] });
  expect((await session.other(id).query({ type: "view" })).state).toEqual({ paid: 1 });
});

test("C2: the alarm alone notices a crash, and the lost instance can store nothing", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const session = await approved({ charge: () => promise });
  await session.until(({ effects }) => effects.length > 0);
  await session.crash();
  resolve("late");
  await session.advance(5_000);
  expect(session.logs.map(({ event }) => event)).toEqual(["turn-ended", "crash"]);
  expect(await session.query({ type: "view" })).toMatchObject({
    state: { paid: 0 },
    effects: [{ status: "unknown" }],
  });
});

test("a stop needs no moving of the clock, and a stall needs only that", async () => {
  async function* reply() {
    yield "Half";
    await new Promise(() => {});
  }
  const session = await testSession({ reply }, { now: 0 });
  await session.command({ type: "send", text: "One" });
  await session.until(({ messages }) => messages[1]?.parts.length);
  const before = session.now();
  expect([await session.command({ type: "stop" }), session.now()]).toEqual([
    { stopped: true },
    before,
  ]);
  await session.command({ type: "send", text: "Two" });
  await session.advance(310_000);
  expect((await session.query({ type: "view" })).turns[1].error.code).toBe("stalled");
});

const DAY_MS = 24 * 3_600_000;
async function* sayHi() {
  yield "Hi";
}

test("J1: a hook backs off, outlives a crash, and is given up after 30 days", async () => {
  const times = [];
  const onTurnEnd = () => {
    times.push(session.now());
    throw new Error("Down");
  };
  const session = await testSession({ reply: sayHi, onTurnEnd }, { now: 0 });
  await session.command({ type: "send", text: "Hi" });
  await session.advance(8_000);
  expect(times.map((at) => Math.round(at / 1000))).toEqual([0, 1, 3, 7]);
  await session.crash();
  await session.advance(40 * DAY_MS);
  expect(Math.floor(times.at(-1) / DAY_MS)).toBe(30);
  expect(session.logs.at(-1)).toMatchObject({ event: "delivery-given-up", to: "onTurnEnd" });
});

test("J1: a slow hook does not run twice at a time, and runs again if it dies with the object", async () => {
  let calls = 0;
  const session = await testSession({ reply: sayHi, onTurnEnd: () => new Promise(() => calls++) });
  await session.command({ type: "send", text: "Hi" });
  await session.advance(600_000);
  expect(calls).toBe(1);
  await session.crash();
  await session.advance(31_000);
  expect(calls).toBe(2);
});

test("a Worker's own file loads under Node, and a misspelt option is named", async () => {
  class Chat extends defineSession({ reply: sayHi }) {}
  expect(() => new Chat()).toThrow(/testSession/);
  expect(FromStet).toBe(StetError);
  await expect(testSession({ reply: sayHi, recovry: "continue" })).rejects.toThrow(/recovry/);
});
