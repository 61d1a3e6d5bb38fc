import { once } from "node:events";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { eventually } from "../support/wait.ts";
import { held, refusal, sharedStage } from "./stage.ts";

const stage = sharedStage({ limits: { stallMs: 60_000, stateBytes: 1_000 } });
const charge = (input = { cents: 500 }) => ({ call: "charge", input });
const effects = async (chat) => (await chat.get("/effects")).effects;

test("E1, E2: killed before the result is stored, a payment is made once and is unknown", async () => {
  const chat = await stage.chat();
  stage.world.hold("charge");
  stage.model.on("Pay", [charge()], [charge()], "I cannot tell.");
  await chat.send("Pay");
  const { body } = await stage.world.call("charge");
  expect(await effects(chat)).toMatchObject([{ id: body.key, status: "running" }]);
  await stage.server.kill();
  await chat.reconnect();
  const unknown = { id: body.key, tool: "charge", input: { cents: 500 }, status: "unknown" };
  expect((await chat.do("/revert", { dryRun: true })).effects).toMatchObject([unknown]);

  await chat.do("/continue");
  await chat.is("idle");
  expect((await stage.model.request("Pay", 1)).text).toContain("outcome is unknown");
  expect(stage.world.at("charge")).toHaveLength(1);

  const resolve = () =>
    chat.post(`/effects/${body.key}`, { status: "done", output: { receipt: 42 } });
  expect((await resolve()).body).toMatchObject({ status: "done" });
  expect(refusal(await resolve())).toBe("409 conflict");
  await chat.say("And?");
  expect((await stage.model.request("And?")).text).toMatch(/now known[\s\S]*"done".*42/);
  await chat.agrees();
});

test("E1: a later attempt gets a finished call's result, and a second identical call needs a person", async () => {
  const chat = await stage.chat();
  stage.world.on("charge", (call) => call.answer({ number: stage.world.calls.length }));
  stage.model.on(
    "Pay",
    [charge({ a: 1, b: 2 })],
    held("Paid"),
    [charge({ b: 2, a: 1 })],
    [charge({ a: 1, b: 2 })],
    "Twice.",
  );
  await chat.send("Pay");
  await chat.shows("Paid");
  await chat.crash();
  await chat.do("/continue");
  await chat.is("waiting");
  expect(stage.world.at("charge")).toHaveLength(1);
  await chat.do(`/approvals/${chat.view.approvals[0].id}`, { approved: true });
  await chat.is("idle");
  expect(chat.calls.map(({ output }) => output)).toEqual([{ number: 1 }, { number: 2 }]);
  expect(new Set(stage.world.at("charge").map(({ body }) => body.key)).size).toBe(1);
});

test("E2: a repeatable tool runs again after a crash, under the same key", async () => {
  const chat = await stage.chat();
  const lookup = [{ call: "lookup", input: {} }];
  stage.world.hold("lookup");
  stage.model.on("Look", lookup, lookup, "Found.");
  await chat.send("Look");
  const first = await stage.world.call("lookup");
  await chat.crash();
  await chat.do("/continue");
  const second = await stage.world.call("lookup", 1);
  second.answer();
  await chat.is("idle");
  expect(second.body.key).toBe(first.body.key);
  expect(await effects(chat)).toMatchObject([{ status: "done" }]);
});

test("E2, P2: a stop in mid-call is unknown until the late result, which is a new note", async () => {
  const chat = await stage.chat();
  stage.world.hold("charge");
  stage.model.on("Pay", [charge()]);
  await chat.send("Pay");
  const call = await stage.world.call("charge");
  await chat.do("/stop");
  expect(await effects(chat)).toMatchObject([{ status: "unknown" }]);
  await chat.say("Well?");
  call.answer({ receipt: 7 });
  await eventually(async () => (await effects(chat))[0].status === "done");
  await chat.say("Now?");
  const [before, after] = await Promise.all(
    ["Well?", "Now?"].map((input) => stage.model.request(input)),
  );
  expect(after.items.slice(0, before.items.length)).toEqual(before.items);
  expect(after.text).toContain('{"receipt":7}');
  await chat.agrees();
});

test("E2, E8: a time-out is unknown and is not run again; a StetError is failed and may be retried", async () => {
  const chat = await stage.chat();
  const slow = [charge({ timeoutMs: 1_000 })];
  stage.world.on("charge", (call) => call.body.input.timeoutMs || call.fail("Declined.", 402));
  stage.model.on("Pay", slow, slow, [charge()], [charge()], "Sorry.");
  await chat.say("Pay");
  expect((await effects(chat)).map(({ status }) => status)).toEqual(["unknown", "failed"]);
  expect(stage.world.at("charge").map(({ body }) => body.input)).toEqual([
    { timeoutMs: 1_000 },
    { cents: 500 },
    { cents: 500 },
  ]);
  expect(chat.calls[2].errorText).toBe("Declined.");
});

test("E1: if the call cannot be stored, the tool does not run and nothing of it is sent", async () => {
  const chat = await stage.chat();
  await chat.object(
    "sql",
    "CREATE TRIGGER broken BEFORE INSERT ON effects BEGIN SELECT RAISE(ABORT, 'disk is gone'); END",
  );
  stage.model.on("Pay", [charge()]);
  await chat.say("Pay");
  expect(chat.view.turns[0].outcome).toBe("failed");
  expect(stage.world.calls).toEqual([]);
  expect(chat.watcher.events.filter(({ type }) => type === "effect")).toEqual([]);
  await chat.agrees();
});

