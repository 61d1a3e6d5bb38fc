import { afterAll, afterEach, describe, expect, onTestFinished, test } from "vitest";
import type { Json } from "../../support/caller.ts";
import { type ModelRequest, startProvider } from "../../support/provider.ts";
import { errorEvent, USAGE } from "../../support/provider-events.ts";
import { startServer } from "../../support/server.ts";
import { FORMATS } from "../../support/strict-prompt.ts";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";
import { type Chat, openChat } from "./chat.ts";

const provider = await startProvider();
const server = await startServer({
  entry: "test/runners/providers/history-worker.ts",
  objects: { SESSIONS: "Session", DIRECTORY: "Directory" },
  vars: { PROVIDER_URL: provider.url },
});
afterAll(() => server.stop().then(() => provider.stop()));
afterEach(() => {
  const { problems } = provider;
  provider.requests.length = 0;
  provider.script = () => "Done.";
  expect(problems).toEqual([]);
});

const calling = (call: string, input = {}) => [{ call, input }];
const toolParts = (reply: Json) => reply.parts.filter((part: Json) => "toolCallId" in part);
const resultsIn = ({ items }: ModelRequest) => items.filter(({ kind }) => kind === "result");

/** Sends a plain message, which must complete, and returns the request that was answered. */
async function plainSend(chat: Chat, fields: Json = {}): Promise<ModelRequest> {
  const text = `Plain ${provider.requests.length}`;
  expect((await chat.ask({ text, ...fields })).turn).toMatchObject({ outcome: "completed" });
  return provider.requests.at(-1) as ModelRequest;
}

function refuseWhen(refuses: (request: ModelRequest) => boolean, message: string): void {
  provider.script = (request) => (refuses(request) ? { status: 400, message } : "Done.");
}

function windowOf(chars: number): void {
  refuseWhen(({ text }) => text.length > chars, "The prompt is too long.");
}

