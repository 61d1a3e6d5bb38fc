import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createBedrockAnthropic } from "@ai-sdk/amazon-bedrock/anthropic";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { streamText } from "ai";
import { describe, expect, test } from "vitest";
import { prompt } from "../../../src/core/context/prompt.ts";
import { openSession } from "../../support/agent.ts";

/** The body of the request that `streamText` makes through `turn.model`, and of the one without it. */
async function requestsOf(create, id, call = {}) {
  const bodies = [];
  const fetch = async (_, { body }) =>
    bodies.push(JSON.parse(body)) && new Response("{}", { status: 401 });
  const model = create({ baseURL: "http://127.0.0.1:1", apiKey: "k", region: "r", fetch })(id);
  const settings = { ...call, onError() {} };
  const reply = (turn) =>
    streamText({ model: turn.model(model), messages: turn.prompt, ...settings });
  await (await openSession({ reply })).session.ask("Hi");
  await streamText({ model, prompt: "Hi", ...settings }).consumeStream();
  return bodies;
}

describe.each([
  "claude-sonnet-4-5",
  "claude-fable-5-1",
  "claude-opus-5-5",
  "claude-sonnet-5-5",
  "claude-sonnet-5-6",
  "claude-opus-5-6",
])("M5: %s", (id) => {
  test.each([undefined, "provider-default", "none", "low", "high"])(
    "reasoning %s is sent as without Stet, plus the cache and the binding",
    async (reasoning) => {
      const [{ cache_control, ...wrapped }, bare] = await requestsOf(createAnthropic, id, {
        reasoning,
      });
      const takesBinding = !id.includes("4-5") && bare.thinking?.type !== "between_tools";
      const block_binding = { prefix_mismatch_behavior: "drop_block" };
      expect(wrapped).toEqual(
        takesBinding ? { ...bare, thinking: { ...bare.thinking, block_binding } } : bare,
      );
      expect(cache_control).toEqual({ type: "ephemeral" });
    },
  );
});

test.each([
  [
    "Bedrock",
    createAmazonBedrock,
    "us.anthropic.claude-sonnet-5-5",
    '{"cachePoint":{"type":"default"}}',
  ],
  [
    "Bedrock's Anthropic API",
    createBedrockAnthropic,
    "us.anthropic.claude-sonnet-5-5",
    '"text":"Hi","cache_control":{"type":"ephemeral"}',
  ],
  [
    "OpenRouter",
    createOpenRouter,
    "anthropic/claude-sonnet-5.5",
    '"cache_control":{"type":"ephemeral"}',
  ],
  [
    "OpenRouter, as OpenAI-compatible",
    (settings) => createOpenAICompatible({ ...settings, name: "openrouter" }),
    "anthropic/claude-sonnet-5.5",
    '"cache_control":{"type":"ephemeral"}',
  ],
])(
  "M5: Claude is cached through %s, and other models are left alone",
  async (_, create, id, mark) => {
    const [wrapped, bare] = (await requestsOf(create, id)).map((body) => JSON.stringify(body));
    expect([wrapped.includes(mark), bare.includes(mark)]).toEqual([true, false]);
    const [other, otherBare] = await requestsOf(create, "meta.llama4");
    expect(other).toEqual(otherBare);
  },
);

test("M5: Bedrock's redacted reasoning counts as signed", () => {
  const providerMetadata = { bedrock: { redactedContent: "abc" } };
  const parts = [
    { type: "reasoning", text: "", providerMetadata },
    { type: "text", text: "Hello." },
  ];
  const [, reply] = prompt([{ role: "assistant", parts }]);
  expect(reply.content[0]).toEqual({
    type: "reasoning",
    text: "",
    providerOptions: providerMetadata,
  });
});
