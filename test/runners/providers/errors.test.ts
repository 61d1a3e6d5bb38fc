import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { streamText } from "ai";
import { describe, expect, test } from "vitest";
import { classifyError } from "../../../src/runners/provider-errors.ts";
import { openSession } from "../../support/agent.ts";
import { eventually } from "../../support/wait.ts";

const baseURL = "http://127.0.0.1:1/v1";
const PACKAGES = {
  anthropic: (fetch) => createAnthropic({ baseURL, apiKey: "k", fetch })("claude-sonnet-4-5"),
  openai: (fetch) => createOpenAI({ baseURL, apiKey: "k", fetch }).chat("gpt-5"),
  compatible: (fetch) => createOpenAICompatible({ baseURL, name: "local", fetch })("model"),
  openrouter: (fetch) => createOpenRouter({ baseURL, apiKey: "k", fetch })("vendor/model"),
};

/** The package, the status, the provider's `error` object, and what it means. */
const ERRORS = [
  ["anthropic", 529, { type: "overloaded_error", message: "Overloaded" }, "temporary"],
  ["anthropic", 500, { type: "api_error", message: "Internal server error" }, "temporary"],
  [
    "anthropic",
    429,
    {
      type: "rate_limit_error",
      message:
        "This request would exceed the rate limit for your organization of 30,000 input tokens per minute. Reduce the prompt length or the maximum tokens requested.",
    },
    "temporary",
  ],
  [
    "anthropic",
    400,
    {
      type: "invalid_request_error",
      message: "prompt is too long: 210000 tokens > 200000 maximum",
    },
    "too-long",
  ],
  [
    "anthropic",
    413,
    { type: "request_too_large", message: "Request exceeds the maximum allowed number of bytes." },
    "too-long",
  ],
  [
    "anthropic",
    400,
    {
      type: "invalid_request_error",
      message: "messages.1.content.0: Invalid `signature` in `thinking` block",
    },
    "reasoning",
  ],
  [
    "anthropic",
    400,
    { type: "invalid_request_error", message: "Could not process image" },
    "files",
  ],
  [
    "anthropic",
    400,
    {
      type: "invalid_request_error",
      message: "Your credit balance is too low to access the Anthropic API.",
    },
    "final",
  ],
  ["anthropic", 401, { type: "authentication_error", message: "invalid x-api-key" }, "final"],
  ["anthropic", 404, { type: "not_found_error", message: "model: claude-nonesuch" }, "final"],
  [
    "openai",
    429,
    {
      type: "tokens",
      code: "rate_limit_exceeded",
      message:
        "Rate limit reached for gpt-5 on tokens per min (TPM). Add a payment method on the billing page.",
    },
    "temporary",
  ],
  [
    "openai",
    429,
    {
      type: "tokens",
      code: "rate_limit_exceeded",
      message:
        "Request too large for gpt-5 on tokens per min (TPM). The input or output tokens must be reduced.",
    },
    "too-long",
  ],
  [
    "openai",
    429,
    {
      type: "insufficient_quota",
      code: "insufficient_quota",
      message: "You exceeded your current quota.",
    },
    "final",
  ],
  [
    "openai",
    400,
    {
      type: "invalid_request_error",
      code: "context_length_exceeded",
      message: "Your input exceeds the limit.",
    },
    "too-long",
  ],
  [
    "openai",
    400,
    {
      type: "invalid_request_error",
      code: "content_filter",
      message: "The prompt triggered the content management policy.",
    },
    "filtered",
  ],
  [
    "openai",
    503,
    {
      type: "server_error",
      code: "server_is_overloaded",
      message: "Our servers are currently overloaded.",
    },
    "temporary",
  ],
  [
    "openrouter",
    404,
    { code: 404, message: "No endpoints found that support image input" },
    "files",
  ],
  [
    "openrouter",
    403,
    {
      code: 403,
      message: "vendor/model requires moderation. Your input was flagged for harassment.",
    },
    "filtered",
  ],
  ["openrouter", 402, { code: 402, message: "Insufficient credits." }, "final"],
  [
    "openrouter",
    400,
    { code: 400, message: "Provider returned error", metadata: { raw: "prompt is too long" } },
    "too-long",
  ],
  ["compatible", 404, { code: 404, message: "no endpoints support image input" }, "files"],
  ["compatible", 503, { code: 503, message: "No instances" }, "temporary"],
  [
    "compatible",
    503,
    { code: 503, message: "The moderation service is unavailable." },
    "temporary",
  ],
  [
    "compatible",
    429,
    { code: 429, message: "Too many tokens, please wait before trying again." },
    "temporary",
  ],
  [
    "compatible",
    500,
    {
      code: 500,
      type: "server_error",
      message: "image input is not supported - hint: provide the mmproj",
    },
    "files",
  ],
  [
    "compatible",
    400,
    {
      code: 400,
      type: "exceed_context_size_error",
      message: "the request exceeds the available context size",
    },
    "too-long",
  ],
  ["compatible", 400, { code: 400, message: "Unknown parameter: top_k" }, "other"],
];

