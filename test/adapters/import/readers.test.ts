import { describe, expect, test } from "vitest";
import { resultOf } from "../../../src/core/context/results.ts";
import { jsonLines, read, text } from "./read.ts";

const PNG = "iVBORw0KGgo=";
const PIXEL = { type: "file", mediaType: "image/png", url: `data:image/png;base64,${PNG}` };
const STEP = { type: "step-start" };
const NO_FILE = "a file with neither its data nor an http(s) link";
const user = (content) => ({ role: "user", content });
const assistant = (content, more = {}) => ({ role: "assistant", content, ...more });
const thought = (said, anthropic?) => ({
  type: "reasoning",
  text: said,
  ...(anthropic && { providerMetadata: { anthropic } }),
});
const done = (toolCallId, input, output) => ({
  type: "tool-pay",
  toolCallId,
  state: "output-available",
  input,
  output,
});

describe("the AI SDK's version 4", () => {
  const invoked = (toolCallId, step) => ({
    state: "result",
    step,
    toolCallId,
    toolName: "pay",
    args: { n: 1 },
    result: "ok",
  });

  test("attachments, reasoning and invocations are kept from a message with no parts", () => {
    const experimental_attachments = [
      { url: PIXEL.url, name: "a.png" },
      { url: "blob:http://x/1" },
    ];
    const toolInvocations = [invoked("a", 0), invoked("b", 1)];
    expect(
      read([
        { ...user("Look"), experimental_attachments },
        assistant("Paid", { reasoning: "Hm", toolInvocations, annotations: [1] }),
        { role: "data", content: "", data: 1 },
      ]),
    ).toEqual({
      format: "ai-sdk-ui",
      messages: expect.anything(),
      parts: [
        [text("Look"), { ...PIXEL, filename: "a.png" }],
        [
          thought("Hm"),
          done("a", { n: 1 }, "ok"),
          STEP,
          done("b", { n: 1 }, "ok"),
          STEP,
          text("Paid"),
        ],
      ],
      leftOut: [
        `messages.0.experimental_attachments.1: ${NO_FILE}`,
        "messages.1.annotations",
        "messages.2: a message with the role data",
      ],
    });
  });

  test("its reasoning, source and file parts become today's", () => {
    const details = [
      { type: "text", text: "Hm", signature: "s" },
      { type: "redacted", data: "r" },
    ];
    const parts = [
      { type: "reasoning", reasoning: "Hm", details },
      { type: "source", source: { sourceType: "url", id: "1", url: "https://a.test" } },
      { type: "file", mimeType: "image/png", data: PNG },
      text("Hi"),
    ];
    const imported = read([assistant("Other words", { reasoning: "Hm", parts })]);
    expect(imported.parts[0]).toEqual([
      thought("Hm", { signature: "s" }),
      thought("", { redactedData: "r" }),
      { type: "source-url", sourceId: "1", url: "https://a.test" },
      PIXEL,
      text("Hi"),
    ]);
    expect(imported.leftOut).toEqual(["messages.0.content: it differs from parts"]);
  });

  test("its CoreMessages keep their arguments, results and errors", () => {
    const call = (toolCallId) => ({
      type: "tool-call",
      toolCallId,
      toolName: "pay",
      args: { n: 1 },
    });
    const results = [
      { type: "tool-result", toolCallId: "a", toolName: "pay", result: null },
      { type: "tool-result", toolCallId: "b", toolName: "pay", result: "No", isError: true },
    ];
    expect(
      read([assistant([call("a"), call("b")]), { role: "tool", content: results }]),
    ).toMatchObject({
      format: "ai-sdk-model",
      parts: [[done("a", { n: 1 }, null), { state: "output-error", errorText: "No" }]],
      leftOut: [],
    });
  });
});

