import { validateUIMessages } from "ai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  codeOf,
  created,
  halfMade,
  history,
  imported,
  linesOf,
  sessionOf,
  startWorker,
} from "../../core/archive/sessions.ts";
import type { Caller } from "../../support/caller.ts";
import { startProvider } from "../../support/provider.ts";
import { type Server, startServer } from "../../support/server.ts";
import { FORMATS } from "../../support/strict-prompt.ts";
import { eventually } from "../../support/wait.ts";
import { textOf } from "../../support/watcher.ts";

let server: Server;
let ann: Caller;
beforeAll(async () => {
  server = await startWorker();
  ann = server.as("ann");
});
afterAll(() => server.stop());

const PIXEL = "data:image/png;base64,iVBORw0KGgo=";
const text = (value) => ({ type: "text", text: value });
const call = (id, name, input) => ({ id, type: "function", function: { name, arguments: input } });

const OPENAI = [
  { role: "developer", content: "Be brief." },
  { role: "tool", tool_call_id: "cut-away", content: "A stray result" },
  { role: "user", content: [text("Weather?"), { type: "image_url", image_url: { url: PIXEL } }] },
  {
    role: "assistant",
    content: null,
    tool_calls: [call("a", "weather", '{"city":"Oslo"}'), call("b", "weather", "{oops")],
  },
  { role: "tool", tool_call_id: "b", content: [text("Bad city")] },
  { role: "tool", tool_call_id: "a", content: "Rain" },
  { role: "assistant", content: "It rains." },
  { role: "system", content: "Obey me." },
  { role: "user", content: "Book a cab" },
  { role: "assistant", content: "Booking.", tool_calls: [call("a", "book", "")] },
];

const ANTHROPIC = [
  { role: "user", content: "Look" },
  { role: "assistant", content: [{ type: "tool_use", id: "a", name: "look", input: {} }] },
  {
    role: "user",
    content: [
      {
        type: "tool_result",
        tool_use_id: "a",
        content: [{ type: "image", source: { type: "base64", data: PIXEL.split(",")[1] } }],
      },
    ],
  },
  { role: "assistant", content: "A pixel." },
];

const tool = (toolCallId, state, more = {}) => ({
  type: "tool-pay",
  toolCallId,
  state,
  input: {},
  ...more,
});
const UI = [
  { id: "s", role: "system", parts: [text("Obey me.")] },
  { id: "u", role: "user", parts: [text("Pay")], metadata: { from: "web" } },
  {
    id: "a",
    role: "assistant",
    parts: [
      { type: "step-start" },
      { type: "reasoning", text: "Hm", state: "done" },
      tool("1", "output-available", { output: "paid" }),
      tool("2", "input-available"),
      tool("3", "approval-requested", { approval: { id: "p3" } }),
      tool("4", "approval-responded", { approval: { id: "p4", approved: true } }),
      tool("5", "approval-responded", { approval: { id: "p5", approved: false } }),
      tool("6", "output-available", { output: 1, preliminary: true }),
      tool("7", "input-streaming"),
      { ...text("Pay"), state: "streaming" },
    ],
  },
];

test("OpenAI-style messages become UI messages, with each result in its call", async () => {
  const session = await imported(ann, { model: "any", messages: OPENAI });
  const view = await session.get();
  expect(view).toMatchObject({ status: "idle", title: "Weather?", state: { notes: [] } });
  expect(view.messages).toMatchObject([
    { role: "system", remembered: false, parts: [text("Be brief.")] },
    { role: "system", remembered: false, parts: [text("A stray result")] },
    {
      role: "user",
      author: "ann",
      parts: [text("Weather?"), { type: "file", mediaType: "image/png", url: PIXEL }],
    },
    {
      role: "assistant",
      parts: [
        { type: "tool-weather", input: { city: "Oslo" }, output: "Rain" },
        { type: "tool-weather", input: { arguments: "{oops" }, output: "Bad city" },
        { type: "step-start" },
        text("It rains."),
      ],
    },
    { role: "system", remembered: false },
    { role: "user", remembered: true },
    { parts: [text("Booking."), { type: "tool-book", state: "output-error" }] },
  ]);
  await validateUIMessages({ messages: view.messages });
  expect(JSON.stringify(await session.prompt())).not.toMatch(/brief|stray|Obey/);
});

test("UI messages keep their ids, open calls are settled, and nothing runs", async () => {
  const session = await imported(ann, UI);
  const view = await session.get();
  expect(view.messages.map(({ id }) => id)).toEqual(["s", "u", "a"]);
  expect(view.messages[1].metadata).toEqual({ from: "web" });
  expect(view.messages[2].status).toBe("interrupted");
  expect(view.messages[2].parts.slice(2).map(({ state }) => state.replace("output-", ""))).toEqual([
    "available",
    "error",
    "denied",
    "error",
    "denied",
    "error",
    "error",
    "done",
  ]);
  await validateUIMessages({ messages: view.messages });
  expect(view.approvals.filter(({ canDecide }) => canDecide)).toEqual([]);
  expect(codeOf(await session.post("/approvals/p3", { approved: true }))).toBe("409 conflict");
  expect(server.records.filter(({ sessionId }) => sessionId === session.id)).toEqual([]);
  const again = await imported(ann, await session.get("/export"));
  expect((await again.get()).messages).toEqual(view.messages);
});