/** A model whose every call fails, with a status or inside a stream that began with 200. */
function failing(name, status, error, isInStream) {
  const calls = { count: 0 };
  const body = JSON.stringify({ type: "error", error });
  const start = { type: "message_start", message: { id: "m", usage: { input_tokens: 1 } } };
  const opening = name === "anthropic" ? `data: ${JSON.stringify(start)}\n\n` : "";
  const model = PACKAGES[name](async () => {
    calls.count++;
    const type = isInStream ? "text/event-stream" : "application/json";
    const headers = { "content-type": type, "retry-after-ms": "1" };
    const text = isInStream ? `${opening}data: ${body}\n\n` : body;
    return new Response(text, { status: isInStream ? 200 : status, headers });
  });
  return { model, calls };
}

/** The error as the provider's package gives it to `turn.model`. */
async function errorOf(model) {
  try {
    const prompt = [{ role: "user", content: [{ type: "text", text: "Hi" }] }];
    for await (const part of (await model.doStream({ prompt })).stream)
      if (part.type === "error") return part.error;
  } catch (error) {
    return error;
  }
}

const meaningOf = (error) => classifyError(error).about ?? classifyError(error).kind;

describe.each([
  ["as a response", false],
  ["inside a stream", true],
])("R3: %s", (_, isInStream) => {
  test.each(ERRORS)("%s %d %j is %s", async (name, status, error, meaning) => {
    const bare = failing(name, status, error, isInStream);
    expect(meaningOf(await errorOf(bare.model))).toBe(meaning);
    bare.calls.count = 0;
    await streamText({ model: bare.model, prompt: "Hi", onError() {} }).consumeStream();

    const { model, calls } = failing(name, status, error, isInStream);
    const reply = (turn) =>
      streamText({ model: turn.model(model), messages: turn.prompt, onError() {} });
    const { session } = await openSession({ reply, limits: { retryMs: 2_500 } });
    const { turnId } = await session.command({ type: "send", text: "Hi" });
    const turn = await eventually(async () => {
      await session.advance(3_000);
      const { turn } = await session.query({ type: "turn", turnId });
      return turn.outcome && turn;
    });
    expect(turn.error.code).toBe("provider_error");
    expect(calls.count).toBeGreaterThanOrEqual(meaning === "temporary" ? 3 : 1);
    expect(calls.count).toBeGreaterThanOrEqual(bare.calls.count);
  });
});

test.each([
  [new Error("5006: Error: oneOf at '/' not met, 0 matches"), "files"],
  [new Error("3040: Capacity temporarily exceeded, please try again."), "temporary"],
  [
    new Error("5021: The estimated number of tokens exceeded this model context window limit."),
    "too-long",
  ],
  [
    { name: "ThrottlingException", message: "Too many tokens, please wait before trying again." },
    "temporary",
  ],
  [{ statusCode: 400, message: "Too many input tokens. Max input tokens: 8192" }, "too-long"],
  [Object.assign(new Error("Network connection lost."), { retryable: true }), "temporary"],
  [undefined, "final"],
])("R3: Workers AI, Bedrock and workerd: %s is %s", (error, meaning) => {
  expect(meaningOf(error)).toBe(meaning);
});