describe.for(FORMATS)("on %s", (format) => {
  const open = () => openChat(server, { format });

  test.for([
    ["an image that the provider refuses", "image/png", "data:image/png;base64,AAAA"],
    ["a link that has expired", "application/pdf", `${provider.url}/gone.pdf`],
  ])("P4: %s costs at most its own turn", async ([, mediaType, url]) => {
    const chat = await open();
    refuseWhen(
      ({ items }) => items.some(({ kind }) => kind === "file"),
      "Could not read the file.",
    );
    await chat.ask("My name is Ann.");
    const { turn } = await chat.ask({ parts: [{ type: "file", mediaType, url }] });
    // Chat Completions takes no link to a PDF, so that one is fetched, and becomes a note at once.
    const isSent = format !== "chat" || url.startsWith("data:");
    expect(turn.error?.message).toBe(isSent ? "Could not read the file." : undefined);
    expect((await plainSend(chat)).text).toMatch(/My name is Ann.*cannot be shown/s);
    await plainSend(chat);
  });

  test.for(FORMATS)("P3: its history is accepted by %s, with no item ids", async (next) => {
    const chat = await open();
    const thought = { reasoning: "Hm." };
    provider.on(
      "Pay",
      [thought, { search: "prices" }, { text: "Paying." }, ...calling("pay")],
      [thought, { text: "Paid up." }],
    );
    expect((await chat.ask("Pay")).turn.outcome).toBe("completed");
    provider.storedItems.clear();
    const { text } = await plainSend(chat, { metadata: { format: next } });
    expect(text).toMatch(/Paying\..*Paid\..*Paid up\./s);
    expect(text.includes("example.com/found")).toBe(format !== "chat");
  });

  test.runIf(format !== "chat")("P3: a search that was stopped gets no result", async () => {
    const chat = await open();
    const holdAfter = format === "anthropic" ? "content_block_stop" : "web_search_call";
    provider.on("Search", { blocks: [{ search: "prices" }], holdAfter });
    await chat.send("Search");
    await chat.shows("input-available");
    await chat.post("/stop");
    expect((await plainSend(chat)).items.map(({ kind }) => kind)).toEqual(["text", "text", "text"]);
  });

  test.for(["stop", "kill"])("P3: a %s between a call and its result is told", async (cut) => {
    const chat = await open();
    provider.on("Both", [...calling("pay"), ...calling("hang")]);
    await chat.send("Both");
    await chat.shows("Paid.");
    if (cut === "kill") await server.kill().then(() => chat.reconnect());
    await chat.post(cut === "kill" ? "/keep" : "/stop");
    const [paid, hung] = resultsIn(await plainSend(chat));
    expect([paid?.text, hung?.text]).toEqual([
      "Paid.",
      expect.stringMatching(/interrupted|unknown/),
    ]);
  });

  test.for(["lookup", "chart"])(
    "P2: later prompts hold what %s's toModelOutput gave",
    async (name) => {
      const chat = await open();
      provider.on("Look", calling(name));
      await chat.ask("Look");
      const [first] = resultsIn(await provider.request("Look", 1));
      const request = await plainSend(chat);
      const [later] = resultsIn(request);
      // OpenAI Chat takes a result's file only in a user message after it.
      const holder = request.format === "chat" ? JSON.stringify(request.body) : later?.text;
      expect(holder).toContain(name === "lookup" ? "Found Ann." : "AQID");
      if (name === "lookup") expect(later).toEqual(first);
    },
  );

  test("M2: a pasted message beyond the context window is clipped, and answered", async () => {
    const chat = await open();
    windowOf(50_000);
    await chat.ask("My name is Ann.");
    expect((await chat.ask("word ".repeat(40_000))).turn.outcome).toBe("completed");
    expect((await plainSend(chat)).text).toMatch(/My name is Ann.*left out/s);
  });

  test("M2: so is one that is refused inside a stream", async () => {
    const chat = await open();
    const message = "Your input exceeds the context window of this model.";
    const events = [errorEvent(format, message, "context_length_exceeded")];
    provider.script = ({ text }) => (text.length > 8_000 ? { events } : "Done.");
    expect((await chat.ask("word ".repeat(40_000))).turn.outcome).toBe("completed");
    await plainSend(chat);
  });

  test("M2: so is a result, which is stored whole", async () => {
    const chat = await open();
    windowOf(50_000);
    provider.on("Dump", calling("dump"));
    const { turn, reply } = await chat.ask("Dump");
    expect(turn.outcome).toBe("completed");
    expect(toolParts(reply)[0].output).toHaveLength(200_000);
    expect(resultsIn(await plainSend(chat))[0]?.text).toContain("left out");
  });

  test("E5: calls that share an id, in one step or two, stay distinct", async () => {
    const chat = await open();
    const same = (call: string) => ({ call, input: {}, id: "call_0" });
    provider.on("Twice", [same("pay"), same("lookup")], [same("pay")]);
    const { reply } = await chat.ask("Twice");
    expect(new Set(toolParts(reply).map((part: Json) => part.toolCallId)).size).toBe(3);
    const results = resultsIn(await plainSend(chat)).map(({ text }) => text);
    expect(results).toEqual(["Paid.", "Found Ann.", "Paid."]);
  });

  test("E4: an approval outlives the provider's item ids", async () => {
    const chat = await open();
    const blocks = [{ reasoning: "Hm." }, { search: "terms" }, { text: "Asking." }];
    provider.on("Refund", [...blocks, ...calling("pay"), ...calling("refund")]);
    const turnId = await chat.send("Refund");
    const { approvals } = await chat.watcher.until(({ status }) => status === "waiting");
    provider.storedItems.clear();
    await chat.post(`/approvals/${approvals[0]?.id}`, { approved: true });
    expect((await chat.ended(turnId)).turn.outcome).toBe("completed");
    expect((await provider.request("Refund", 1)).text).toMatch(/Paid\.\nRefunded\.$/);
  });

  test("M7: a stop in the third step keeps the usage of the first two, and estimates its own", async () => {
    const chat = await open();
    const third = { blocks: [{ text: ["Third", " step"] }], holdAfter: "Third" };
    provider.on("Steps", calling("pay"), calling("lookup"), third);
    const turnId = await chat.send("Steps");
    await chat.shows("Third");
    await chat.post("/stop");
    const { usage } = (await chat.ended(turnId)).turn;
    expect(usage).toMatchObject({ outputTokens: 2 * USAGE.outputTokens + 1, estimated: true });
    expect(usage.inputTokens).toBeGreaterThan(2 * USAGE.inputTokens);
  });
});

const open = () => openChat(server, { format: "anthropic" });

test("M4: a message beyond the whole budget is clipped before any provider sees it", async () => {
  const chat = await open();
  windowOf(450_000);
  expect((await chat.ask("word ".repeat(200_000))).turn.outcome).toBe("completed");
  expect(provider.requests.map(({ text }) => text.includes("left out"))).toEqual([true]);
});

test("M5: a long session is cut at turn boundaries, and seldom", async () => {
  const chat = await open();
  for (let n = 0; n < 60; n++)
    await chat.watcher.turnEnded(await chat.send(`Part ${n} ${"word ".repeat(3_000)}`));
  const { requests } = provider;
  expect(Math.max(...requests.map(({ text }) => text.length))).toBeLessThan(550_000);
  const starts = new Set(requests.map(({ text }) => text.match(/^Part \d+/m)?.[0]));
  expect(starts.size).toBe(3);
  expect(requests.at(-1)?.items[1]?.text).toMatch(/^Part /);
});

test("M2: a session that has outgrown a small model is answered, and keeps its newer part", async () => {
  const chat = await open();
  for (let n = 0; n < 8; n++) await chat.ask(`Part ${n} `.padEnd(8_000, "x"));
  windowOf(50_000);
  expect((await plainSend(chat)).text).toMatch(/not shown.*Part 7/s);
});

