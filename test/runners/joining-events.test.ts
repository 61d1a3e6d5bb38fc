import { expect, test } from "vitest";
import { EventJoiner, HELD_CHARS } from "../../src/runners/joining-events.ts";

const sse = (event) => `data: ${JSON.stringify(event)}\n\n`;
const chat = (delta, choice = {}, top = {}) =>
  sse({ id: "r", choices: [{ index: 0, delta, ...choice }], ...top });
const say = (content) => chat({ content });
const named = (event) => `event: ${event.type}\n${sse(event)}`;
const anthropic = (delta, index = 0) => named({ type: "content_block_delta", index, delta });
const responses = (kind, delta, more = {}) =>
  named({ type: `response.${kind}.delta`, item_id: "i", delta, ...more });

/** A joiner that has passed on its first token. */
function speaking() {
  const joiner = new EventJoiner();
  expect(joiner.push(say("first"))).toBe(say("first"));
  return joiner;
}

const JOINED = {
  "Chat text": say,
  "Chat reasoning": (text) => chat({ content: null, reasoning_content: text }),
  "Chat arguments": (text) => chat({ tool_calls: [{ index: 0, function: { arguments: text } }] }),
  "Responses text": (text) => responses("output_text", text, { logprobs: [] }),
  "Responses reasoning": (text) => responses("reasoning_summary_text", text, { summary_index: 1 }),
  "Responses arguments": (text) => responses("function_call_arguments", text),
  "Anthropic text": (text) => anthropic({ type: "text_delta", text }),
  "Anthropic thinking": (thinking) => anthropic({ type: "thinking_delta", thinking }),
  "Anthropic arguments": (partial_json) => anthropic({ type: "input_json_delta", partial_json }),
};

test.each(Object.entries(JOINED))("L5: neighbouring deltas of %s become one", (_, event) => {
  const joiner = speaking();
  expect(joiner.push(event("a") + event('"\n') + event("c"))).toBe("");
  expect(joiner.release()).toBe(event('a"\nc'));
});

test("L5: deltas that are spelt in other ways join with those that are spelt alike", () => {
  const joiner = speaking();
  const long = "x".repeat(2_000);
  const escaped = say("e").replace('"e"', '"\\u00e9\\/"');
  joiner.push(say("a") + escaped + say("b").replace(":0", ": 0") + say(long) + say("\0"));
  expect(joiner.release()).toBe(say(`aé/b${long}\0`));
});

test("L5: padding and sequence numbers do not keep deltas apart", () => {
  const joiner = speaking();
  for (const n of [1, 2])
    joiner.push(responses("output_text", `${n}`, { sequence_number: n, obfuscation: `${n}` }));
  expect(joiner.release()).toBe(responses("output_text", "12", { sequence_number: 2 }));
});

test.each([
  [say("a"), chat({ reasoning_content: "b" })],
  [say("a"), chat({ content: "b" }, { index: 1 })],
  [responses("output_text", "a"), responses("output_text", "b", { item_id: "other" })],
  [anthropic({ type: "text_delta", text: "a" }), anthropic({ type: "text_delta", text: "b" }, 1)],
])("L5: deltas of different parts stay apart, and in order (%#)", (one, other) => {
  const joiner = speaking();
  expect(joiner.push(one + other + one) + joiner.release()).toBe(one + other + one);
});

const UNTOUCHED = {
  "a finish": chat({ content: "a" }, { finish_reason: "stop" }),
  usage: chat({ content: "a" }, {}, { usage: { completion_tokens: 1 } }),
  "log probabilities": chat({ content: "a" }, { logprobs: { content: [{ logprob: 0 }] } }),
  "a vendor's own field": chat({ reasoning: "a", reasoning_details: [{ text: "a" }] }),
  "two kinds of text": chat({ content: "a", reasoning_content: "b" }),
  "a call's start": chat({ tool_calls: [{ id: "c", function: { name: "f", arguments: "{}" } }] }),
  "two choices": sse({ choices: [0, 1].map((index) => ({ index, delta: { content: "a" } })) }),
  "content in parts": chat({ content: [{ type: "text", text: "a" }] }),
  "a signature": anthropic({ type: "signature_delta", signature: "s" }),
  audio: responses("audio", "YQ=="),
  "an event id": `id: 1\n${say("a")}`,
  "a comment": ": ping\n\n",
  "broken JSON": 'data: {"choices":\n\n',
  "a field between the same two ends": chat({ content: "a", refusal: "b" }),
  "no text between them": say(""),
  "a bad escape between them": say("a").replace('"a"', '"\\x"'),
  "a bare tab between them": say("a").replace('"a"', '"\t"'),
  "the end mark": "data: [DONE]\n\n",
  "bare carriage returns": say("a").replaceAll("\n", "\r"),
};

test.each(Object.entries(UNTOUCHED))("L5: an event with %s goes on at once, as it is", (_, raw) => {
  const joiner = speaking();
  expect(joiner.push(say("held") + raw + raw)).toBe(say("held") + raw + raw);
  expect(joiner.isHolding).toBe(false);
});

test("L5: an event that a release cuts in two goes on whole, wherever the cut falls", () => {
  const raw = say("cut").replaceAll("\n", "\r\n");
  for (let at = 1; at < raw.length - 1; at++) {
    const joiner = speaking();
    const start = joiner.push(raw.slice(0, at)) + joiner.release();
    const rest = joiner.push(raw.slice(at) + say("a") + say("b")) + joiner.release();
    expect([start, rest]).toEqual([raw.slice(0, at), raw.slice(at) + say("ab")]);
  }
});

test.each([
  ["deltas", say("x".repeat(1_000))],
  ["an event that never ends", "x".repeat(1_000)],
])("F5: what is held of %s is bounded", (_, piece) => {
  const joiner = speaking();
  let passed = 0;
  for (let sent = 1_000; sent < 10 * HELD_CHARS; sent += 1_000) {
    passed += joiner.push(piece).replace(/[^x]|index/g, "").length;
    expect(sent - passed).toBeLessThanOrEqual(HELD_CHARS);
  }
});
