import type { LanguageModel, LanguageModelMiddleware, LanguageModelUsage } from "ai";
import type { Usage } from "../core/protocol/types.ts";

// The types of a provider's side of the AI SDK, taken from `ai` so that no other package is needed.
type Wrap = NonNullable<LanguageModelMiddleware["wrapStream"]>;

export type Model = Exclude<LanguageModel, string>;
export type ProviderModel = Parameters<Wrap>[0]["model"];
export type CallParams = Parameters<Wrap>[0]["params"];
export type CallPrompt = CallParams["prompt"];
export type StreamResult = Awaited<ReturnType<Wrap>>;
export type ModelPart = StreamResult["stream"] extends ReadableStream<infer Part> ? Part : never;
export type ProviderUsage = Extract<ModelPart, { type: "finish" }>["usage"];

export function usageOf(usage: LanguageModelUsage): Usage {
  return {
    inputTokens: usage.inputTokens,
    outputTokens: usage.outputTokens,
    cacheReadTokens: usage.inputTokenDetails?.cacheReadTokens || undefined,
    cacheWriteTokens: usage.inputTokenDetails?.cacheWriteTokens || undefined,
    reasoningTokens: usage.outputTokenDetails?.reasoningTokens || undefined,
  };
}

export function usageOfProvider({ inputTokens, outputTokens }: ProviderUsage): Usage {
  return {
    inputTokens: inputTokens.total,
    outputTokens: outputTokens.total,
    cacheReadTokens: inputTokens.cacheRead || undefined,
    cacheWriteTokens: inputTokens.cacheWrite || undefined,
    reasoningTokens: outputTokens.reasoning || undefined,
  };
}

/** Changes each part of a prompt. A part for which `change` gives nothing is dropped. */
export function mapParts(
  prompt: CallPrompt,
  change: (part: CallPart) => CallPart | [],
): CallPrompt {
  return prompt.map((message) =>
    message.role === "system"
      ? message
      : ({
          ...message,
          content: (message.content as CallPart[]).flatMap(change),
        } as typeof message),
  );
}

export type CallPart = Exclude<CallPrompt[number]["content"], string>[number];
