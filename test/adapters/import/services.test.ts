import { describe, expect, test } from "vitest";
import { jsonLines, read, text } from "./read.ts";
import { chatGpt, claude, gptNode, openWebUi, T0 } from "./services.ts";

const SERVICES = [
  ["chatgpt", chatGpt],
  ["claude", claude],
  ["open-webui", openWebUi],
] as const;

const call = (toolName, input, output) => ({ toolName, input, output, providerExecuted: true });

/** A ChatGPT conversation with no branches. */
function gptChain(...messages) {
  const nodes = messages.map(([role, content, more], index) => [
    `n${index}`,
    gptNode(`n${index - 1}`, role, content, more),
  ]);
  return { mapping: Object.fromEntries(nodes) };
}

describe.each(SERVICES)("a conversation from %s", (format, make) => {
  test("keeps its times and branches, alone or as a list of one", () => {
    for (const file of [make(), [make()]]) {
      const { messages, ...imported } = read(file);
      expect(imported).toMatchObject({ format, leftOut: [] });
      expect(messages.map(({ id, remembered }) => (remembered ? id : `(${id})`)).join(" ")).toBe(
        "u1 (a1) a2 u2 a3 (u3) (a4)",
      );
      expect(messages.map(({ createdAt }) => createdAt - T0 * 1000)).toEqual([
        250, 1250, 2250, 3250, 4250, 5250, 6250,
      ]);
      expect(new Set(messages.map(({ turnId }) => turnId)).size).toBe(4);
    }
  });

  test("in a file of several is refused with the way to send them", () => {
    // The refusal comes at the second conversation, so the rest need not arrive.
    const unfinished = JSON.stringify([make(), make(), make()]).slice(0, -20);
    for (const file of [unfinished, jsonLines([make(), make()])]) {
      expect(() => read(file)).toThrow(/several conversations.*importConversations/);
    }
  });
});

describe("ChatGPT", () => {
  test("a reply's thoughts, calls, results and cited text become one message", () => {
    const cite = "\ue200cite\ue202turn0search0\ue201";
    const references = [{ matched_text: cite, alt: "([Tides](https://example.com))" }];
    const { parts, leftOut } = read(
      gptChain(
        ["user", { content_type: "user_editable_context", user_instructions: "Be brief" }],
        ["user", "When is high tide?"],
        ["assistant", { content_type: "thoughts", thoughts: [{ content: "Work it out." }] }],
        ["assistant", { content_type: "reasoning_recap", content: "Thought for 2s" }],
        ["assistant", { content_type: "code", text: "tide()" }, { recipient: "python" }],
        ["tool", { content_type: "execution_output", text: "6" }],
        [
          "assistant",
          `At six. ${cite}\ue200memcite\ue201`,
          { metadata: { content_references: references } },
        ],
      ),
    );
    expect(parts).toMatchObject([
      [text("When is high tide?")],
      [
        { type: "reasoning", text: "Work it out." },
        call("python", { arguments: "tide()" }, "6"),
        text("At six. ([Tides](https://example.com))"),
      ],
    ]);
    expect(leftOut).toEqual([expect.stringContaining('"user_editable_context"')]);
  });

  test("an input that was only a picture keeps its place, and the picture is named as left out", () => {
    const picture = {
      content_type: "multimodal_text",
      parts: [{ content_type: "image_asset_pointer" }],
    };
    const { parts, leftOut } = read(
      gptChain(
        ["user", picture, { metadata: { attachments: [{ name: "cat.png" }] } }],
        ["assistant", "A cat"],
      ),
    );
    expect(parts).toEqual([[text("[cat.png]")], [text("A cat")]]);
    expect(leftOut.join()).toContain("image_asset_pointer");
  });

  test("a reply whose clock is behind its input's still follows it", () => {
    const file = gptChain(
      ["user", "Hi", { create_time: T0 }],
      ["assistant", "Hello", { create_time: T0 - 5 }],
    );
    expect(read(file).parts).toEqual([[text("Hi")], [text("Hello")]]);
  });

  test("parents that form a loop are refused", () => {
    const mapping = { a: gptNode("b", "user", "Hi"), b: gptNode("a", "assistant", "Hello") };
    expect(() => read({ mapping })).toThrow(/mapping\.0\.message: its chain of parents is a loop/);
  });
});

