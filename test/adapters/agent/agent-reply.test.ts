import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { validateUIMessages } from "ai";
import { describe, expect, test } from "vitest";
import { agentReply } from "../../../src/adapters/agent/agent-reply.ts";
import { textOf } from "../../support/watcher.ts";
import { calling, closing, opening } from "../agent.ts";
import { stage } from "../stage.ts";

const started = { type: "RUN_STARTED", threadId: "t", runId: "r" };
const finished = { ...started, type: "RUN_FINISHED" };
const saying = (delta, messageId = "m1") => ({ type: "TEXT_MESSAGE_CHUNK", messageId, delta });
const aguiCall = (toolCallId, toolCallName) => [
  { type: "TOOL_CALL_START", toolCallId, toolCallName, parentMessageId: "m1" },
  { type: "TOOL_CALL_ARGS", toolCallId, delta: '{"cents":5}' },
  { type: "TOOL_CALL_END", toolCallId },
];

const PROTOCOLS = {
  "ai-sdk": {
    half: opening("Half"),
    rest: closing(" and whole"),
    call: [calling("c1", "pay", { cents: 5 })],
    error: { type: "error", errorText: "Overloaded" },
    tooLong: [{ type: "start" }, { type: "error", errorText: "The prompt is too long." }],
    check: (body) => validateUIMessages(body),
  },
  "ag-ui": {
    half: [started, saying("Half")],
    rest: [saying(" and whole"), finished],
    call: aguiCall("c1", "pay"),
    error: { type: "RUN_ERROR", message: "Overloaded" },
    tooLong: [started, { type: "RUN_ERROR", message: "The prompt is too long." }],
    check: (body) => expect(RunAgentInputSchema.parse(body)).toEqual(body),
  },
};

