import { APICallError, isStepCount, streamText, tool } from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { expect, test } from "vitest";
import * as z from "zod";
import { agentReply } from "../../../src/adapters/agent/agent-reply.ts";
import { StetError } from "../../../src/core/protocol/errors.ts";
import { never, openAgent, openSession } from "../../support/agent.ts";

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 1 } };
const finish = (unified, raw) => ({ type: "finish", finishReason: { unified, raw }, usage });
const says = (delta) => [
  { type: "text-start", id: "t" },
  { type: "text-delta", id: "t", delta },
];
const answer = [...says("Done."), { type: "text-end", id: "t" }, finish("stop")];
const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
const http = (statusCode, responseHeaders) =>
  new APICallError({
    message: `Status ${statusCode}`,
    url: "",
    requestBodyValues: {},
    statusCode,
    responseHeaders,
  });

/** Each call takes the next of `script`: an error to throw, or the parts to stream. Then it answers. */
function modelOf(modelId, script) {
  return new MockLanguageModelV4({
    modelId,
    async doStream() {
      const next = script.shift() ?? answer;
      if (!Array.isArray(next)) throw next;
      return {
        stream: simulateReadableStream({
          chunks: next,
          initialDelayInMs: null,
          chunkDelayInMs: null,
        }),
      };
    },
  });
}

async function flaky(scripts, { unwrapped, ...options } = {}) {
  const models = scripts.map((script, index) => modelOf(`model-${index}`, script));
  const counts = { runs: 0, paid: 0 };
  const pay = tool({ inputSchema: z.object({}), execute: () => ++counts.paid });
  const reply = (turn) => {
    counts.runs++;
    return streamText({
      model: turn.model(models),
      messages: turn.prompt,
      tools: unwrapped ? { pay } : turn.tools({ pay }),
      stopWhen: isStepCount(20),
      onError() {},
    });
  };
  const { session } = await openSession({ reply, ...options });
  const send = () => session.command({ type: "send", text: "Go" });
  const after = async (ms) => {
    await session.advance(ms);
    return session.query({ type: "view" });
  };
  return { session, models, counts, send, after };
}

const payCall = { type: "tool-call", toolCallId: "c", toolName: "pay", input: "{}" };
const textOf = ({ messages }) =>
  messages
    .at(-1)
    .parts.map(({ text = "" }) => text)
    .join("");

test("R4: an overload inside a stream is retried in the same run, and the wait is visible", async () => {
  const { send, session, counts } = await flaky([
    [[{ type: "custom", kind: "anthropic.start" }, overloaded], http(529)],
  ]);
  await send();
  const { activity, status } = await session.until((view) => view.activity.kind === "retry");
  expect([status, activity.until - activity.since]).toEqual(["running", 1_000]);
  const view = await session.until(({ status }) => status === "idle");
  expect(view).toMatchObject({ activity: null, turns: [{ outcome: "completed", attempts: 1 }] });
  expect([textOf(view), counts.runs]).toEqual(["Done.", 1]);
});

