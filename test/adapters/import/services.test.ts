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