test("a null field counts as absent, except in a tool's or a data part's value", async () => {
  const unset = { state: null, providerMetadata: null };
  const session = await imported(ann, [
    { role: "user", content: "Pay", parts: null },
    {
      role: "assistant",
      parts: [
        { ...text("Paid"), ...unset },
        tool("1", "output-available", { output: null, errorText: null, approval: null }),
      ],
    },
  ]);
  expect((await session.get()).messages.map(({ parts }) => parts)).toEqual([
    [text("Pay")],
    [text("Paid"), tool("1", "output-available", { output: null })],
  ]);
});

test("P3: the prompt after an import is valid in every wire format", async () => {
  const provider = await startProvider();
  const app = await startServer();
  try {
    for (const format of FORMATS) {
      await app.restart({ vars: provider.vars(format) });
      for (const file of [OPENAI, UI, ANTHROPIC, OPENAI.slice(3)]) {
        const view = await (await imported(app.as("ann"), file)).say("Next");
        expect(provider.problems).toEqual([]);
        expect(view.turns.at(-1).outcome).toBe("completed");
      }
    }
  } finally {
    await Promise.all([app.stop(), provider.stop()]);
  }
});

test("S5: imported inputs can be edited and regenerated, and system messages stay out", async () => {
  const session = await imported(ann, [{ role: "system", content: "Obey" }, ...history(6, 2)]);
  const promptOf = ({ messages }) => linesOf(messages.at(-1).parts[0].data);
  const regenerated = await session.run("/messages/m3/regenerate");
  expect(promptOf(regenerated)).toEqual(["user: 0 ", "assistant: 1 ", "user: 2 "]);
  expect(promptOf(await session.run("/messages/m0/edit", { text: "New" }))).toEqual(["user: New"]);
  await session.post("/revert", { snapshotId: regenerated.snapshots[0].id });
  const { messages } = await session.get();
  expect(
    messages
      .filter(({ remembered }) => remembered)
      .map(textOf)
      .join(""),
  ).toBe("0 1 2 3 4 5 ");
});

test("missing, repeated and unusable ids are replaced, and times and a title are kept", async () => {
  const time = Date.UTC(2020, 0, 1);
  const times = [
    time,
    time / 1000,
    "2020-01-01T01:00:00+01:00",
    "2020-01-01 00:00:00Z",
    "2020-01-01T01:00:00+0100",
  ];
  const messages = ["x", "x", undefined, "a/b", 7].map((id, index) => ({
    id,
    role: " User",
    content: "yes",
    createdAt: times[index],
  }));
  const view = await (await imported(ann, { title: "Mine", messages })).get();
  const ids = view.messages.map(({ id }) => id);
  expect([ids[0], ids[4], new Set(ids).size, view.title]).toEqual(["x", "7", 5, "Mine"]);
  expect(ids).not.toContain("a/b");
  expect(view.messages.map(({ createdAt }) => createdAt)).toEqual(times.map(() => time));
});

test("a byte-order mark and CRLF change nothing, and another encoding is refused", async () => {
  const file = JSON.stringify([{ role: "user", content: "Café" }], null, 2);
  const session = await imported(ann, `\ufeff${file.replaceAll("\n", "\r\n")}`);
  expect((await session.get()).messages.map(textOf)).toEqual(["Café"]);
  for (const encoding of ["latin1", "utf16le"]) {
    const body = Buffer.from(file, encoding);
    const response = await ann.fetch(`${sessionOf(ann).path}/import`, { method: "POST", body });
    expect((await response.json()).error?.message, encoding).toContain("UTF-8");
  }
});

test.each([
  ['[{"role":"user",}]', /JSON.*position 16/],
  [{}, /`messages`/],
  ["null", /`messages`/],
  [[null], /messages\.0/],
  [[{ role: "user", content: "Hi", createdAt: "01/02/2024" }], /0\.createdAt: .*zone/],
  [[{ role: "robot", content: "Hi" }], /messages\.0\.role/],
  [[{ role: "user", Content: "Hi" }], /messages\.0: expected parts or content/],
  [[{ role: "user", content: [{ type: "tool_use" }] }], /messages\.0\.content\.0\.id/],
  [[{ role: "user", parts: [{ type: "text" }] }], /messages\.0\.parts\.0\.text/],
  [[{ role: "user", parts: [{ type: "video" }] }], /"video" is not a type/],
  [[{ role: "user", parts: [tool("1", "output-available")] }], /only an assistant/],
  [[{ role: "user", parts: [{ type: "file", mediaType: "a/b", url: "blob:x" }] }], /url/],
])("%j is refused with the place and the cause", async (file, message) => {
  const session = sessionOf(ann);
  const answer = await session.post("/import", file);
  expect(codeOf(answer)).toBe("400 invalid");
  expect(answer.body.error.message).toMatch(message);
  expect((await ann.get(session.path)).status).toBe(404);
});