test("R4: a long Retry-After is waited out with no run, so a kill meanwhile is no crash", async () => {
  const { send, session, after, models } = await flaky([[http(429, { "retry-after": "60" })]]);
  await send();
  expect(await after(30_000)).toMatchObject({ status: "running", activity: { kind: "retry" } });
  await session.crash();
  await after(29_000);
  expect(models[0].doStreamCalls).toHaveLength(1);
  expect((await after(2_000)).turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
});

test("R4: a stop ends the wait, and a step fails with the provider's words after retryMs", async () => {
  const { send, session, after, models } = await flaky([Array(99).fill(http(503))], {
    limits: { retryMs: 5_000 },
  });
  await send();
  await after(500);
  await session.command({ type: "stop" });
  await after(10_000);
  expect(models[0].doStreamCalls).toHaveLength(1);
  await session.command({ type: "continue" });
  expect((await after(4_500)).status).toBe("running");
  expect((await after(1_000)).turns[0]).toMatchObject({
    outcome: "failed",
    error: { code: "provider_error", message: "Status 503" },
  });
});

test("R4: a step that broke inside a call's arguments is made again, and leaves no trace", async () => {
  const cut = [
    { type: "tool-input-start", id: "c", toolName: "pay" },
    { type: "tool-input-delta", id: "c", delta: "{" },
    overloaded,
  ];
  const { send, after, counts } = await flaky([[cut, [payCall, finish("tool-calls")]]]);
  await send();
  const { turns, messages } = await after(2_000);
  expect(turns).toMatchObject([{ outcome: "completed", attempts: 1 }]);
  expect(messages[1].parts.filter(({ toolCallId }) => toolCallId)).toMatchObject([{ output: 1 }]);
  expect(counts.paid).toBe(1);
});

test.for([
  ["manual", "failed", "Half"],
  ["continue", "completed", "HalfDone."],
])(
  "R4: with %s recovery, a step that broke after some text keeps it and is %s",
  async ([recovery, outcome, text]) => {
    const { send, after } = await flaky([[[...says("Half"), overloaded]]], { recovery });
    await send();
    const view = await after(2_000);
    expect([view.turns[0].outcome, textOf(view), view.messages.length]).toEqual([outcome, text, 2]);
  },
);

test("R10: a step that may have run an unwrapped tool is not made again", async () => {
  const { send, after, models } = await flaky([[[payCall, overloaded]]], { unwrapped: true });
  await send();
  expect((await after(5_000)).turns[0].outcome).toBe("failed");
  expect(models[0].doStreamCalls).toHaveLength(1);
});

test.for([
  [429, 2],
  [503, 2],
  [500, 1],
])("R10: an outside agent that answers %i is asked %i times", async ([status, times]) => {
  let asked = 0;
  const fetch = async () =>
    asked++ ? new Response('data: {"type":"finish"}\n\n') : new Response("No.", { status });
  const { session } = await openSession({
    reply: agentReply({ url: "https://agent.test", fetcher: () => ({ fetch }) }),
  });
  await session.ask("Go");
  expect(asked).toBe(times);
});

test("R4, R6: an empty completion is tried twice more, and then fails a person's turn", async () => {
  const empty = [finish("stop")];
  const { session, models } = await flaky([
    [empty, empty, answer, [payCall, finish("tool-calls")], empty, empty, empty],
  ]);
  expect((await session.ask("One")).turn.outcome).toBe("completed");
  expect((await session.ask("Two")).turn).toMatchObject({
    outcome: "failed",
    error: { code: "empty_reply" },
    usage: { inputTokens: 40 },
  });
  expect(models[0].doStreamCalls).toHaveLength(7);
});

test("R4: a provider's own pause is resumed", async () => {
  const { session } = await flaky([
    [[...says("Searching. "), { type: "text-end", id: "t" }, finish("stop", "pause_turn")]],
  ]);
  const { message, turn } = await session.ask("Go");
  expect([textOf({ messages: [message] }), turn.attempts]).toEqual(["Searching. Done.", 1]);
});

test("R5: a call that fails goes to the next model at once, and usage is kept for each", async () => {
  const { send, after } = await flaky([[[payCall, finish("tool-calls")], http(529)], []]);
  await send();
  const one = { inputTokens: 10, outputTokens: 1 };
  expect((await after(0)).turns[0]).toMatchObject({
    outcome: "completed",
    model: "model-1",
    usageByModel: { "model-0": one, "model-1": one },
  });
});

test("R4, R9: a schedule's turn outlasts an outage longer than a person's would, unless a person writes", async () => {
  const script = Array(99).fill(http(503));
  const { session, after, send } = await flaky([script]);
  const remind = () =>
    session.command({
      type: "schedule",
      text: "Remind",
      at: new Date(session.now() + 1_000).toISOString(),
    });
  await remind();
  expect((await after(600_000)).status).toBe("running");
  script.length = 0;
  expect((await after(600_000)).turns[0].outcome).toBe("completed");

  script.push(...Array(99).fill(http(503)));
  await remind();
  await after(600_000);
  script.length = 0;
  await send();
  expect((await after(0)).turns.slice(1).map(({ outcome }) => outcome)).toEqual([
    "failed",
    "completed",
  ]);
});

test("R9: a schedule's turn continues by itself after a crash", async () => {
  const agent = await openAgent();
  agent.steps.push(never);
  await agent.session.command({
    type: "schedule",
    text: "Remind",
    at: new Date(agent.session.now() + 200).toISOString(),
  });
  await agent.session.until(() => agent.steps.length === 0);
  await agent.session.crash();
  expect((await agent.atRest()).turns).toMatchObject([{ outcome: "completed", attempts: 2 }]);
});

const counting = (ran) => () => ({
  note: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => ran.push(n) }),
});
const notes = (...numbers) => numbers.map((n) => [["note", { n }]]);

