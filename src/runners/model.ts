import { wrapLanguageModel } from "ai";
import { Fault, StetError } from "../core/protocol/errors.ts";
import { withoutText } from "./failures.ts";
import { brokenStream, type PartReader, untilOutput } from "./first-output.ts";
import type { ModelCalls } from "./model-calls.ts";
import type { CallPrompt, Model, ModelPart, ProviderModel } from "./model-types.ts";
import type { OutputBuffer } from "./output-buffer.ts";
import { ANY_URL } from "./run-prompt.ts";

type Delta = Extract<ModelPart, { delta: string }>;

/** `streamText` costs far more for each chunk than storage does, so deltas merge before it (L5). */
export function mergingModel(
  given: Model | readonly Model[],
  buffer: OutputBuffer,
  signal: AbortSignal,
  tools: { isEnding: boolean; endRun(): Promise<never> },
  calls: ModelCalls,
): Model {
  const hide = (error: unknown): never => {
    const isOwn = error instanceof StetError || /^(Abort|Timeout)Error$/.test(Object(error).name);
    throw isOwn ? error : withoutText(error, "call");
  };
  // Wrapping a model gives it the provider interface of this version of the AI SDK.
  const models: ProviderModel[] = [given]
    .flat()
    .map((model) => wrapLanguageModel({ model, middleware: {} }));
  const [first] = models;
  if (!first) throw new Fault("turn.model needs at least one model.");
  return wrapLanguageModel({
    model: first,
    middleware: {
      // The AI SDK would fetch a link whole, on every call. `calls` does it within a bound (F2).
      overrideSupportedUrls: () => ANY_URL,
      transformParams: async ({ params }) => ({
        ...params,
        // A stop ends the model call even if the reply forgot to pass the signal on (T4).
        abortSignal:
          params.abortSignal && params.abortSignal !== signal
            ? AbortSignal.any([params.abortSignal, signal])
            : signal,
      }),
      wrapGenerate: ({ params }) =>
        calls
          .make(models, params, async ({ model, params: fitted, count }) => {
            const result = await model.doGenerate(fitted);
            return { ...result, usage: count(result.usage) };
          })
          .catch(hide),
      async wrapStream({ params }) {
        // The run is about to end for a wait, so another step would be wasted.
        if (tools.isEnding) await tools.endRun();
        const started = calls.make(models, params, async (call) => {
          const result = await call.model.doStream(call.params);
          const source = await untilOutput(result.stream, call.count, call.mayBeEmpty);
          return {
            ...result,
            stream: merge(source, distinctCalls(call.params.prompt, call.callIds), buffer),
          };
        });
        return started.catch(hide);
      },
    },
  });
}

function merge(
  reader: PartReader,
  rename: (part: ModelPart) => ModelPart,
  buffer: OutputBuffer,
): ReadableStream<ModelPart> {
  let held: Delta | undefined;
  let spoken = false;
  let cancelled = false;

  async function pump(controller: ReadableStreamDefaultController<ModelPart>): Promise<void> {
    const release = (): void => {
      if (held && !cancelled) controller.enqueue(held);
      held = undefined;
    };
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        const part = rename(next.value);
        if (!("delta" in part)) {
          release();
          const isError = part.type === "error";
          controller.enqueue(
            isError ? { ...part, error: withoutText(part.error, "stream") } : part,
          );
          continue;
        }
        if (held?.type === part.type && held.id === part.id) {
          held.delta += part.delta;
          if (part.providerMetadata) held.providerMetadata = part.providerMetadata;
          continue;
        }
        release();
        held = { ...part };
        if (spoken) buffer.pacer.hold(release);
        else release();
        spoken ||= part.delta !== "";
      }
    } catch (error) {
      // Erroring the stream would drop what it has queued, so the break travels as a part.
      release();
      if (!cancelled)
        controller.enqueue({
          type: "error",
          error: brokenStream(error),
        });
    }
    release();
    if (!cancelled) controller.close();
  }

  return new ReadableStream({
    start: (controller) => void pump(controller),
    cancel(reason) {
      cancelled = true;
      return reader.cancel(reason).catch(() => {});
    },
  });
}

/**
 * Some providers number their calls from zero in every response, or give them all one id (E5).
 * `issued` holds the ids of this run's calls, and gets the new ones.
 */
function distinctCalls(prompt: CallPrompt, issued: Set<string>): (part: ModelPart) => ModelPart {
  const used = new Set(callsIn(prompt).map(({ toolCallId }) => toolCallId));
  const streaming = new Map<string, string>();
  const makeUnique = (id: string): string => {
    let unique = id;
    for (let n = 2; used.has(unique) || issued.has(unique); n++) unique = `${id}_${n}`;
    issued.add(unique);
    return unique;
  };
  return (part) => {
    if (part.type === "tool-input-start" && !part.providerExecuted)
      streaming.set(part.id, makeUnique(part.id));
    if (
      part.type === "tool-input-start" ||
      part.type === "tool-input-delta" ||
      part.type === "tool-input-end"
    ) {
      return { ...part, id: streaming.get(part.id) ?? part.id };
    }
    if (part.type !== "tool-call" || part.providerExecuted) return part;
    const toolCallId = streaming.get(part.toolCallId) ?? makeUnique(part.toolCallId);
    streaming.delete(part.toolCallId);
    return { ...part, toolCallId };
  };
}

function callsIn(prompt: CallPrompt) {
  return prompt.flatMap(({ role, content }) =>
    role === "assistant" ? content.filter((part) => part.type === "tool-call") : [],
  );
}
