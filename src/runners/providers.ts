import { noted } from "../core/context/notes.ts";
import { NOTHING_MORE } from "../core/context/prompt.ts";
import { fingerprint } from "../core/protocol/fingerprint.ts";
import {
  type CallParams,
  type CallPart,
  type CallPrompt,
  mapParts,
  type ProviderModel,
} from "./model-types.ts";

type Options = NonNullable<CallParams["providerOptions"]>;

/** Claude from 5.1 on ties each thinking block to everything before it. Older ones lack the option. */
const BINDS_THINKING = /claude-[a-z]+-(5-[1-9]|[6-9])\b/;
/** For these, the provider's package asks for `drop_block` itself. */
const BOUND_BY_PACKAGE = /claude-(opus|sonnet)-5-6\b/;
/** For these, `reasoning: "none"` only lowers the effort. For others it picks a mode with no binding. */
const ALWAYS_ADAPTIVE = /claude-(opus|fable|mythos)-/;

/** Bedrock refuses a cache point for the oldest Claude models. */
const CACHES_ON_BEDROCK = /claude-(?!v2|instant|3-(haiku|sonnet|opus)|3-5-sonnet)/;

/** Workers AI's Llama models stop at 256 tokens unless they are told otherwise. */
const WORKERS_AI_OUTPUT_TOKENS = 2_048;

const EPHEMERAL = { type: "ephemeral" };
const CACHE_OPTIONS = ["cacheControl", "cache_control", "cachePoint"];

/** The call ids that a provider takes, where it is known to be particular. */
const CALL_IDS: [provider: RegExp, id: RegExp][] = [
  [/anthropic|bedrock/, /^[\w-]{1,64}$/],
  [/^(openai|azure)\.chat$/, /^.{1,40}$/],
  [/^(openai|azure)\./, /^.{1,64}$/],
];

/** These skip reasoning that they did not sign, and OpenAI's package logs its text as it does (A7). */
const VERIFIES_REASONING = /anthropic|bedrock|^(openai|azure)\./;

/** In these a tool's result is only text, so their packages send a file in one as JSON, or drop it. */
const TEXT_ONLY_RESULTS = /^(?!google|vertex).*\.chat$/;

/** Sets what a provider needs for caching and for thinking, unless the caller has set it (M5). */
export function withProviderDefaults(
  params: CallParams,
  model: ProviderModel,
  sessionId: string,
): CallParams {
  const { provider, modelId } = model;
  if (provider.startsWith("openai.")) {
    return withOptions(params, "openai", { promptCacheKey: fingerprint(sessionId).slice(0, 32) });
  }
  const bound = /(^|\.)anthropic\./.test(provider) ? withBlockBinding(params, modelId) : params;
  return withOutputRoom(setsCache(params) ? bound : withCache(bound, model), model);
}

function withCache(params: CallParams, { provider, modelId }: ProviderModel): CallParams {
  if (provider.startsWith("anthropic."))
    return withOptions(params, "anthropic", { cacheControl: EPHEMERAL });
  if (provider === "gateway") return withOptions(params, "gateway", { caching: "auto" });
  if (/^openrouter\b/.test(provider) && modelId.includes("anthropic/"))
    return withOptions(params, "openrouter", { cache_control: EPHEMERAL });
  if (!CACHES_ON_BEDROCK.test(modelId)) return params;
  // Bedrock and Vertex take no setting for the whole request, only a mark on a message.
  if (provider === "amazon-bedrock")
    return markLastMessage(params, "bedrock", { cachePoint: { type: "default" } });
  if (provider.includes(".anthropic."))
    return markLastMessage(params, "anthropic", { cacheControl: EPHEMERAL });
  return params;
}