test("R6: a turn fails at its step limit, and continue resumes it with its finished steps", async () => {
  const ran = [];
  const agent = await openAgent({ tools: counting(ran), limits: { steps: 3 } });
  await agent.say("Go", ...notes(1, 2, 3, 4));
  expect((await agent.view()).turns).toMatchObject([
    { outcome: "failed", error: { code: "step_limit" } },
  ]);
  await agent.give({ type: "continue" });
  expect((await agent.view()).turns).toMatchObject([{ outcome: "completed", attempts: 2 }]);
  expect([ran, agent.results().length]).toEqual([[1, 2, 3, 4], 4]);
  await expect(agent.give({ type: "continue" })).rejects.toMatchObject({
    code: "failed_precondition",
  });
});

test("R6: the application's own stopWhen completes a turn, and an erased input cannot be continued", async () => {
  const agent = await openAgent({ tools: counting([]), call: { stopWhen: isStepCount(1) } });
  await agent.say("Go", ...notes(1));
  expect((await agent.view()).turns[0].outcome).toBe("completed");
  const { messageId } = await agent.say("Secret", () => Promise.reject(http(401)));
  await agent.give({ type: "erase", messageId });
  await expect(agent.give({ type: "continue" })).rejects.toMatchObject({
    message: "That input was erased.",
  });
});

test("R7: the model is warned at the third same effect, and the sixth ends the turn", async () => {
  const ran = [];
  const agent = await openAgent({ tools: counting(ran) });
  await agent.say("Go", ...notes(1, 1, 2, 1, 1, 1, 1, 1, 1));
  expect(ran).toEqual([1, 1, 2, 1, 1, 1, 1, 1]);
  expect(agent.results().findIndex(({ text }) => text.includes("times in a row"))).toBe(5);
  expect((await agent.view()).turns[0].error.code).toBe("loop");
});

test("R7: admitStep is asked once before each model call, and no call follows its refusal", async () => {
  const asked = [];
  const admitStep = (user, { step, usage }) => {
    asked.push([user.id, step, usage.inputTokens]);
    if (usage.inputTokens >= 2) throw new StetError("rate_limited", "The cap is reached.");
  };
  const agent = await openAgent({ tools: counting([]), admitStep });
  await agent.say("Go", ...notes(1, 2, 3));
  expect(asked).toEqual([
    ["ann", 1, undefined],
    ["ann", 2, 1],
    ["ann", 3, 2],
  ]);
  expect((await agent.view()).turns[0].error).toEqual({
    code: "over_budget",
    message: "The cap is reached.",
  });
  await agent.give({ type: "continue" });
  expect(agent.prompts).toHaveLength(2);
});

test("R7: a reply that asks for no steps is not started if admitStep refuses or breaks", async () => {
  let runs = 0;
  const reply = async function* () {
    yield `Run ${++runs}`;
  };
  const { session } = await openSession({
    reply,
    admitStep: () => Promise.reject(new Error("Secret.")),
  });
  const { turn } = await session.ask("Go");
  expect([runs, turn.error.code]).toEqual([0, "runner_error"]);
  expect(turn.error.message).not.toContain("Secret");
});

test("X1: a tool that runs past toolMs is aborted, logged, and left unknown", async () => {
  let signal = null;
  const execute = (_, { abortSignal }) => {
    signal = abortSignal;
    return never();
  };
  const agent = await openAgent({
    tools: () => ({ hang: tool({ inputSchema: z.object({}), execute }) }),
    limits: { toolMs: 500 },
  });
  await agent.say("Go", [["hang"]], () => `Aborted: ${signal.aborted}`);
  expect(textOf(await agent.view())).toBe("Aborted: true");
  expect(await agent.effects()).toMatchObject([{ status: "unknown" }]);
  expect(agent.session.logs).toContainEqual(
    expect.objectContaining({ event: "tool-timed-out", tool: "hang" }),
  );
});