test("Claude: an export with no parents is a list, with its attachments, thinking and calls", () => {
  const { messages, parts, leftOut } = read({
    name: "",
    chat_messages: [
      {
        sender: "human",
        text: "Sum this",
        attachments: [{ file_name: "a.csv", extracted_content: "1,2" }],
        files: [{ file_name: "a.csv" }, { file_name: "b.png" }],
      },
      {
        sender: "assistant",
        text: "This block is not supported on your current device yet.",
        content: [
          { type: "thinking", thinking: "Add." },
          { type: "tool_use", name: "repl", input: { code: "1+2" } },
          { type: "tool_result", name: "repl", content: [text("3")] },
          text("Three"),
        ],
      },
    ],
  });
  expect(messages.every(({ remembered }) => remembered)).toBe(true);
  expect(parts).toMatchObject([
    [text("Sum this"), { filename: "a.csv", url: `data:text/plain;base64,${btoa("1,2")}` }],
    [{ type: "reasoning", text: "Add." }, call("repl", { code: "1+2" }, "3"), text("Three")],
  ]);
  expect(leftOut).toEqual([expect.stringMatching(/^chat_messages\.0: a file/)]);
});

test.each([
  {
    content:
      '<details type="reasoning" done="true">\n<summary>Thought</summary>\n&gt; 1 &lt; 2\n</details>\n' +
      '<details type="tool_calls" id="c" name="add" arguments="{&quot;a&quot;: 1}" result="2">\n' +
      "<summary>Tool Executed</summary>\n</details>\nTwo",
  },
  {
    content: "",
    output: [
      { type: "reasoning", content: [{ type: "output_text", text: "1 < 2" }] },
      { type: "function_call", call_id: "c", name: "add", arguments: '{"a": 1}' },
      { type: "function_call_output", call_id: "c", output: [{ type: "input_text", text: "2" }] },
      { type: "message", content: [{ type: "output_text", text: "Two" }] },
    ],
  },
])(
  "Open WebUI: reasoning and calls become parts, and an unfinished reply is marked: %#",
  (reply) => {
    const messages = {
      u: { role: "user", content: "Add" },
      a: { parentId: "u", role: "assistant", done: false, ...reply },
    };
    expect(read({ history: { messages } }).messages[1]).toMatchObject({
      status: "interrupted",
      parts: [{ type: "reasoning", text: "1 < 2" }, call("add", { a: 1 }, "2"), text("Two")],
    });
  },
);

describe("ChatGPT's markers", () => {
  const marker = (...fields) => `\ue200${fields.join("\ue202")}\ue201`;
  const replyOf = (words, metadata = {}) =>
    read(gptChain(["user", "Hi"], ["assistant", words, { metadata }]));

  test.each([
    [`Ask ${marker("entity", '["people","Ada Byron","writer"]')}.`, "Ask Ada Byron."],
    [marker("product_entity", '["turn0product1","Kettle"]'), "Kettle"],
    [
      marker("url", "Tides [1]", "https://example.com/a"),
      "[Tides \\[1\\]](<https://example.com/a>)",
    ],
    [marker("url", "Tides", "turn0search1"), "Tides"],
    [marker("url", "Tides", "javascript:alert(1)"), "Tides"],
    [marker("genui", '{"math_block_widget":{"content":"a^2"}}'), "\\[a^2\\]"],
    ["\ue203Six.\ue204", "Six."],
  ])("words inside one are kept: %j", (words, expected) => {
    expect(replyOf(words)).toMatchObject({ parts: [[text("Hi")], [text(expected)]], leftOut: [] });
  });

  test("a citation that has an address and no Markdown becomes a link", () => {
    const content_references = [
      { matched_text: "【3†L1-L4】", alt: null, url: "https://example.com/t" },
    ];
    expect(replyOf("Six【3†L1-L4】.", { content_references }).parts[1]).toEqual([
      text("Six ([example.com](<https://example.com/t>))."),
    ]);
  });

  test("an older export's citations become sources, each once", () => {
    const citation = { metadata: { url: "https://example.com/t", title: "Tides" } };
    const { parts, leftOut } = replyOf("Six【3†source】【4†source】.", {
      citations: [citation, citation, { invalid_reason: "gone" }],
    });
    expect(parts[1]).toMatchObject([text("Six."), { type: "source-url", ...citation.metadata }]);
    expect(leftOut).toEqual([]);
  });

  test("one that holds no words, and an app's widget, are named as left out", () => {
    const { parts, leftOut } = replyOf(`See${marker("image_group", '{"query":["sea"]}')}`, {
      chatgpt_sdk: { widget_state: '{"status":"completed"}' },
    });
    expect(parts[1]).toEqual([text("See")]);
    expect(leftOut.join()).toMatch(/widget_state.*a citation or widget/);
  });
});

