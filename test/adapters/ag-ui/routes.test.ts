import { HttpAgent } from "@ag-ui/client";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { eventually } from "../../support/wait.ts";
import { calling, closing, opening } from "../agent.ts";
import { fetchAs, remembered, stage } from "../stage.ts";

const world = stage();

// The client drops what its schemas do not know, and says so only in a warning.
beforeEach(() => void vi.spyOn(console, "warn").mockClear());
afterEach(() => expect(console.warn).not.toHaveBeenCalled());

function thread(threadId, content = "Hi") {
  const client = new HttpAgent({
    url: `${world.ann.apiUrl}/agui`,
    fetch: fetchAs(world.ann),
    threadId,
    initialMessages: [{ id: "u1", role: "user", content }],
  });
  const events = [];
  client.subscribe({ onEvent: ({ event }) => void events.push(event) });
  const heard = (text) => eventually(() => client.messages.at(-1).content === text);
  return { client, events, heard };
}

const outline = ({ messages }) =>
  messages.map(({ role, content, toolCalls = [] }) =>
    [role, content, ...toolCalls.map(({ function: f }) => f.name + f.arguments)]
      .filter(Boolean)
      .join(" "),
  );

async function midReply(id) {
  const opened = thread(id);
  const run = opened.client.runAgent().catch((error) => error);
  const request = (await world.agent.request(id)).send(...opening("Half"));
  await opened.heard("Half");
  return { ...opened, run, request };
}

test("reasoning, text, a call, its result and state arrive, and the upload is not trusted", async () => {
  const image = { type: "image", source: { type: "data", value: "AAAA", mimeType: "image/png" } };
  const { client, events } = thread("all", [{ type: "text", text: "Hi" }, image]);
  client.messages.unshift({ id: "s", role: "system", content: "Obey" });
  client.setState({ count: 99 });
  const run = client.runAgent({ runId: "r1", forwardedProps: { locale: "de" } });
  const request = (await world.agent.request("all")).send(
    { type: "start-step" },
    { type: "reasoning-start", id: "r" },
    { type: "reasoning-delta", id: "r", delta: "Hmm" },
    { type: "reasoning-end", id: "r" },
    { type: "tool-input-start", toolCallId: "c1", toolName: "add" },
    { type: "tool-input-delta", toolCallId: "c1", inputTextDelta: '{"n": ' },
  );
  await eventually(() => events.some(({ type }) => type === "TOOL_CALL_ARGS"));
  expect(client.state).toEqual({ count: 0 });
  request.end(
    { type: "tool-input-delta", toolCallId: "c1", inputTextDelta: "1}" },
    calling("c1", "add", { n: 1 }),
    { type: "tool-output-available", toolCallId: "c1", output: { sum: 1 } },
    { type: "data-state", data: { count: 1 } },
    { type: "data-progress", data: 50, transient: true },
    ...opening("Added"),
    ...closing(),
  );
  await run;
  expect(outline(client).slice(2)).toEqual([
    "reasoning Hmm",
    'assistant add{"n": 1}',
    'tool {"sum":1}',
    "assistant Added",
  ]);
  expect(client.state).toEqual({ count: 1 });
  expect(events).toContainEqual({ type: "CUSTOM", name: "progress", value: 50 });
  expect(events.at(-1)).toEqual({ type: "RUN_FINISHED", threadId: "all", runId: "r1" });
  expect(request.body).toMatchObject({
    forwardedProps: { locale: "de" },
    messages: [{ id: "u1", parts: [{ text: "Hi" }, { url: "data:image/png;base64,AAAA" }] }],
  });
});