test("P4: an outage is no refusal, and costs no file", async () => {
  const chat = await open();
  provider.script = () => ({ status: 529, message: "Overloaded" });
  await chat.ask({
    parts: [{ type: "file", mediaType: "image/png", url: "data:image/png;base64,AAAA" }],
  });
  provider.script = () => "Done.";
  expect((await plainSend(chat)).items[0]?.kind).toBe("file");
});

test.for([
  ["date", { at: "1970-01-01T00:00:00.000Z" }],
  ["bigint", { cents: "100000000000000000000" }],
  ["undefined", null],
  ["cycle", undefined],
] as const)("E2: a tool that returns %s has run, and is stored as JSON", async ([kind, output]) => {
  const chat = await open();
  provider.on("Odd", calling("odd", { kind }));
  const { turn, reply } = await chat.ask("Odd");
  expect(turn.outcome).toBe("completed");
  if (kind !== "cycle") expect(toolParts(reply)[0].output).toEqual(output);
  const { effects } = (await chat.caller.get(`/sessions/${chat.id}/effects`)).body;
  expect(effects).toMatchObject([{ status: "done" }]);
  expect(resultsIn(await plainSend(chat))).toHaveLength(1);
});

test("data is kept once by id, with sources and metadata, and transient data is not", async () => {
  const chat = await open();
  const kept = { type: "data-progress", id: "p", data: 100 };
  const source = { type: "source-url", sourceId: "s", url: "https://example.com/" };
  const chunks = [
    { type: "start", messageMetadata: { model: "m" } },
    { ...kept, data: 1 },
    { type: "data-toast", data: "Hello", transient: true },
    source,
    kept,
    { type: "finish", messageMetadata: { cost: 2 } },
  ];
  const { reply } = await chat.ask({ text: "Work", metadata: { chunks } });
  expect(reply).toMatchObject({ parts: [kept, source], metadata: { model: "m", cost: 2 } });
  expect((await plainSend(chat)).text).toContain('"data-progress": 100');
});

test("a clock that stands still or goes back changes no order", async () => {
  const chat = await open();
  const { caller, id } = chat;
  onTestFinished(async () => void (await caller.put("/clock/0")));
  const unread = async () =>
    (await caller.get("/sessions")).body.sessions.find((one: Json) => one.id === id)?.unread;
  const later = Date.now() + 600_000;
  const said: string[] = [];
  for (const [index, now] of [later, later, later - 300_000].entries()) {
    await caller.put(`/clock/${now}`);
    said.push(`Input ${index}`, "Done.");
    await chat.ask(`Input ${index}`);
    await eventually(unread);
    await chat.post("/read", { seq: chat.watcher.view.seq });
    await eventually(async () => (await unread()) === false);
  }
  const { messages } = await chat.reload();
  expect(messages[4].createdAt).toBeLessThan(messages[0].createdAt);
  const page = await caller.get(`/sessions/${id}/messages?before=${messages[4].id}&limit=3`);
  expect(page.body.messages.map(textOf)).toEqual(said.slice(1, 4));
  const exported = await (await caller.fetch(`/sessions/${id}/export`)).text();
  expect(exported.slice(exported.indexOf('"parts"')).match(/Input \d|Done\./g)).toEqual(said);
  expect((await plainSend(chat)).items.slice(0, -1).map(({ text }) => text)).toEqual(said);
});

test("a tool that is removed stays in history, and its open approval settles with an error", async () => {
  const chat = await open();
  const approve = async (text: string, whileWaiting = async () => {}) => {
    provider.on(text, calling("refund"));
    const turnId = await chat.send(text);
    const { approvals } = await chat.watcher.until(({ status }) => status === "waiting");
    await whileWaiting();
    await chat.post(`/approvals/${approvals.at(-1)?.id}`, { approved: true });
    return toolParts((await chat.ended(turnId)).reply)[0];
  };
  expect(await approve("First")).toMatchObject({ output: "Refunded." });
  const removed = await approve("Second", async () => {
    await server.restart({ vars: { REMOVED_TOOL: "refund" } });
    await chat.reconnect();
  });
  expect(removed.state).toBe("output-error");
  expect(resultsIn(await plainSend(chat))).toHaveLength(2);
});

test.for(FORMATS)("T6: a silent %s stream fails as stalled, and is aborted", async (format) => {
  await server.restart({ vars: { STALL_MS: "1500" } });
  const chat = await openChat(server, { format });
  provider.on("Slow", { blocks: [{ text: ["One", " two"] }], holdAfter: "One" });
  expect((await chat.ask("Slow")).turn).toMatchObject({
    outcome: "failed",
    error: { code: "stalled" },
  });
  expect(await (await provider.request("Slow")).aborted).toBe(true);
});