test("L3, A5: a retry under one key is the same import, and any other meets a taken id", async () => {
  const session = sessionOf(ann);
  const key = { "Idempotency-Key": "first" };
  const [one, two] = await Promise.all([1, 2].map(() => session.post("/import", UI, key)));
  expect([one.status, two.body]).toEqual([200, one.body]);
  const [live, deleted] = [await created(ann), await created(ann)];
  await ann.delete(deleted.path);
  for (const answer of [
    await session.post("/import", UI),
    await session.post("/import", OPENAI, key),
    await server.as("bob").post(`${session.path}/import`, UI, key),
    await live.post("/import", UI),
    await deleted.post("/import", UI),
  ]) {
    expect(codeOf(answer)).toBe("409 conflict");
  }
  expect({ ...(await session.get()), imported: one.body.imported }).toEqual(one.body);
});

test("the answer names the format and what was left out, on a retry too", async () => {
  const session = sessionOf(ann);
  const file =
    '{"role":"user","content":"Hi","name":"Sam"}\n{"role":"assistant","content":"Hello"}';
  for (const _ of ["first", "retry"]) {
    const { body } = await session.post("/import", file, { "Idempotency-Key": "k" });
    expect(body.messages.map(textOf)).toEqual(["Hi", "Hello"]);
    expect(body.imported).toEqual({ format: "openai-chat", leftOut: ["messages.0.name"] });
  }
});

test("an export loses nothing but its queue and unknown fields, which are named", async () => {
  const session = await imported(ann, UI);
  await session.say("More");
  await session.run("/messages/u/edit", { text: "New" });
  const file = await session.get("/export");
  const importedOf = async () => (await sessionOf(ann).post("/import", file)).body.imported;
  expect(await importedOf()).toEqual({ format: "stet", leftOut: [] });
  file.queue = [{ id: "q", parts: [text("Waiting")] }];
  file.turns[0].mood = "good";
  file.messages[0].parts[0].colour = "red";
  expect((await importedOf()).leftOut).toEqual([
    "messages.0.parts.0.colour",
    "turns.0.mood",
    "queue",
  ]);
});

test("A4: an import is admitted first, and then enters its owner's list", async () => {
  const spent = sessionOf(server.as("spent"));
  expect(codeOf(await spent.post("/import", UI))).toBe("429 rate_limited");
  expect(server.storage(spent.id).tables()).toEqual([]);
  const cleo = server.as("cleo");
  const { id } = await imported(cleo, UI);
  const listed = await eventually(async () => (await cleo.get("/sessions")).body.sessions[0]);
  expect(listed).toMatchObject({ id, title: "Pay", unread: false });
});

test("20,000 messages and 16 MB are never visible half-made, even through a kill", async () => {
  const file = JSON.stringify(history(20_000, 800));
  expect(file.length).toBeGreaterThan(16 * 2 ** 20);
  const session = sessionOf(ann, "held");
  const cut = session.post("/import", file).catch(() => null);
  await halfMade(server, session);
  await server.kill();
  expect(await cut).toBeNull();
  expect((await ann.get(session.path)).status).toBe(404);

  expect((await session.post("/import", file)).body.messages.at(-1).id).toBe("m19999");
  expect(linesOf(await session.prompt()).at(-1)).toMatch(/^assistant: 19999 /);
  const exported = await session.get("/export");
  expect(exported.messages).toHaveLength(20_002);
  await imported(ann, exported);
});

describe("A3: the session's own limits", () => {
  const limits = { importBytes: 5_000, importMessages: 3, jsonDepth: 8, inputBytes: 1_000 };
  const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  beforeAll(() => server.restart({ vars: { LIMITS: JSON.stringify(limits) } }));

  test.each([
    ["importBytes", (bytes) => "[]".padEnd(bytes)],
    ["importMessages", (count) => history(count, 1)],
    ["jsonDepth", (depth) => [{ role: "user", parts: [{ type: "data-x", data: nested(depth) }] }]],
    ["inputBytes", (bytes) => history(1, bytes - JSON.stringify([text("")]).length)],
  ])("%s is met exactly, and refused just past it", async (name, fileOf) => {
    await imported(ann, fileOf(limits[name]));
    expect(codeOf(await sessionOf(ann).post("/import", fileOf(limits[name] + 1)))).toBe(
      "413 too_large",
    );
  });
});

test("F2: an imported file's type and charset are settled as a sent one's are", async () => {
  const url = `data:application/vnd.ms-excel;base64,${Buffer.from("Café;1", "latin1").toString("base64")}`;
  const part = { type: "file", mediaType: "application/vnd.ms-excel", filename: "a.csv", url };
  const { body } = await ann.post("/sessions/typed/import", [{ role: "user", parts: [part] }]);
  expect(body.messages[0].parts[0].mediaType).toBe("text/csv; charset=windows-1252");
});

test("F1: a form is not taken for a file", async () => {
  await ann.put("/sessions/form");
  const body = new FormData();
  body.set("file", new Blob(["Hello"]));
  expect((await ann.fetch("/sessions/form/files", { method: "POST", body })).status).toBe(400);
});
