import { INCOMPLETE } from "../core/protocol/reports.ts";
import { causeOf } from "../system/log.ts";
import { RunFailure } from "./failures.ts";
import type { ModelPart, ProviderUsage } from "./model-types.ts";
import { FILTERED } from "./provider-errors.ts";

export interface PartReader {
  read(): Promise<{ done: false; value: ModelPart } | { done: true; value?: unknown }>;
  cancel(reason: unknown): Promise<void>;
}

/** Parts that may come before a failure, since they show nothing. */
const SILENT = /^(stream-start|response-metadata|raw|custom|(text|reasoning)-(start|end))$/;

/** Thrown for a call that stopped with no part at all. */
export const EMPTY_CALL = new RunFailure({
  code: "empty_reply",
  message: "The model gave no answer.",
});

/** A stream that broke, or that ended before it was finished. */
export function brokenStream(error?: unknown): RunFailure {
  return new RunFailure({ ...INCOMPLETE, ...(error !== undefined && { cause: causeOf(error) }) });
}

/**
 * Reads a model's stream up to its first output, and throws if it fails before that: some providers,
 * and every filter, answer 200 first (M2, R4). The reader gives the whole stream from its start.
 */
export async function untilOutput(
  stream: ReadableStream<ModelPart>,
  count: (usage: ProviderUsage) => ProviderUsage,
  mayBeEmpty: boolean,
): Promise<PartReader> {
  const reader = stream.getReader();
  const read: PartReader["read"] = async () => {
    const next = await reader.read();
    if (next.done || next.value.type !== "finish") return next;
    return { done: false, value: { ...next.value, usage: count(next.value.usage) } };
  };
  const held: ModelPart[] = [];
  for (;;) {
    const { done, value: part } = await read().catch((error: unknown) =>
      Promise.reject(brokenStream(error)),
    );
    if (done) throw brokenStream();
    const failure = failureIn(part, mayBeEmpty);
    if (failure) {
      void reader.cancel().catch(() => {});
      throw failure;
    }
    held.push(part);
    if (!SILENT.test(part.type) && !("delta" in part && part.delta === "")) break;
  }
  return {
    read() {
      const value = held.shift();
      return value ? Promise.resolve({ done: false, value }) : read();
    },
    cancel: (reason) => reader.cancel(reason),
  };
}

function failureIn(part: ModelPart, mayBeEmpty: boolean): unknown {
  if (part.type === "error") return part.error;
  if (part.type !== "finish") return undefined;
  const { unified, raw } = part.finishReason;
  if (unified === "content-filter") return FILTERED;
  return unified === "stop" && raw !== "pause_turn" && !mayBeEmpty ? EMPTY_CALL : undefined;
}