describe("ModelMessages", () => {
  const bytes = Buffer.from(PNG, "base64");
  test.each([
    ["base64", PNG],
    ["wrapped base64", `${PNG.slice(0, 10)}\n${PNG.slice(10)}\n`],
    ["a data URL", PIXEL.url],
    ["a Buffer", bytes],
    ["a Uint8Array", new Uint8Array(bytes)],
    ["tagged bytes", { type: "data", data: bytes }],
  ])("an image given as %s, with no full type, is the same file", (_, image) => {
    const content = [
      { type: "image", image },
      { type: "file", mediaType: "image", data: image },
    ];
    expect(read([user(content)])).toMatchObject({ parts: [[PIXEL, PIXEL]], leftOut: [] });
  });

  test("a denied call stays denied, and an approved one has its result", () => {
    const asked = (id) => [
      { type: "tool-call", toolCallId: id, toolName: "pay", input: {} },
      { type: "tool-approval-request", approvalId: `p${id}`, toolCallId: id },
    ];
    const content = [
      { type: "tool-approval-response", approvalId: "pa", approved: false, reason: "Dear" },
      { type: "tool-result", toolCallId: "a", output: { type: "error-text", value: "Dear" } },
      { type: "tool-approval-response", approvalId: "pb", approved: true },
      { type: "tool-result", toolCallId: "b", output: { type: "json", value: [text("data")] } },
    ];
    const file = [assistant(["a", "b", "c"].flatMap(asked)), { role: "tool", content }];
    expect(read(file).parts[0]).toMatchObject([
      { state: "output-denied", approval: { id: "pa", approved: false, reason: "Dear" } },
      { ...done("b", {}, [text("data")]), approval: { id: "pb", approved: true } },
      { state: "output-denied" },
    ]);
  });
});

test("OpenAI: reasoning, citations, speech and custom calls are kept, and the rest is named", () => {
  const url_citation = { url: "https://a.test", title: "A", start_index: 0 };
  const imported = read({
    model: "any",
    messages: [
      { ...user([{ type: "file", file: { file_id: "f" } }, { type: "hologram" }]), name: "Sam" },
      assistant("Hi", {
        reasoning: "Hm",
        refusal: null,
        annotations: [{ type: "url_citation", url_citation }],
        audio: { transcript: "Spoken", data: "AAAA" },
        tool_calls: [{ id: "a", type: "custom", custom: { name: "pay", input: "5 EUR" } }],
      }),
      { role: "tool", tool_call_id: "a", content: [{ type: "file", name: "a.txt" }] },
      { ...user("Bye"), name: "Sam" },
    ],
  });
  expect(imported.parts[1]).toEqual([
    thought("Hm"),
    text("Hi"),
    text("Spoken"),
    { type: "source-url", sourceId: "https://a.test", url: "https://a.test", title: "A" },
    done("a", "5 EUR", [{ type: "file", name: "a.txt" }]),
  ]);
  expect(imported.leftOut).toEqual([
    "model",
    "messages.0.name (and 1 more like it)",
    "messages.0.content.0.file.file_id",
    `messages.0.content.0: ${NO_FILE}`,
    'messages.0.content.1: a block of type "hologram"',
    "messages.1.annotations.0.url_citation.start_index",
    "messages.1.audio.data",
  ]);
});

describe("Anthropic", () => {
  const use = (id) => ({ type: "tool_use", id, name: "pay", input: {} });
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };

  test.each([["Be brief."], [[text("Be brief.")]]])("the system prompt %j is shown", (system) => {
    expect(read({ system, messages: [user("Hi")] })).toMatchObject({
      format: "anthropic",
      messages: [
        { role: "system", remembered: false, parts: [text("Be brief.")] },
        { role: "user" },
      ],
      leftOut: [],
    });
  });

  test("thinking keeps its signature, and results leave the message that they share with words", () => {
    const document = { type: "document", title: "n", source: { type: "text", data: "é" } };
    const { parts, leftOut } = read([
      assistant([{ type: "thinking", thinking: "Hm", signature: "s" }, use("a"), use("b")]),
      user([
        { type: "tool_result", tool_use_id: "a", content: [text("Seen"), image] },
        { type: "tool_result", tool_use_id: "b", content: [text("No")], is_error: true },
        { ...text("Next"), cache_control: { type: "ephemeral" } },
        document,
      ]),
    ]);
    expect(parts).toMatchObject([
      [thought("Hm", { signature: "s" }), {}, { state: "output-error", errorText: "No" }],
      [text("Next"), { filename: "n", url: "data:text/plain;base64,w6k=" }],
    ]);
    expect(resultOf(parts[0][1])).toEqual({
      type: "content",
      value: [
        text("Seen"),
        { type: "file", mediaType: "image/png", data: { type: "data", data: PNG } },
      ],
    });
    expect(leftOut).toEqual(["messages.1.content.2.cache_control"]);
  });

  test("a server's call has its result, and is marked as the provider's", () => {
    const found = [{ type: "web_search_result", url: "https://a.test" }];
    const content = [
      { ...use("a"), type: "server_tool_use" },
      { type: "web_search_tool_result", tool_use_id: "a", content: found },
    ];
    expect(read([assistant(content)]).parts).toEqual([
      [{ ...done("a", {}, found), providerExecuted: true }],
    ]);
  });
});