/** A cut or a summary changes the prompt's prefix, which Claude would otherwise refuse. */
function withBlockBinding(params: CallParams, modelId: string): CallParams {
  if (!BINDS_THINKING.test(modelId) || BOUND_BY_PACKAGE.test(modelId)) return params;
  const anthropic = params.providerOptions?.anthropic ?? {};
  // The package maps `reasoning` to `thinking` only if that is unset, so it is mapped here.
  const level = anthropic.effort == null ? params.reasoning : undefined;
  const isLevel = level !== undefined && level !== "provider-default" && level !== "none";
  const mapped = isLevel ? { type: "adaptive", display: "summarized" } : {};
  const given = anthropic.thinking as { type?: string } | undefined;
  if (!given && level === "none" && !ALWAYS_ADAPTIVE.test(modelId)) return params;
  if ((given?.type ?? "adaptive") !== "adaptive") return params;
  const blockBinding = { prefixMismatchBehavior: "drop_block" };
  const thinking = { blockBinding, ...(given ?? mapped) };
  const providerOptions = { ...params.providerOptions, anthropic: { ...anthropic, thinking } };
  return { ...params, providerOptions };
}

/** Raises the cap on output to `tokens` where the provider's own default is too low. */
export function withOutputRoom(
  params: CallParams,
  { provider }: ProviderModel,
  tokens = 0,
): CallParams {
  if (!provider.startsWith("workersai.")) return params;
  const room = Math.max(tokens, WORKERS_AI_OUTPUT_TOKENS);
  return { ...params, maxOutputTokens: params.maxOutputTokens ?? room };
}

/** Adds defaults under one provider's name. What the holder has there already is kept. */
function withOptions<Holder extends { providerOptions?: Options }>(
  holder: Holder,
  name: string,
  defaults: Options[string],
): Holder {
  const given = holder.providerOptions;
  return { ...holder, providerOptions: { ...given, [name]: { ...defaults, ...given?.[name] } } };
}

function markLastMessage(params: CallParams, name: string, mark: Options[string]): CallParams {
  const last = params.prompt.at(-1);
  return last
    ? { ...params, prompt: params.prompt.with(-1, withOptions(last, name, mark)) }
    : params;
}

/** Whether the caller has placed any cache breakpoint. Anthropic allows only four, so Stet then adds none. */
function setsCache({ prompt, tools = [], providerOptions }: CallParams): boolean {
  const parts = prompt.flatMap(({ content }): object[] => (Array.isArray(content) ? content : []));
  const holders: { providerOptions?: Options }[] = [
    { providerOptions },
    ...prompt,
    ...parts,
    ...(tools as object[]),
  ];
  return holders.some((holder) =>
    Object.values(holder.providerOptions ?? {}).some((options) =>
      CACHE_OPTIONS.some((name) => options?.[name] !== undefined),
    ),
  );
}

/**
 * `turn.prompt` is safe for any provider. Here the provider is known, so each call gets back the id
 * that it came with, unless this provider would refuse it (M5).
 */
export function forProvider(
  prompt: CallPrompt,
  { provider }: ProviderModel,
  originalIds: Map<string, string>,
): CallPrompt {
  const accepted = CALL_IDS.find(([name]) => name.test(provider))?.[1] ?? /./;
  const verifies = VERIFIES_REASONING.test(provider);
  const fitted = mapParts(prompt, (part) => {
    if (part.type === "reasoning" && verifies && !part.providerOptions) return [];
    if (!("toolCallId" in part)) return part;
    const original = originalIds.get(part.toolCallId);
    return original && accepted.test(original) ? { ...part, toolCallId: original } : part;
  });
  return TEXT_ONLY_RESULTS.test(provider) ? fitted.flatMap(attachResultFiles) : fitted;
}

/** Moves the files in some results to a user message after them, as if they were attachments. */
function attachResultFiles(message: CallPrompt[number]): CallPrompt {
  if (message.role !== "tool") return [message];
  const files: Extract<CallPart, { type: "file" }>[] = [];
  const results = mapParts([message], (part) => {
    if (part.type !== "tool-result" || part.output.type !== "content") return part;
    const value = part.output.value.map((item) => {
      if (item.type !== "file") return item;
      return { type: "text" as const, text: `(File ${files.push(item)} follows.)` };
    });
    return { ...part, output: { ...part.output, value } };
  });
  if (files.length === 0) return [message];
  const lead = noted("These files are part of the tool results above. Carry on with your reply.");
  return [
    ...results,
    // Some models refuse a user message that follows a result.
    { role: "assistant", content: [{ type: "text", text: NOTHING_MORE }] },
    { role: "user", content: [{ type: "text", text: lead }, ...files] },
  ];
}
