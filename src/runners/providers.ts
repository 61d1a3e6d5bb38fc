import { fingerprint } from "../core/protocol/fingerprint.ts";
import { type CallParams, type CallPrompt, mapParts, type ProviderModel } from "./model-types.ts";

/** Claude from 5.1 on ties each thinking block to everything before it. Older ones lack the option. */
const BINDS_THINKING = /^claude-[a-z]+-(5-[1-9]|[6-9])\b/;

/** Workers AI's Llama models stop at 256 tokens unless they are told otherwise. */
const WORKERS_AI_OUTPUT_TOKENS = 2_048;

/** The call ids that a provider takes, where it is known to be particular. */
const CALL_IDS: [provider: RegExp, id: RegExp][] = [
  [/anthropic|bedrock/, /^[\w-]{1,64}$/],
  [/^(openai|azure)\.chat$/, /^.{1,40}$/],
  [/^(openai|azure)\./, /^.{1,64}$/],
];

/** These skip reasoning that they did not sign, and OpenAI's package logs its text as it does (A7). */
const VERIFIES_REASONING = /anthropic|bedrock|^(openai|azure)\./;

/** M5. Sets what a provider needs for caching and for thinking, unless the caller has set it. */
export function withProviderDefaults(
  params: CallParams,
  model: ProviderModel,
  sessionId: string,
): CallParams {
  const { provider, modelId } = model;
  const given = params.providerOptions ?? {};
  if (provider.startsWith("anthropic.")) {
    const anthropic = { ...given.anthropic };
    if (!setsCache(params)) anthropic.cacheControl = { type: "ephemeral" };
    const thinking = Object(anthropic.thinking);
    // A cut or a summary changes the prefix, which would otherwise be refused.
    if (BINDS_THINKING.test(modelId) && (thinking.type ?? "adaptive") === "adaptive") {
      anthropic.thinking = { blockBinding: { prefixMismatchBehavior: "drop_block" }, ...thinking };
    }
    return { ...params, providerOptions: { ...given, anthropic } };
  }
  if (provider === "gateway" && !setsCache(params)) {
    const gateway = { caching: "auto", ...given.gateway };
    return { ...params, providerOptions: { ...given, gateway } };
  }
  if (!provider.startsWith("openai.")) return withOutputRoom(params, model);
  const openai = { promptCacheKey: fingerprint(sessionId).slice(0, 32), ...given.openai };
  return { ...params, providerOptions: { ...given, openai } };
}

export function withOutputRoom(params: CallParams, { provider }: ProviderModel): CallParams {
  if (!provider.startsWith("workersai.")) return params;
  return { ...params, maxOutputTokens: params.maxOutputTokens ?? WORKERS_AI_OUTPUT_TOKENS };
}

/** Anthropic takes four breakpoints, so a caller who places any has them all. */
function setsCache({ prompt, tools = [], providerOptions }: CallParams): boolean {
  const parts = prompt.flatMap(({ content }): unknown[] => (Array.isArray(content) ? content : []));
  return [{ providerOptions }, ...prompt, ...parts, ...tools].some((holder) => {
    const { cacheControl, cache_control } = Object(Object(holder).providerOptions?.anthropic);
    return cacheControl !== undefined || cache_control !== undefined;
  });
}

/**
 * M5. `turn.prompt` is safe for any provider. Here the provider is known, so each call gets back the
 * id that it came with, unless this provider would refuse it.
 */
export function forProvider(
  prompt: CallPrompt,
  { provider }: ProviderModel,
  originalIds: Map<string, string>,
): CallPrompt {
  const accepted = CALL_IDS.find(([name]) => name.test(provider))?.[1] ?? /./;
  const verifies = VERIFIES_REASONING.test(provider);
  return mapParts(prompt, (part) => {
    if (part.type === "reasoning" && verifies && !part.providerOptions) return [];
    if (!("toolCallId" in part)) return part;
    const original = originalIds.get(part.toolCallId);
    return original && accepted.test(original) ? { ...part, toolCallId: original } : part;
  });
}