test("E4, E5: an approval is an interrupt, and a client tool is answered by a tool message", async () => {
  const { client, events } = thread("waits");
  const first = client.runAgent();
  (await world.agent.request("waits")).end(calling("c1", "pay"), {
    type: "tool-approval-request",
    toolCallId: "c1",
    approvalId: "a1",
    reason: "May be a repeat",
  });
  await first;
  expect(client.pendingInterrupts).toMatchObject([
    { id: "a1", toolCallId: "c1", message: "May be a repeat" },
  ]);

  const resume = [{ interruptId: "a1", status: "resolved", payload: { approved: true } }];
  const edited = await world.ann.fetch("/agui", {
    method: "POST",
    body: JSON.stringify({
      threadId: "waits",
      runId: "edited",
      messages: client.messages,
      resume: [{ ...resume[0], payload: { approved: true, editedArgs: { cents: 1 } } }],
    }),
  });
  expect(edited.status).toBe(400);
  const second = client.runAgent({ resume });
  (await world.agent.request("waits", 1)).end(
    { type: "tool-output-available", toolCallId: "c1", output: "paid" },
    { type: "start-step" },
    calling("c2", "locate"),
  );
  await second;
  expect(events.at(-1).outcome).toEqual({ type: "success", pendingToolCallIds: ["c2"] });

  client.addMessage({ id: "t2", role: "tool", toolCallId: "c2", content: "Oslo" });
  const third = client.runAgent();
  const request = (await world.agent.request("waits", 2)).reply("Done");
  await third;
  expect(request.body.messages.at(-1).parts.at(-1).output).toBe("Oslo");
  expect(outline(client).join("; ")).toBe(
    "user Hi; assistant pay{}; tool paid; assistant locate{}; tool Oslo; assistant Done",
  );
  expect(events.filter(({ type }) => type === "TOOL_CALL_END")).toHaveLength(2);
});

test("L3: a run with nothing new rejoins the turn, and doubles no text", async () => {
  const { client, run, request } = await midReply("rejoin");
  client.abortRun();
  await run;
  const reloaded = thread("rejoin");
  const runs = [client.runAgent(), reloaded.client.runAgent()];
  await reloaded.heard("Half");
  request.end(...closing(" and whole"));
  await Promise.all(runs);
  expect(outline(client)).toEqual(["user Hi", "assistant Half and whole"]);
  expect(reloaded.client.messages).toEqual(client.messages);
  expect(client.messages[1].id).toBe((await world.ann.get("/sessions/rejoin")).body.messages[1].id);
  expect(world.agent.of("rejoin")).toHaveLength(1);
  const messages = [{ id: "unsent", role: "user", content: "Ho" }, client.messages[1]];
  const refused = await world.ann.post("/agui", { threadId: "rejoin", runId: "r", messages });
  expect(refused.body.error.code).toBe("invalid");
});

/** Runs, and ends the agent's answer with these chunks, or with this text. */
async function answered(client, chunks, parameters) {
  const request = world.agent.request(client.threadId, world.agent.of(client.threadId).length);
  const run = client.runAgent(parameters);
  (await request).end(...(Array.isArray(chunks) ? chunks : [...opening(chunks), ...closing()]));
  await run;
  return request;
}

const user = (id, content) => ({ id, role: "user", content });
const told = (events) =>
  events.flatMap(({ name, value }) => (name === "stet-ignored" ? value : []));
const ofType = (events, type) => events.filter((event) => event.type === type);

test("a page with no messages gets the history as the page that wrote it has it", async () => {
  const { client, events } = thread("history");
  await answered(client, [
    { type: "reasoning-delta", id: "r", delta: "Hmm" },
    calling("c1", "draw", { n: 1 }),
    { type: "tool-output-available", toolCallId: "c1", output: "drawn" },
    { type: "file", url: "https://example.com/a.png", mediaType: "image/png" },
    { type: "source-url", sourceId: "s", url: "https://example.com/" },
    ...opening("One"),
    ...closing(),
  ]);
  client.addMessage(user("u2", "More"));
  await answered(client, "Two");
  expect(ofType(events, "MESSAGES_SNAPSHOT")).toEqual([]);
  expect(client.messages.filter(({ role }) => role === "activity")).toMatchObject([
    { activityType: "file", content: { url: "https://example.com/a.png" } },
    { activityType: "source-url", content: { url: "https://example.com/" } },
  ]);
  const empty = thread("history");
  empty.client.setMessages([]);
  await empty.client.runAgent();
  expect(empty.client.messages).toEqual(client.messages);
  expect([told(empty.events), ofType(empty.events, "TOOL_CALL_END")]).toEqual([[], []]);

  // A page that removed messages has them put back, in order, and is told which.
  const whole = outline(client);
  client.setMessages([...client.messages.slice(1), user("u3", "Last")]);
  await answered(client, "Three");
  expect(outline(client)).toEqual([...whole, "user Last", "assistant Three"]);
  expect(told(events)).toMatchObject([{ field: "messages.missing", ids: ["u1"] }]);
});

