import { appendChunks } from "../calls/reply-chunks.ts";
import { recordModelUse } from "../context/model-use.ts";
import { keepTrial } from "../context/refusals.ts";
import { sum } from "../context/tokens.ts";
import { isVisible } from "../fold/fold.ts";
import { setState } from "../memory/state.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { mcpErrorText } from "../protocol/mcp.ts";
import { redact } from "../protocol/redact.ts";
import { INCOMPLETE, type Report } from "../protocol/reports.ts";
import type { Chunk } from "../protocol/types.ts";
import { addUsage, addUsageByModel } from "../protocol/usage.ts";
import type { Change } from "../session/change.ts";
import { openTurn } from "../session/open-turn.ts";

type Progress = Pick<
  Report<"append">,
  "chunks" | "state" | "usage" | "usageByModel" | "tools" | "model"
>;

/** Adds what a live run has produced. A batch of deltas changes nothing but the draft. */
export function append(change: Change, progress: Progress): void {
  const { chunks = [], state, usage, usageByModel, tools, model } = progress;
  const turn = openTurn(change);
  const { attempt } = turn;
  if (model) recordModelUse(change, model);
  if (chunks.some(isVisible)) keepTrial(change);
  if (tools) attempt.tools = tools;
  if (usage) turn.run.stepUsage = addUsage(turn.run.stepUsage, usage);
  appendChunks(
    change,
    chunks.flatMap((chunk) => readChunk(change, chunk)),
  );
  if (state !== undefined) setState(change, state);
  if (usageByModel) attempt.usageByModel = addUsageByModel(attempt.usageByModel, usageByModel);
  if (usage) {
    attempt.usage = addUsage(attempt.usage, usage);
    attempt.countedParts = change.draft?.parts.length ?? 0;
  }
  // Enough new text shows progress, as a finished step does (C5). All text in the draft is this attempt's.
  if (turn.retries > 0 && textChars(change) >= FIXED_LIMITS.progressChars) turn.retries = 0;
}

function textChars({ draft }: Change): number {
  return sum(draft?.parts ?? [], (part) => (part.type === "text" ? part.text.length : 0));
}

/** Records what a chunk says about the run, and returns the chunks that belong in the log for it. */
function readChunk(change: Change, chunk: Chunk): Chunk[] {
  const turn = openTurn(change);
  const { run } = turn;
  switch (chunk.type) {
    case "start":
      return [{ ...chunk, messageId: change.draft?.id }];
    case "start-step":
      run.isInStep = true;
      return [chunk];
    case "finish-step":
      turn.steps++;
      if (change.head.parent) change.head.parent.steps++;
      turn.retries = 0;
      run.isInStep = turn.attempt.retry = undefined;
      return [chunk];
    case "finish":
      run.finishReason = chunk.finishReason;
      return [chunk];
    case "error":
      run.failure ??= { code: "provider_error", message: redact(chunk.errorText) };
      return [];
    case "tool-output-available": {
      const { toolCallId, output, preliminary, providerExecuted } = chunk;
      const errorText = preliminary || providerExecuted ? undefined : mcpErrorText(output);
      if (errorText === undefined) return [chunk];
      return [{ type: "tool-output-error", toolCallId, errorText: redact(errorText) }];
    }
    case "abort":
      run.failure ??= INCOMPLETE;
      return [];
    default:
      return [chunk];
  }
}
