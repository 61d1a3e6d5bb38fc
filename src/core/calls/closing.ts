import type { JSONValue } from "ai";
import { withNote } from "../context/results.ts";
import { denialChunks, isSettled, isToolPart, type ToolPart } from "../fold/tool-parts.ts";
import type { Chunk, Outcome, Part } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { isWaiting } from "../session/head.ts";
import { emitOutput, toolPartsOf } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { saveApprovedCalls } from "./background.ts";
import { abandonRunningEffects } from "./ledger.ts";
import { replayNote } from "./replays.ts";
import { closeTasks } from "./tasks.ts";
import { syncWaits } from "./waits.ts";
import { interruptedText } from "./wording.ts";

const UNFINISHED = "The call was interrupted before it finished.";

/** Call this when a run is over. Each call that it started and did not finish gets an unknown outcome (E2). */
export function abandonRunningCalls(change: Change): void {
  const interrupted = abandonRunningEffects(change).map(({ toolCallId, effect }) =>
    interruptionChunk(toolCallId, interruptedText(effect.repeatable)),
  );
  emitOutput(change, interrupted);
  emitOutput(
    change,
    toolPartsOf(change).flatMap((part) => undeliveredResult(change, part)),
  );
}

/** A call whose effect is `done` gets the stored result, though its runner never reported back (E7). */
function undeliveredResult({ records }: Change, part: ToolPart): Chunk[] {
  const { effectId, toolCallId } = part;
  const record = effectId && !isSettled(part) ? records.effects.get(effectId) : undefined;
  if (record?.effect.status !== "done" || record.toolCallId !== toolCallId) return [];
  records.effects.put({ ...record, toolCallId: "" });
  const { output = null } = record.effect;
  const modelOutput = withNote(
    { output: record.outputForModel ?? output },
    replayNote(record),
  ) as JSONValue;
  const providerMetadata = part.replayed && { stet: { modelOutput } };
  return [{ type: "tool-output-available", toolCallId, output, providerMetadata }];
}

/** Ends the attempt's draft. Gives every part of the draft a final state, and cancels its waits. */
export function closeDraft(change: Change, outcome: Outcome): void {
  // These two must come before `abandonRunningCalls`, because they use the running effects to tell which
  // calls have started. For a stop, `keepWaitsThroughInterrupt` has already saved the approved calls.
  if (outcome !== "stopped") saveApprovedCalls(change, outcome);
  if (toolPartsOf(change).length > 0) closeTasks(change, outcome);
  abandonRunningCalls(change);
  const wasWaiting = isWaiting(change.head);
  const chunks = mustExist(change.draft, "the draft").parts.flatMap((part): Chunk[] => {
    if (!isToolPart(part)) return endOfStream(part);
    if (isSettled(part)) return [];
    if (part.state === "approval-requested" || (wasWaiting && part.state !== "input-streaming")) {
      return denialChunks(part, "The turn ended before this call could run.");
    }
    return [interruptionChunk(part.toolCallId, UNFINISHED)];
  });
  emitOutput(change, chunks);
  if (toolPartsOf(change).length > 0) syncWaits(change);
}

/** For a step that was cut off after it had shown text. The text stays, and the calls that it had begun do not run. */
export function endOpenText(change: Change): void {
  const chunks = mustExist(change.draft, "the draft").parts.flatMap((part): Chunk[] => {
    if (!isToolPart(part)) return endOfStream(part);
    return isSettled(part) ? [] : [interruptionChunk(part.toolCallId, UNFINISHED)];
  });
  emitOutput(change, chunks);
  syncWaits(change);
}

function endOfStream(part: Part): Chunk[] {
  if ((part.type !== "text" && part.type !== "reasoning") || part.state !== "streaming") return [];
  return [{ type: `${part.type}-end`, id: (part as { id?: string }).id ?? "" }];
}

function interruptionChunk(toolCallId: string, errorText: string): Chunk {
  const providerMetadata = { stet: { interrupted: true } };
  return { type: "tool-output-error", toolCallId, errorText, providerMetadata };
}