test("E3: an effect outlives a revert, the model is told, and approval is asked anew", async () => {
  const chat = await stage.chat();
  const pay = [{ call: "pay", input: { cents: 900 } }];
  stage.model.on("Pay", pay, "Paid.", pay);
  await chat.send("Pay");
  await chat.is("waiting");
  await chat.do(`/approvals/${chat.view.approvals[0].id}`, { approved: true });
  await chat.is("idle");
  const receipt = await chat.do("/revert", { snapshotId: chat.first.baseSnapshotId });
  expect(receipt.effects).toMatchObject([{ tool: "pay", status: "done" }]);
  await chat.send("Pay");
  await chat.is("waiting");
  expect((await stage.model.request("Pay", 2)).text).toMatch(
    /"pay", input: {"cents":900}, status: "done".*\nPay$/,
  );
  expect(stage.world.at("pay")).toHaveLength(1);
  await chat.agrees();
});

test("E2: parallel tools lose no write, each commits with its result, and none is an effect", async () => {
  const chat = await stage.chat();
  const note = (input) => ({ call: "note", input });
  const calls = [
    { text: "a" },
    { text: "b" },
    { text: "no", fail: true },
    { text: "big", times: 500 },
    { text: "c" },
  ];
  stage.model.on("Note", calls.map(note), "Noted.");
  await chat.say("Note");
  expect(chat.view.state.notes.toSorted()).toEqual(["a", "b", "c"]);
  expect(chat.calls[3].errorText).toContain("too_large");
  const changes = chat.watcher.frames.filter(({ events }) =>
    events?.some(({ type }) => type === "state"),
  );
  expect(changes.map(({ events }) => events[0].chunks[0].output)).toEqual([
    "noted",
    "noted",
    "noted",
  ]);
  expect(await effects(chat)).toEqual([]);
  await chat.agrees();
});

test("a tool that yields shows its progress, and its last value is the result", async () => {
  const chat = await stage.chat();
  stage.world.hold("progress");
  stage.model.on("Go", [{ call: "progress", input: {} }], "Over.");
  await chat.send("Go");
  await chat.until(() => chat.calls[0]?.output === "half");
  (await stage.world.call("progress")).answer();
  await chat.is("idle");
  expect(chat.calls[0].output).toBe("whole");
  expect(chat.calls[0].preliminary).toBeFalsy();
  expect(chat.view.seq).toBeLessThan(500);
});

test("E1, E8: a tool from an MCP server is recorded like any other, unless it only reads", async () => {
  const http = createServer(async (request, response) => {
    const mcp = new McpServer({ name: "adder", version: "1" });
    mcp.registerTool("add", { inputSchema: { a: z.number(), b: z.number() } }, ({ a, b }) => ({
      content: [{ type: "text", text: `sum ${a + b}` }],
    }));
    mcp.registerTool("peek", { annotations: { readOnlyHint: true } }, () => ({ content: [] }));
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await mcp.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());

  const chat = await stage.chat();
  stage.model.on("Add", [{ call: "add", input: { a: 2, b: 3 } }], "Five.");
  await chat.say("Add", { metadata: { mcp: `http://127.0.0.1:${http.address().port}/` } });
  expect(chat.calls).toMatchObject([
    { type: "dynamic-tool", toolName: "add", state: "output-available" },
  ]);
  expect(await effects(chat)).toMatchObject([{ tool: "add", status: "done" }]);
  stage.model.on("Peek", [{ call: "peek", input: {} }], "Seen.");
  await chat.say("Peek", { metadata: { mcp: `http://127.0.0.1:${http.address().port}/` } });
  expect([chat.calls[0].state, (await effects(chat)).length]).toEqual(["output-available", 1]);
  await chat.say("Thanks");
  expect((await stage.model.request("Thanks")).text).toContain("sum 5");
  await chat.agrees();
});

test("E2: a connection lost in mid-call is unknown, not failed", async () => {
  const chat = await stage.chat();
  stage.world.on("charge", (call) => call.drop());
  stage.model.on("Pay", [charge()], "Hmm.");
  await chat.say("Pay");
  expect(await effects(chat)).toMatchObject([{ status: "unknown" }]);
});

test.each([
  [10_000_000, (text) => text],
  [17_000_000, () => ({ error: { code: "too_large", message: expect.any(String) } })],
])(
  "A3, E2: a result of %d characters is kept exactly or refused by code, and is done",
  async (chars, kept) => {
    const chat = await stage.chat();
    const text = "x".repeat(chars);
    stage.world.on("charge", (call) => call.answer(text));
    stage.model.on("Pay", [charge()], "Paid.");
    await chat.say("Pay");
    const { messages, turns } = await chat.get();
    expect(turns.at(-1).outcome).toBe("completed");
    expect(messages.at(-1).parts.find(({ toolCallId }) => toolCallId).output).toEqual(kept(text));
    expect((await effects(chat))[0].status).toBe("done");
  },
);
