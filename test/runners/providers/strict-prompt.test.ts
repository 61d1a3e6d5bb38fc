import { describe, expect, test } from "vitest";
import type { Json } from "../../support/caller.ts";
import { startProvider } from "../../support/provider.ts";
import { FORMATS, type Format, promptProblems, sign } from "../../support/strict-prompt.ts";

const user = (content: Json) => ({ role: "user", content });
const assistant = (content: Json) => ({ role: "assistant", content });

/** How each format spells a call, its result, and reasoning with or without words after it. */
const SPELLINGS = {
  anthropic: {
    call: (id: string) => assistant([{ type: "tool_use", id, name: "pay", input: {} }]),
    result: (id: string) => user([{ type: "tool_result", tool_use_id: id, content: "ok" }]),
    thought: (signature?: string, words?: string) => [
      assistant([
        { type: "thinking", thinking: "Hm.", signature },
        ...(words ? [{ type: "text", text: words }] : []),
      ]),
    ],
  },
  chat: {
    call: (id: string) => ({
      ...assistant(null),
      tool_calls: [{ id, type: "function", function: { name: "pay", arguments: "{}" } }],
    }),
    result: (id: string) => ({ role: "tool", tool_call_id: id, content: "ok" }),
    thought: (_signature?: string, words = "") => [
      { ...assistant(words), reasoning_content: "Hm." },
    ],
  },
  responses: {
    call: (id: string) => ({ type: "function_call", call_id: id, name: "pay", arguments: "{}" }),
    result: (id: string) => ({ type: "function_call_output", call_id: id, output: "ok" }),
    thought: (encrypted_content?: string, words?: string) => [
      { type: "reasoning", encrypted_content, summary: [{ type: "summary_text", text: "Hm." }] },
      ...(words ? [assistant(words)] : []),
    ],
  },
};

function clauses(format: Format, ...messages: Json[]): string[] {
  const body = { [format === "responses" ? "input" : "messages"]: [user("Hi"), ...messages] };
  return promptProblems(format, body).map((problem) => problem.split(":")[0] ?? "");
}

describe.for(FORMATS)("P3: the strict check of %s", (format) => {
  const { call, result, thought } = SPELLINGS[format];
  const next = user("Go on");
  const signs = format !== "chat";

  test("accepts a valid prompt", () => {
    expect(clauses(format, ...thought(sign("Hm."), "So"), call("a"), result("a"), next)).toEqual(
      [],
    );
  });

  const cases: [string, Json[]][] = [
    ["call without result", [call("a"), next]],
    ["result without call", [result("a")]],
    ["result without call", [call("a"), result("a"), result("a")]],
    ["repeated call", [call("a"), result("a"), call("a"), result("a")]],
    ["bad call", [call(":".repeat(65)), result(":".repeat(65))]],
    ["blank text", [assistant(" \n"), next]],
    ["empty message", [assistant([]), next]],
    ["lone surrogate", [assistant("a\ud83d"), next]],
    ["trailing assistant", [assistant("So")]],
    [signs ? "trailing reasoning" : "empty message", [...thought(sign("Hm.")), next]],
  ];
  if (signs) {
    cases.push(["unsigned reasoning", [...thought(undefined, "So"), next]]);
    cases.push(["changed reasoning", [...thought(sign("Other."), "So"), next]]);
  }
  if (format === "responses") {
    cases.push(["dangling reference", [{ type: "item_reference", id: "msg_1" }, next]]);
  }
  test.for(cases)("rejects: %s", ([clause, messages]) => {
    expect(clauses(format, ...messages)).toEqual([clause]);
  });
});

test("the loopback provider answers 400 to a prompt that fails the check", async () => {
  const provider = await startProvider();
  const body = JSON.stringify({ messages: [user(" ")] });
  const response = await fetch(`${provider.url}/messages`, { method: "POST", body });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("blank")]);
  expect(provider.problems).toHaveLength(1);
  await provider.stop();
});
