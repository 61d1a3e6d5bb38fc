import type { ModelPart, ProviderUsage } from "./model-types.ts";
import { FILTERED, refusalOf } from "./provider-errors.ts";

export interface PartReader {
  read(): Promise<{ done: false; value: ModelPart } | { done: true; value?: unknown }>;
  cancel(reason: unknown): Promise<void>;
}

/** Parts that may come before a refusal, since they show nothing. */
const SILENT = /^(stream-start|response-metadata|raw|custom|(text|reasoning)-(start|end))$/;

/**
 * M2. Reads a model's stream up to its first output, and throws if it is a refusal instead: some
 * providers, and every filter, answer 200 first. The reader gives the whole stream from its start.
 */
export async function untilOutput(
  stream: ReadableStream<ModelPart>,
  count: (usage: ProviderUsage) => ProviderUsage,
): Promise<PartReader> {
  const reader = stream.getReader();
  const read: PartReader["read"] = async () => {
    const next = await reader.read();
    if (next.done || next.value.type !== "finish") return next;
    return { done: false, value: { ...next.value, usage: count(next.value.usage) } };
  };
  const held: ReturnType<typeof read>[] = [];
  const opening = new Set<unknown>();
  for (;;) {
    const next = read();
    held.push(next);
    // A stream that breaks is left for its reader to find.
    const { done, value: part } = await next.catch(
      () => ({ done: true, value: undefined }) as const,
    );
    if (done) break;
    const isFiltered = part.type === "finish" && part.finishReason.unified === "content-filter";
    if (isFiltered || (part.type === "error" && refusalOf(part.error))) {
      void reader.cancel().catch(() => {});
      throw part.type === "error" ? part.error : FILTERED;
    }
    if (part.type === "custom") opening.add(next);
    // The AI SDK counts Anthropic's opening `custom` part as output, and would not retry after it.
    if (part.type === "error") held.splice(0, Infinity, ...held.filter((one) => !opening.has(one)));
    if (!SILENT.test(part.type) && !("delta" in part && part.delta === "")) break;
  }
  return { read: () => held.shift() ?? read(), cancel: (reason) => reader.cancel(reason) };
}