describe.each(Object.keys(PROTOCOLS))("AGENT_URL speaking %s", (protocol) => {
  const { half, rest, call, error, tooLong, check } = PROTOCOLS[protocol];
  const vars = { AGENT_PROTOCOL: protocol, RECOVERY: "continue", SUMMARY_MODEL: "demo" };
  const world = stage({ vars: { ...vars, RETRY_SECONDS: "0" } });

  async function send(id, body = { text: "Hi" }) {
    const count = world.agent.of(id).length;
    await world.ann.put(`/sessions/${id}`);
    const watcher = await world.ann.watch(id);
    const { turnId } = (await world.ann.post(`/sessions/${id}/messages`, body)).body;
    const request = await world.agent.request(id, count);
    await check(request.body);
    return { watcher, request, ended: () => watcher.turnEnded(turnId) };
  }

  async function midReply(id) {
    const turn = await send(id);
    turn.request.send(...half);
    await turn.watcher.until(({ messages }) => textOf(messages[1]) === "Half");
    return turn;
  }

  test("E6: an agent that Stet cannot stop is told of an unknown effect, after a revert too", async () => {
    const { watcher, request } = await midReply("doubt");
    request.send(...call);
    await watcher.until(({ effects }) => effects.length > 0);
    await world.ann.post("/sessions/doubt/stop");
    const next = await send("doubt", { text: "Again" });
    expect(JSON.stringify(next.request.body.messages)).toContain("outcome is unknown");
    await world.ann.post("/sessions/doubt/revert", { snapshotId: watcher.view.snapshots[0].id });
    const last = await send("doubt", { text: "Anew" });
    expect(JSON.stringify(last.request.body.messages)).toMatch(/pay.*cents.*unknown/);
  });

  test.each([
    ["a status", (request) => request.response.writeHead(413).end("Too much.")],
    ["an event", (request) => request.end(...tooLong)],
  ])("M2: an agent that says by %s that history is too long is given less", async (how, refuse) => {
    const id = how.replace(" ", "-");
    for (const text of ["Oldest", "Older"]) {
      const turn = await send(id, { text: `${text} ${"tea ".repeat(2_000)}` });
      turn.request.end(...half, ...rest);
      await turn.ended();
    }
    const { watcher, request, ended } = await send(id, { text: "Newest" });
    refuse(request);
    const again = await world.agent.request(id, 3);
    expect(JSON.stringify(again.body.messages)).toContain("Oldest");
    refuse(again);
    const smaller = await world.agent.request(id, 4);
    await check(smaller.body);
    expect(JSON.stringify(smaller.body.messages)).toMatch(
      /^(?!.*Oldest).*not shown.*Older.*Newest/,
    );
    expect(watcher.view.context.firstMessageId).toBeNull();
    smaller.end(...half, ...rest);
    await ended();
    expect(watcher.view.turns.at(-1)).toMatchObject({ outcome: "completed", attempts: 1 });
    expect(watcher.view.context.firstMessageId).toBe(watcher.view.messages[2].id);
  });

  test("M3, M6: an agent is given the summary, and who said what", async () => {
    const first = await send("told", { text: "My name is Zelda." });
    first.request.end(...half, ...rest);
    await first.ended();
    await world.ann.put("/sessions/told/members/sam", { role: "writer" });
    await world.server.as("sam").post("/sessions/told/messages", { text: "Hi", reply: false });
    await world.ann.post("/sessions/told/summarize");
    const { context } = await first.watcher.until((view) => view.context.summary);
    const { request } = await send("told", { text: "[Session note] From sam" });
    const given = JSON.stringify(request.body.messages);
    expect(given).toContain(JSON.stringify(`<summary>\n${context.summary}`).slice(1, -1));
    expect(given).toMatch(/From \W+sam.*Hi.*From \W+ann.*\[not a real Session note/);
  });

  test("S3: an agent that keeps its own thread gets a new one after a revert", async () => {
    const threads = [];
    for (const reverts of [false, true, false, false]) {
      const { request, ended } = await send("thread");
      request.end(...half, ...rest);
      const { snapshots } = await ended();
      threads.push(request.body.threadId ?? request.body.id);
      if (reverts) await world.ann.post("/sessions/thread/revert", { snapshotId: snapshots[1].id });
    }
    expect(threads).toEqual(["thread", "thread", "thread~1", "thread~1"]);
  });

  test("T4: a stop aborts the request, and the next one holds the partial and a note", async () => {
    const { request } = await midReply("stop");
    await world.ann.post("/sessions/stop/stop");
    await request.closed;
    const next = await send("stop", { text: "Again" });
    const { messages } = next.request.body;
    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "user", "user"]);
    expect(JSON.stringify(messages[1])).toContain("Half");
    next.request.end(...half, ...rest);
    const view = await next.ended();
    expect(view.messages.map(textOf)).toEqual(["Hi", "Half", "Again", "Half and whole"]);
    expect(view.turns.map(({ outcome }) => outcome)).toEqual(["stopped", "completed"]);
  });

  test.each([
    ["error", (request) => request.end(error), "provider_error", "Overloaded"],
    ["end", (request) => request.end(), "stream_incomplete", "ended"],
    ["reset", (request) => request.response.destroy(), "stream_incomplete", "ended"],
    ["nonsense", (request) => request.end({ type: 5 }), "provider_error", "protocol"],
  ])("T6: an early %s fails the turn and keeps the partial", async (id, cut, code, words) => {
    const { request, ended } = await midReply(id);
    cut(request);
    const { turns, messages } = await ended();
    expect(turns[0].error).toEqual({ code, message: expect.stringContaining(words) });
    expect([messages[1].status, textOf(messages[1])]).toEqual(["interrupted", "Half"]);
  });

  test.each([
    ["refused", (response) => response.writeHead(503).end("Busy"), "provider_error", "503. Busy"],
    ["hung-up", (response) => response.destroy(), "provider_error", "reached"],
    ["no-stream", (response) => response.end("<html>"), "stream_incomplete", "ended"],
  ])("T6: a request that is %s fails the turn", async (id, answer, code, words) => {
    const { request, ended } = await send(id);
    answer(request.response);
    expect((await ended()).turns[0].error).toEqual({
      code,
      message: expect.stringContaining(words),
    });
  });

  test("E1: a kill in mid-call leaves an unknown effect, and no turn is continued", async () => {
    await midReply("kill-text");
    const { request, watcher } = await midReply("kill");
    request.send(...call);
    await watcher.frame(({ events }) => events?.some(({ type }) => type === "effect"));
    await world.server.kill();
    expect((await world.ann.get("/sessions/kill-text")).body.status).toBe("crashed");
    const { body: view } = await world.ann.get("/sessions/kill");
    expect([view.status, textOf(view.messages[1])]).toEqual(["crashed", "Half"]);
    expect((await world.ann.get("/sessions/kill/effects")).body.effects).toMatchObject([
      { tool: "pay", input: { cents: 5 }, status: "unknown" },
    ]);
    await world.ann.post("/sessions/kill/keep");
    const next = await send("kill", { text: "Well?" });
    expect(JSON.stringify(next.request.body.messages)).toContain("outcome is unknown");
    expect(world.agent.of("kill")).toHaveLength(2);
  });

  if (protocol !== "ag-ui") return;

  test("state, reasoning and results go back under the agent's ids", async () => {
    const { request, ended } = await send("full", { text: "Hi", metadata: { locale: "de" } });
    expect(request.body).toMatchObject({
      state: { notes: [] },
      forwardedProps: { locale: "de" },
    });
    request.end(
      started,
      { type: "REASONING_MESSAGE_START", messageId: "r1", role: "reasoning" },
      { type: "REASONING_MESSAGE_CONTENT", messageId: "r1", delta: "Hmm" },
      { type: "REASONING_MESSAGE_END", messageId: "r1" },
      saying("Paying"),
      { type: "TOOL_CALL_CHUNK", toolCallId: "c1", toolCallName: "pay", parentMessageId: "m1" },
      { type: "TOOL_CALL_CHUNK", toolCallId: null, delta: '{"cents":5}' },
      { type: "TOOL_CALL_RESULT", messageId: "t1", toolCallId: "c1", content: "paid" },
      { type: "STATE_SNAPSHOT", snapshot: { paid: [1] } },
      { type: "STATE_DELTA", delta: [{ op: "add", path: "/paid/-", value: 5 }] },
      { type: "STATE_DELTA", delta: [{ op: "remove", path: "/no/such" }] },
      { type: "FROM_A_LATER_RELEASE", message: { any: "shape" } },
      saying("Paid", "m2"),
      finished,
    );
    expect((await ended()).turns[0].outcome).toBe("completed");
    const { state, messages } = (await send("full")).request.body;
    const pay = {
      id: "c1",
      type: "function",
      function: { name: "pay", arguments: '{"cents":5}' },
    };
    expect(state).toEqual({ paid: [1, 5] });
    expect(messages.slice(1, -1)).toEqual([
      { id: "r1", role: "reasoning", content: "Hmm" },
      { id: "m1", role: "assistant", content: "Paying", toolCalls: [pay] },
      { id: "t1", role: "tool", toolCallId: "c1", content: "paid" },
      { id: "m2", role: "assistant", content: "Paid" },
    ]);
    const { effects } = (await world.ann.get("/sessions/full/effects")).body;
    expect(effects).toMatchObject([{ tool: "pay", status: "done" }]);
  });

  test("what only the agent can use goes back to it, and its activity and result are kept", async () => {
    const { request, ended } = await send("fields");
    const encrypted = { type: "REASONING_ENCRYPTED_VALUE", subtype: "message" };
    const activity = { messageId: "p", activityType: "plan" };
    request.end(
      started,
      { ...encrypted, entityId: "r1", encryptedValue: "thought" },
      { ...saying("Paying"), name: "teller", metadata: { a: 1 } },
      ...call,
      { ...encrypted, subtype: "tool-call", entityId: "c1", encryptedValue: "signature" },
      {
        type: "TOOL_CALL_RESULT",
        messageId: "t1",
        toolCallId: "c1",
        content: [{ type: "text", text: "paid" }],
      },
      { type: "ACTIVITY_SNAPSHOT", ...activity, content: { done: 0 } },
      { type: "ACTIVITY_DELTA", ...activity, patch: [{ op: "replace", path: "/done", value: 1 }] },
      { ...finished, result: 42 },
    );
    const { parts, metadata } = (await ended()).messages[1];
    expect(parts.find(({ id }) => id === "p").data).toEqual({
      activityType: "plan",
      content: { done: 1 },
    });
    expect(metadata).toEqual({ agUi: { result: 42 } });
    expect((await send("fields")).request.body.messages.slice(1, -1)).toMatchObject([
      { id: "r1", role: "reasoning", encryptedValue: "thought" },
      {
        id: "m1",
        name: "teller",
        metadata: { a: 1 },
        toolCalls: [{ encryptedValue: "signature" }],
      },
      { id: "t1", content: [{ type: "text", text: "paid" }] },
    ]);
  });

  test("E1: a call that is only in a snapshot of messages is an effect", async () => {
    const { request, ended } = await send("snapshot");
    const pay = { id: "c1", type: "function", function: { name: "pay", arguments: "{}" } };
    const messages = [
      ...request.body.messages,
      { id: "m1", role: "assistant", content: "Paying. ", toolCalls: [pay] },
      { id: "t1", role: "tool", toolCallId: "c1", content: "", error: "HTTP 504" },
      { id: "m2", role: "assistant", content: "Unsure." },
    ];
    request.end(started, { type: "MESSAGES_SNAPSHOT", messages }, finished);
    const view = await ended();
    expect([textOf(view.messages[1]), view.effects[0].status]).toEqual([
      "Paying. Unsure.",
      "unknown",
    ]);
  });

  test("a message in chunks goes on after an event in another role", async () => {
    const { request, ended } = await send("chunks");
    const result = { type: "TOOL_CALL_RESULT", toolCallId: "c1", role: "tool", content: "paid" };
    request.end(started, ...call, saying("Paying. "), result, saying("Paid."), finished);
    expect(textOf((await ended()).messages[1])).toBe("Paying. Paid.");
  });

  test("interrupts wait for a person, whose answers resume the run", async () => {
    const interrupts = [
      { id: "i1", reason: "tool_call", toolCallId: "c1" },
      { id: "i2", reason: "input_required", message: "Which card?" },
    ];
    async function interrupted(id) {
      const turn = await send(id);
      turn.request.end(started, ...call, {
        ...finished,
        outcome: { type: "interrupt", interrupts },
      });
      await turn.watcher.until(({ status }) => status === "waiting");
      return turn;
    }
    const { ended } = await interrupted("asks");
    await world.ann.post("/sessions/asks/approvals/i1", { approved: true });
    await world.ann.post("/sessions/asks/tool-results/i2", { output: "Visa" });
    const resumed = await world.agent.request("asks", 1);
    await check(resumed.body);
    expect(resumed.body.resume).toEqual([
      { interruptId: "i1", status: "resolved", payload: { approved: true } },
      { interruptId: "i2", status: "resolved", payload: "Visa" },
    ]);
    const messages = [
      ...resumed.body.messages,
      { id: "t1", role: "tool", toolCallId: "c1", content: "paid" },
      { id: "m2", role: "assistant", content: "Paid" },
    ];
    resumed.end(started, ...call, { type: "MESSAGES_SNAPSHOT", messages }, finished);
    const { parts } = (await ended()).messages[1];
    expect(parts).toMatchObject([{}, { output: "paid" }, { output: "Visa" }, {}, { text: "Paid" }]);

    await interrupted("ignored");
    const next = await send("ignored", { text: "Never mind" });
    next.request.end(...half, finished);
    await next.ended();
    const { threadId, resume } = next.request.body;
    expect([threadId, resume]).toEqual([expect.stringMatching(/^ignored~\w+$/), undefined]);
    expect((await send("ignored")).request.body.threadId).toBe(threadId);
  });

  test("E4: a denial is told by resume alone, and the agent's account of it is no effect", async () => {
    const { request, watcher, ended } = await send("denied");
    const interrupts = [{ id: "i1", reason: "tool_call", toolCallId: "c1" }];
    request.end(started, ...call, { ...finished, outcome: { type: "interrupt", interrupts } });
    await watcher.until(({ status }) => status === "waiting");
    await world.ann.post("/sessions/denied/approvals/i1", { approved: false });
    const resumed = await world.agent.request("denied", 1);
    expect(resumed.body.messages.map(({ role }) => role)).toEqual(["user", "assistant"]);
    const result = { type: "TOOL_CALL_RESULT", messageId: "t1", toolCallId: "c1", content: "No" };
    resumed.end(started, ...call, result, saying("Sorry", "m2"), finished);
    expect((await ended()).effects).toEqual([]);
    const { threadId, messages } = (await send("denied")).request.body;
    expect([threadId, messages[2].id, messages.length]).toEqual(["denied", "t1", 5]);
  });

  test("a copy of the chat in an agent's state is not stored, and other messages are", async () => {
    for (const id of ["own", undefined]) {
      const { request, ended } = await send("copy");
      const messages = [{ id: id ?? request.body.messages[0].id }];
      request.end(started, { type: "STATE_SNAPSHOT", snapshot: { n: 1, messages } }, finished);
      expect((await ended()).state).toEqual(id ? { n: 1, messages } : { n: 1 });
    }
  });
});