describe("LangChain for Python", () => {
  const sent = { id: "a", type: "function", function: { name: "pay", arguments: '{"n":1}' } };
  const MESSAGES = [
    ["HumanMessage", { type: "human", content: ["Hi", { type: "image", base64: PNG }] }],
    [
      "AIMessage",
      {
        type: "ai",
        content: [{ type: "tool_use", id: "a", name: "pay", input: {} }],
        additional_kwargs: { tool_calls: [sent], reasoning_content: "Hm" },
        tool_calls: [{ name: "pay", args: { n: 1 }, id: "a", type: "tool_call" }],
        invalid_tool_calls: [{ name: "pay", args: "{oops", id: "b", error: null }],
        usage_metadata: null,
      },
    ],
    ["ToolMessage", { type: "tool", content: "ok", tool_call_id: "a", artifact: [1] }],
    ["ToolMessage", { type: "tool", content: "Bad", tool_call_id: "b", status: "error" }],
    ["AIMessageChunk", { type: "AIMessageChunk", content: "Paid" }],
    ["ChatMessage", { type: "chat", role: "user", content: "Thanks" }],
  ];
  const id = ["langchain", "schema", "messages"];

  test.each([
    [
      "dumpd",
      ".kwargs",
      ([name, kwargs]) => ({ lc: 1, type: "constructor", id: [...id, name], kwargs }),
    ],
    ["messages_to_dict", ".data", ([, data]) => ({ type: data.type, data })],
    ["model_dump", "", ([, data]) => data],
  ])("%s is read, and a call that is written three times is one", (_, place, write) => {
    const failed = { input: { arguments: "{oops" }, state: "output-error", errorText: "Bad" };
    expect(read(MESSAGES.map(write))).toMatchObject({
      format: "langchain",
      parts: [
        [text("Hi"), PIXEL],
        [thought("Hm"), done("a", { n: 1 }, "ok"), failed, STEP, text("Paid")],
        [text("Thanks")],
      ],
      leftOut: [`messages.2${place}.artifact`],
    });
  });
});

test("a replaced id, an unusable title, an empty reply and a part's unknown field are named", () => {
  const part = { ...PIXEL, providerReference: { openai: "f" } };
  const messages = [{ id: "a/b", role: "user", parts: [part] }, assistant("")];
  expect(read({ title: "t".repeat(201), messages }).leftOut).toEqual([
    "messages.0.parts.0.providerReference",
    "messages.0.id",
    "messages.1: a reply with nothing to show",
    "title",
  ]);
});

test("the list of what was left out is bounded, and counts the rest", () => {
  const fields = Object.fromEntries(Array.from({ length: 1_005 }, (_, n) => [`f${n}`, 1]));
  expect(read([{ ...user("Hi"), ...fields }]).leftOut.slice(999)).toEqual([
    "messages.0.f999",
    "5 more, of other kinds",
  ]);
});

test("a result that comes after later messages still settles its call", () => {
  const tool_calls = [{ id: "a", function: { name: "pay" } }];
  const late = { role: "tool", tool_call_id: "a", content: "ok" };
  const { parts } = read([assistant(null, { tool_calls }), user("Well?"), assistant("Wait"), late]);
  expect(parts).toEqual([[done("a", {}, "ok")], [text("Well?")], [text("Wait")]]);
});