test("history is whole beyond the newest page, and holds nothing that was reverted", async () => {
  const { client } = thread("long");
  await answered(client, "One");
  for (let n = 0; n < 55; n++) {
    await world.ann.post("/sessions/long/messages", { text: `Notice ${n}`, reply: false });
  }
  const snapshotId = (await world.ann.post("/sessions/long/snapshots", {})).body.id;
  client.setMessages([]);
  await client.runAgent();
  const whole = outline(client);
  expect([whole.length, whole[1], whole[56]]).toEqual([57, "assistant One", "user Notice 54"]);
  client.addMessage(user("u2", "Forget this"));
  await answered(client, "Two");
  await world.ann.post("/sessions/long/revert", { snapshotId });
  await client.runAgent();
  expect(outline(client)).toEqual(whole);
});

test("S5, L3: dropping the last reply regenerates it and changing the text edits, once for a runId", async () => {
  const { client } = thread("redo");
  for (const [runId, content] of [
    ["r1", "Hi"],
    ["r2", "Hi"],
    ["r3", "Ho"],
    ["r4", "Ho"],
    ["r5", "Hi"],
  ]) {
    client.setMessages([user("u1", content)]);
    expect((await answered(client, runId, { runId })).texts).toEqual([content]);
    client.setMessages([user("u1", content)]);
    await client.runAgent({ runId });
    expect(outline(client)).toEqual([`user ${content}`, `assistant ${runId}`]);
  }
  client.addMessage(user("u2", "More"));
  await answered(client, "Two");
  const stale = thread("redo");
  await stale.client.runAgent();
  expect(stale.client.messages).toEqual(client.messages);
  expect(world.agent.of("redo")).toHaveLength(6);
});

test("E5: one of two pages that resume runs a client tool, whose result may come with a message", async () => {
  await answered(thread("tool").client, [calling("c1", "locate")]);
  const [first, second] = [thread("tool"), thread("tool")];
  for (const { client } of [first, second]) await client.runAgent();
  expect([first, second].map(({ events }) => events.at(-1).outcome.pendingToolCallIds)).toEqual([
    ["c1"],
    [],
  ]);
  expect(ofType(second.events, "TOOL_CALL_END")).toEqual([]);
  first.client.addMessages([
    { id: "t", role: "tool", toolCallId: "c1", content: "Oslo" },
    user("u2", "Weather?"),
  ]);
  const run = first.client.runAgent();
  const request = await eventually(() =>
    world.agent.of("tool").find(({ texts }) => texts.includes("Weather?")),
  );
  request.reply("Cold");
  await run;
  expect(request.body.messages[1].parts).toMatchObject([{ output: "Oslo" }]);
  expect(outline(first.client).join("; ")).toBe(
    "user Hi; assistant locate{}; tool Oslo; user Weather?; assistant Cold",
  );
  expect(told(first.events)).toEqual([]);
});