test("a picture that no attachment names still keeps two replies apart", () => {
  const picture = { parts: [{ content_type: "image_asset_pointer" }] };
  const fromGpt = gptChain(["assistant", "Send it"], ["user", picture], ["assistant", "A cat"]);
  const chat_messages = [
    { sender: "assistant", text: "Send it" },
    { sender: "human", content: [{ type: "image" }] },
    { sender: "assistant", text: "A cat", content: [text("")] },
  ];
  expect(read(fromGpt).parts).toEqual([[text("Send it")], [text("[file]")], [text("A cat")]]);
  expect(read({ chat_messages }).parts).toEqual([
    [text("Send it")],
    [text("[image]")],
    [text("A cat")],
  ]);
});

test("Claude: a list that is out of order is read in order of time, with inputs before replies", () => {
  const said = (sender, text, minute) => ({
    sender,
    text,
    created_at: `2025-01-01T10:0${minute}:00Z`,
  });
  const [a, b] = [said("human", "a", 1), said("assistant", "b", 1)];
  const [c, d] = [said("human", "c", 2), said("assistant", "d", 2)];
  const textsOf = (chat_messages) =>
    read({ chat_messages })
      .parts.map(([{ text }]) => text)
      .join("");
  expect(textsOf([c, a, b, d])).toBe("abcd");
  expect(textsOf([d, b, c, a])).toBe("abcd");
  expect(textsOf([a, b, c, d].map((each) => ({ ...each, created_at: a.created_at })))).toBe("abcd");
});

describe("Open WebUI", () => {
  const chatOf = (reply, more = {}) => ({
    history: {
      currentId: "a",
      messages: { u: { role: "user", content: "Add", childrenIds: ["a"] }, a: reply, ...more },
    },
  });
  const replyOf = (fields) => read(chatOf({ parentId: "u", role: "assistant", ...fields }));
  const attribute = (value) => JSON.stringify(value).replaceAll('"', "&quot;");

  test("arguments and results that were encoded twice are decoded", () => {
    const content = `<details type="tool_calls" id="c" name="add" arguments="${attribute('{"a": 1}')}" result="${attribute("é\n2")}"></details>`;
    expect(replyOf({ content }).parts[1]).toMatchObject([call("add", { a: 1 }, "é\n2")]);
  });

  test.each([
    [
      {
        content: `<details type="code_interpreter" done="true" output="${attribute("2")}">\n<summary>Analyzed</summary>\n\`\`\`python\nprint(2)\n\`\`\`\n</details>`,
      },
      "2",
    ],
    [
      {
        output: [
          { type: "open_webui:code_interpreter", code: "print(2)", output: { stdout: "2" } },
        ],
      },
      { stdout: "2" },
    ],
  ])("a run of the code interpreter is a call: %#", (reply, output) => {
    expect(replyOf(reply).parts[1]).toMatchObject([
      call("code_interpreter", { code: "print(2)" }, output),
    ]);
  });

  test("a reply that was saved with no role or parent follows the input that names it", () => {
    const { messages } = read(chatOf({ content: "Two" }, { stray: { followUps: ["More?"] } }));
    expect(messages).toMatchObject([
      { id: "u", remembered: true },
      { id: "a", role: "assistant", remembered: true, turnId: messages[0].turnId },
    ]);
  });

  test("a merged answer and an error are named as left out", () => {
    const { leftOut } = replyOf({
      content: "Two",
      merged: { content: "2" },
      error: { content: "No" },
    });
    expect(leftOut).toEqual(["history.messages.1.merged", "history.messages.1.error"]);
  });
});