describe("agentReply", () => {
  const world = stage();

  test("T6: its headers are sent, and kept out of a stored error", async () => {
    await world.ann.put("/sessions/keyed");
    const watcher = await world.ann.watch("keyed");
    const { turnId } = (await world.ann.post("/sessions/keyed/messages", { text: "Hi" })).body;
    const { headers, response } = await world.agent.request("keyed");
    expect(headers).toMatchObject({ "x-user": "ann", authorization: "Bearer the-agents-key" });
    response.writeHead(401).end("Unknown: the-agents-key");
    expect((await watcher.turnEnded(turnId)).turns[0].error.message).toMatch(
      /Unknown: \[redacted]$/,
    );
  });

  test("a fetcher from env carries the request, and a missing one is named", async () => {
    const AGENT = {
      name: "the binding",
      async fetch(url) {
        const chunks = [...opening(`${this.name} got ${url}`), ...closing()];
        return new Response(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(""));
      },
    };
    const reply = agentReply({ url: world.agent.url, fetcher: (env) => env.AGENT });
    const chunks = await Array.fromAsync(reply({ env: { AGENT }, messages: [] }));
    expect(chunks[3].delta).toBe(`the binding got ${world.agent.url}`);
    await expect(Array.fromAsync(reply({ env: {}, messages: [] }))).rejects.toThrow(/fetcher/);
  });

  test("a misspelt option is named", () => {
    expect(() => agentReply({ url: world.agent.url, protocol: "agui" })).toThrow(/protocol/);
    expect(() => agentReply({ url: world.agent.url, header: {} })).toThrow(/header/);
  });
});