test("a run of large results is cut into replies that each fit", () => {
  const step = [
    assistant([{ type: "tool_use", id: "a", name: "pay", input: {} }]),
    user([{ type: "tool_result", tool_use_id: "a", content: "x".repeat(3e6) }]),
  ];
  const { parts } = read(Array(6).fill(step).flat());
  expect(parts.flat().filter(({ output }) => output?.length === 3e6)).toHaveLength(6);
});

describe("the file", () => {
  const chat = [user("Hi"), assistant("Hello")];

  test.each([
    [
      "JSON Lines with CRLF and blank lines",
      `\r\n${jsonLines(chat).replaceAll("\n", " \r\n\r\n")}`,
    ],
    ["one line of a fine-tuning file", jsonLines([{ messages: chat }])],
    ["labels in capitals", [{ role: "USER", content: [{ type: "Text ", text: "Hi" }] }, chat[1]]],
    ["a list of one conversation", [{ messages: chat }]],
  ])("%s reads as the array does", (_, file) => {
    expect(read(file)).toEqual(read(chat));
  });

  test("JSON Lines may have one line", () => {
    expect(read(jsonLines([user("Hi")])).parts).toEqual([[text("Hi")]]);
  });

  test.each([
    [`${jsonLines(chat)}\n{"role":"us`, /Line 4: /],
    [jsonLines([{ messages: chat }, { messages: chat }]), /several conversations/],
    [[user([{ type: "txt", text: "Hi" }])], /content\.0\.type: "txt" is no known type/],
    ["", /one JSON value, or JSON Lines/],
  ])("%j is refused with its cause", (file, message) => {
    expect(() => read(file)).toThrow(message);
  });

  test.each([
    ["Gemini's export", [{ header: "Gemini Apps", title: "Prompted hi" }]],
    ["Gemini", { contents: [{ role: "user", parts: [{ text: "Hi" }] }] }],
    ["Gemini's list", [{ role: "user", parts: [{ text: "Hi" }] }]],
    ["Bedrock", [user([{ text: "Hi" }])]],
    ["OpenAI's Responses", [{ type: "function_call", call_id: "a", name: "pay" }]],
  ])("%s is refused with the accepted formats", (_, file) => {
    expect(() => read(file)).toThrow(/accepted formats.*UIMessages.*OpenAI.*Anthropic.*LangChain/);
  });

  test("arguments nested past the limit inside their string are refused", () => {
    const deep = { name: "pay", arguments: "[".repeat(50_000) + "]".repeat(50_000) };
    expect(() => read([assistant(null, { function_call: deep })])).toThrow(/nested/);
  });
});

const timeOf = (createdAt) =>
  read([{ role: "user", parts: [text("Hi")], createdAt }]).messages[0].createdAt;

test.each([
  1710411630,
  "1710411630",
  1710411630000,
  1710411630000000,
  "2024-03-14 10:20:30+00",
  "2024-03-14t11:20:30.000000+0100",
  " 2024-03-14 10:20:30 UTC",
])("the time %j is read", (given) => {
  expect(timeOf(given)).toBe(Date.parse("2024-03-14T10:20:30Z"));
});

test.each([20240314, "20240314", "2024-02-30T10:00:00Z", "2024-03-14 10:20", "03/04/2024"])(
  "the time %j is refused with the cause",
  (given) => {
    expect(() => timeOf(given)).toThrow(/messages.0.createdAt.*with its zone/);
  },
);

test("an empty time is no time", () => {
  expect(timeOf("")).toBe(timeOf(undefined));
});

test("a stored file that the import lacks is named", () => {
  const url = `stet-file:${"a".repeat(64)}-300000`;
  const { leftOut } = read([{ role: "user", parts: [{ type: "file", mediaType: "a/b", url }] }]);
  expect(leftOut).toEqual([expect.stringContaining("does not hold")]);
});
