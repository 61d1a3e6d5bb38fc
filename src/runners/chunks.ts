import { MissingToolResultsError, type TextStreamPart, type ToolSet, toUIMessageChunk } from "ai";
import { Fault } from "../core/protocol/errors.ts";
import { redact } from "../core/protocol/redact.ts";
import { INCOMPLETE } from "../core/protocol/reports.ts";
import type { Chunk } from "../core/protocol/types.ts";
import { RunFailure, reportedFailure } from "./failures.ts";
import type { ModelCalls } from "./model-calls.ts";
import { usageOf } from "./model-types.ts";
import type { OutputBuffer } from "./output-buffer.ts";
import type { RecordedTools } from "./tools.ts";
import type { ReplyOutput } from "./turn.ts";

interface Context {
  buffer: OutputBuffer;
  secrets: string[];
  tools: RecordedTools;
  calls: ModelCalls;
  signal: AbortSignal;
}

/** Moves whatever `reply` returned into the run's buffer, chunk by chunk. */
export async function pipeReply(output: ReplyOutput, context: Context): Promise<void> {
  const { buffer, tools, signal } = context;
  let hasWaitingCall = false;
  for await (const chunk of chunksOf(output, context)) {
    // An approved call runs before the first step. If it waits, only `turn.model` can hold that step back.
    if (signal.aborted || (hasWaitingCall && chunk.type === "start-step")) return;
    if ("toolCallId" in chunk && tools.waitingCalls.has(chunk.toolCallId)) {
      hasWaitingCall = true;
      continue;
    }
    tools.nesting.see(chunk);
    const full = buffer.add(chunk);
    if (full) await full;
    // The reply does not know that a call of this step waits for a person (E6).
    if (chunk.type === "finish-step" && tools.waitingCalls.size > 0) {
      return buffer.add({ type: "finish", finishReason: "tool-calls" });
    }
  }
}

/** A stream that ends badly throws (T6). */
function chunksOf(output: ReplyOutput, context: Context): AsyncIterable<Chunk> {
  if (typeof output === "object" && output !== null) {
    if (Symbol.asyncIterator in output) return fromIterable(output, context);
    if ("stream" in output) return fromModel(output as ModelResult, context);
  }
  throw new Fault(
    "reply must return a streamText result, or an async iterable of strings or chunks.",
  );
}

/** What is read of a `streamText` result. It has an `outputSpecification` if it was given an `output`. */
interface ModelResult {
  stream: AsyncIterable<TextStreamPart<ToolSet>>;
  baseStream?: ReadableStream;
  outputSpecification?: unknown;
  output?: PromiseLike<unknown>;
}

const TOOL_GONE = "This tool is no longer available, so the call did not run.";

const INVALID_OUTPUT = { code: "invalid_output", message: "The reply does not match its schema." };

/**
 * `streamText` keeps every part for later readers, in a second branch that is its private `baseStream`.
 * workerd never frees that queue once it holds an error, because the error's stack leads back to the
 * stream. Each run that ended early would leak its whole prompt, so the branch is cancelled (R1).
 */
function onlyStreamOf(result: ModelResult): ModelResult["stream"] {
  const { stream } = result;
  void result.baseStream?.cancel().catch(() => {});
  return stream;
}

async function* fromModel(
  result: ModelResult,
  { buffer, secrets, tools, calls }: Context,
): AsyncGenerator<Chunk> {
  let finished: string | undefined;
  let failure: RunFailure | undefined;
  for await (const part of onlyStreamOf(result)) {
    // The AI SDK gives no result at all to an approved call whose tool has since been removed.
    if (part.type === "error" && MissingToolResultsError.isInstance(part.error)) {
      for (const toolCallId of part.error.toolCallIds)
        yield { type: "tool-output-error", toolCallId, errorText: TOOL_GONE };
      buffer.needsAnotherRun = true;
      return;
    }
    if (part.type === "abort") failure ??= new RunFailure(INCOMPLETE);
    // The step's usage may still follow an error, so the stream is read to its end.
    if (part.type === "error") failure ??= calls.failureOf(part.error);
    if (part.type === "finish") finished = part.finishReason;
    if (part.type === "finish-step") {
      // Workers AI reports a cut stream only here.
      if (part.rawFinishReason === "stream-truncated")
        failure ??= calls.failureOf(new RunFailure(INCOMPLETE));
      // Anthropic pauses a long run of its own tools, and its package calls that a stop (R4).
      buffer.needsAnotherRun = part.rawFinishReason === "pause_turn";
      if (!calls.counted.has(Object(part.usage.raw))) buffer.addUsage(usageOf(part.usage));
    }
    if (part.type === "finish" && buffer.needsAnotherRun) continue;
    if (part.type === "error" || (failure && part.type.startsWith("finish"))) continue;
    const isResult = part.type === "tool-result" || part.type === "tool-error";
    if (isResult && tools.stored.delete(part.toolCallId)) continue;
    const chunk = toUIMessageChunk(part, { tools: tools.given, sendSources: true });
    if (chunk?.type === "tool-input-available")
      chunk.input = tools.inputs.stored(chunk.input).input;
    // A tool that did not go through `turn.tools` has thrown. An invalid call gives a string.
    const threw =
      part.type === "tool-error" &&
      part.error instanceof Error &&
      !tools.waitingCalls.has(part.toolCallId);
    if (chunk?.type === "tool-output-error" && threw && !tools.threw(part.toolName, part.error)) {
      chunk.providerMetadata = { ...chunk.providerMetadata, stet: { nothingHappened: true } };
    }
    if (chunk) yield withoutSecrets(chunk, secrets);
  }
  if (failure || !finished) throw failure ?? new RunFailure(INCOMPLETE);
  if (!result.outputSpecification || buffer.needsAnotherRun || finished === "tool-calls") return;
  await result.output?.then(undefined, () => Promise.reject(new RunFailure(INVALID_OUTPUT)));
}

/** Strings are text. Chunks that open a message, a step or a part must go on to close it. */
async function* fromIterable(
  items: AsyncIterable<string | Chunk>,
  { secrets }: Context,
): AsyncGenerator<Chunk> {
  const open = new Set<string>();
  let textId: string | undefined;
  let texts = 0;
  for await (const item of items) {
    if (item === "") continue;
    if (typeof item === "string") {
      if (textId === undefined) {
        textId = `text-${++texts}`;
        yield { type: "text-start", id: textId };
      }
      yield { type: "text-delta", id: textId, delta: item };
      continue;
    }
    if (textId !== undefined) yield { type: "text-end", id: textId };
    textId = undefined;
    if (item.type === "finish") open.clear();
    else if (item.type === "start") open.add("message");
    else if (item.type === "text-start" || item.type === "reasoning-start")
      open.add(`${item.type[0]}${item.id}`);
    else if (item.type === "text-end" || item.type === "reasoning-end")
      open.delete(`${item.type[0]}${item.id}`);
    if (item.type === "error") throw reportedFailure(item.errorText);
    yield withoutSecrets(item, secrets);
  }
  if (open.size > 0) throw new RunFailure(INCOMPLETE);
}

function withoutSecrets(chunk: Chunk, secrets: string[]): Chunk {
  if (chunk.type !== "tool-output-error" || chunk.providerExecuted) return chunk;
  return { ...chunk, errorText: redact(chunk.errorText, secrets) };
}