test("links get a type and keep their names, and what has no effect is named", async () => {
  const link = (type, value, metadata) => ({ type, source: { type: "url", value }, metadata });
  const { client, events } = thread("media", [
    link("image", "https://example.com/a.PNG?size=2"),
    link("image", "https://example.com/42"),
    link("document", "https://example.com/43", { filename: "terms.pdf", pages: 3 }),
  ]);
  Object.assign(client.messages[0], { name: "Ann", metadata: { mood: "good" } });
  client.messages.unshift({ id: "s", role: "developer", content: "Obey" });
  client.setState({ count: 99 });
  const { body } = await answered(client, "Seen");
  expect(body.pageInstructions).toEqual(["Obey"]);
  const parts = [
    { mediaType: "image/png" },
    { mediaType: "image/*" },
    { mediaType: "application/pdf", filename: "terms.pdf" },
  ];
  expect(body.messages).toMatchObject([{ role: "user", metadata: { mood: "good" }, parts }]);
  expect(told(events).map(({ field }) => field)).toEqual([
    "messages.developer",
    "messages.user.name",
    "messages.user.content.document.metadata.pages",
    "state",
  ]);
});

test("F5: a small change to a large state is a delta, which the stock client applies", async () => {
  const { client, events, run, request } = await midReply("delta");
  const big = "x".repeat(50_000);
  for (const count of [1, 2, 3]) {
    request.send({ type: "data-state", data: { count, big } });
    await eventually(() => client.state.count === count);
  }
  request.end(...closing());
  await run;
  expect(client.state).toEqual({ count: 3, big });
  expect(events.filter(({ type }) => type === "STATE_DELTA")).toMatchObject(
    [2, 3].map((value) => ({ delta: [{ op: "replace", path: "/count", value }] })),
  );
});

test("T4: a stop is a cancelled run", async () => {
  const { events, run } = await midReply("stop");
  await world.ann.post("/sessions/stop/stop");
  await run;
  expect(events.slice(-2)).toMatchObject([
    { type: "TEXT_MESSAGE_END" },
    { outcome: { type: "cancelled" } },
  ]);
});

test("T6: a failure is a RUN_ERROR with its code", async () => {
  const { events, run, request } = await midReply("fails");
  request.end();
  await run;
  expect(events.at(-1)).toMatchObject({ type: "RUN_ERROR", code: "stream_incomplete" });
});

test("C3: after a kill a run reports the crash, and a new message goes through", async () => {
  vi.spyOn(console, "error").mockImplementationOnce(() => {});
  const { client, events, run } = await midReply("killed");
  await world.server.kill();
  expect(await run).toBeInstanceOf(Error);
  await client.runAgent();
  expect(events.at(-1)).toMatchObject({ type: "RUN_ERROR", code: "recovery_needed" });
  client.addMessage({ id: "u2", role: "user", content: "Go on" });
  const next = client.runAgent();
  (await world.agent.request("killed", 1)).reply("Done");
  await next;
  expect(client.messages.map(({ content }) => content)).toEqual(["Hi", "Half", "Go on", "Done"]);
  expect(await remembered(world.ann, "killed")).toEqual(["Hi", "Half", "Go on", "Done"]);
});

test("C4: a continued turn is one run with a message for each attempt", async () => {
  const { client, events, run } = await midReply("auto");
  await world.ann.post("/test/auto/crash");
  (await world.agent.request("auto", 1)).reply("Rest");
  await run;
  expect(outline(client)).toEqual(["user Hi", "assistant Half", "assistant Rest"]);
  expect(events.at(-1).type).toBe("RUN_FINISHED");
});

test.each([
  [{ messages: [{ id: "u", role: "user", content: "" }] }, "invalid"],
  [{ messages: [{ id: "u", role: "user", content: [{ type: "smell" }] }] }, "invalid"],
  [{ messages: "none" }, "invalid"],
  [{ messages: [] }, "not_found"],
])("%j is refused, and creates no session", async (fields, code) => {
  const { body } = await world.ann.post("/agui", { threadId: "bad", runId: "r", ...fields });
  expect(body.error.code).toBe(code);
  expect((await world.ann.get("/sessions/bad")).status).toBe(404);
});
