import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { APICallError, streamText, tool } from "ai";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { spansIn } from "../../src/core/protocol/otlp.ts";
import { never, openAgent, scriptedModel } from "../support/agent.ts";

const TRACEPARENT = `00-${"ab".repeat(16)}-${"cd".repeat(8)}-01`;
const overloaded = () =>
  Promise.reject(
    new APICallError({
      message: "SECRET overloaded",
      url: "",
      requestBodyValues: {},
      statusCode: 529,
    }),
  );

const attribute = (span, name) =>
  Object.values(span.attributes.find(({ key }) => key === name)?.value ?? {})[0];

/** One line for each span, indented under its parent. */
function outline(spans, parentId = spans[0].parentSpanId, depth = 0) {
  return spans
    .filter(({ parentSpanId }) => parentSpanId === parentId)
    .flatMap((span) => [
      `${" ".repeat(depth)}${span.name} ${attribute(span, "error.type") ?? ""}`.trimEnd(),
      ...outline(spans, span.spanId, depth + 1),
    ]);
}

async function collector() {
  const received = { spans: [], headers: [], isDown: false };
  const server = createServer(async (request, response) => {
    const trace = await json(request);
    received.headers.push(request.headers);
    if (!received.isDown) received.spans.push(...spansIn(trace));
    response.writeHead(received.isDown ? 503 : 200).end();
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => server.close());
  return { received, url: `http://127.0.0.1:${server.address().port}/v1/traces` };
}

/** A turn with a retry, an approval, two children and a crash. Every text in it says SECRET. */
async function busyTurn(options) {
  const task = z.object({ task: z.string() });
  const tools = (turn) => ({
    pay: tool({ inputSchema: task, execute: () => "SECRET paid" }),
    ask: tool({
      inputSchema: task,
      execute: ({ task }, call) => turn.call(call).delegate("worker", { text: task }),
    }),
  });
  const { model } = scriptedModel(() => "SECRET answer");
  const worker = {
    reply: (turn) => streamText({ model: turn.model(model), messages: turn.prompt }),
  };
  const agent = await openAgent({
    tools,
    agents: { worker },
    call: { toolApproval: { pay: "user-approval" } },
    recovery: "continue",
    ...options,
  });
  agent.steps.push(
    overloaded,
    [["pay", { task: "SECRET" }]],
    [
      ["ask", { task: "SECRET a" }],
      ["ask", { task: "SECRET b" }],
    ],
    never,
    "SECRET reply",
  );
  const { turnId } = await agent.give({
    type: "send",
    text: "SECRET input",
    traceparent: TRACEPARENT,
  });
  await agent.session.advance(5_000);
  await agent.session.command({
    type: "approve",
    approvalId: (await agent.view()).approvals[0].id,
    approved: true,
  });
  await agent.session.until(() => agent.steps.length === 1);
  const spans = async () => spansIn(await agent.session.query({ type: "trace", turnId }));
  const beforeCrash = await spans();
  await agent.session.crash();
  await agent.atRest();
  return { ...agent, spans, beforeCrash };
}

test("X2: a turn's trace is one tree across a retry, an approval, children and a crash, and its ids never change", async () => {
  const { spans, beforeCrash, view } = await busyTurn();
  const all = await spans();
  const child = ["  invoke_agent worker", "   chat mock-model-id"];
  expect(outline(all)).toEqual([
    "invoke_agent",
    " chat mock-model-id provider_error",
    " retry",
    " chat mock-model-id",
    " execute_tool pay",
    "  approval",
    " wait",
    " chat mock-model-id",
    " execute_tool ask",
    ...child,
    " execute_tool ask",
    ...child,
    " wait",
    " chat mock-model-id crashed",
    " chat mock-model-id",
  ]);
  expect([...new Set(all.map(({ traceId }) => traceId)), all[0].parentSpanId]).toEqual([
    "ab".repeat(16),
    "cd".repeat(8),
  ]);
  expect(all.map(({ spanId }) => spanId)).toEqual(
    expect.arrayContaining(beforeCrash.map(({ spanId }) => spanId)),
  );
  expect(new Set(all.map(({ spanId }) => spanId)).size).toBe(all.length);

  const msOf = (span) =>
    Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)) / 1e6;
  expect(msOf(all.find(({ name }) => name === "retry"))).toBe(1_000);
  expect(msOf(all.find(({ name }) => name === "approval"))).toBeGreaterThanOrEqual(5_000);
  const [total, ...steps] = all
    .filter(({ name }) => name !== "invoke_agent worker")
    .map((span) => Number(attribute(span, "gen_ai.usage.input_tokens") ?? 0));
  // Five calls used a token each, and the one that crashed is estimated.
  const estimate = Math.max(...steps);
  expect([total, steps.reduce((sum, tokens) => sum + tokens)]).toEqual([5 + estimate, total]);
  expect((await view()).turns[0].usage).toMatchObject({ inputTokens: total, estimated: true });
});

test("X2: a step's span has its tokens though a stop cuts its tool", async () => {
  const hang = tool({ inputSchema: z.object({}), execute: () => new Promise(() => {}) });
  const agent = await openAgent({ tools: () => ({ hang }) });
  agent.steps.push([["hang"]]);
  const { turnId } = await agent.session.command({ type: "send", text: "Go" });
  await agent.session.until(({ activity }) => activity?.kind === "tool");
  await agent.session.command({ type: "stop" });
  const spans = spansIn(await agent.session.query({ type: "trace", turnId }));
  const step = spans.find(({ name }) => name.startsWith("chat"));
  expect(Number(attribute(step, "gen_ai.usage.input_tokens"))).toBe(1);
});

test("X2, A7: a trace holds no text unless includeText is on, and none after an erasure", async () => {
  expect(JSON.stringify(await (await busyTurn()).spans())).not.toContain("SECRET");
  const agent = await busyTurn({ traces: { includeText: true } });
  expect(JSON.stringify(await agent.spans())).toMatch(/SECRET input.*SECRET reply.*SECRET paid/);
  for (const { id } of (await agent.view()).messages)
    await agent.give({ type: "erase", messageId: id });
  expect(JSON.stringify(await agent.spans())).not.toContain("SECRET");
});

test("X2: a reply of more commits than the log keeps has every step's span after a crash", async () => {
  const tools = () => ({ look: tool({ inputSchema: z.object({}), execute: () => "Seen." }) });
  const agent = await openAgent({ tools, kinds: "pure" });
  const { turnId } = await agent.crashAfter("Go", ...Array(130).fill([["look"]]));
  const spans = spansIn(await agent.session.query({ type: "trace", turnId }));
  expect((await agent.view()).seq).toBeGreaterThan(512);
  expect(spans.filter(({ name }) => name.startsWith("chat"))).toHaveLength(131);
});

test("X3: a collector gets every span, and one that is down delays nothing and gets them later", async () => {
  const { received, url } = await collector();
  received.isDown = true;
  const agent = await busyTurn({ traces: { url, headers: { "x-key": "1" } } });
  await agent.say("Meanwhile");
  expect((await agent.view()).turns.map(({ outcome }) => outcome)).toEqual([
    "completed",
    "completed",
  ]);
  await agent.session.until(() => received.headers.length >= 4);
  received.isDown = false;
  const spans = await agent.spans();
  await agent.session.advance(60_000);
  await agent.session.until(() => received.spans.length >= spans.length + 2);
  expect(received.spans).toEqual(expect.arrayContaining(spans));
  expect(received.headers[0]["x-key"]).toBe("1");
});
