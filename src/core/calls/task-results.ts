import { noted } from "../context/notes.ts";
import { acceptFiles } from "../files/store.ts";
import { patched } from "../fold/fold-part.ts";
import { toolCallOf } from "../fold/tool-parts.ts";
import { currentState } from "../memory/state.ts";
import { refuse } from "../protocol/errors.ts";
import { jsonBytes, requireSize } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { redact } from "../protocol/redact.ts";
import type { Chunk, Effect } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { emitOutput, findCall } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { isOpen, RESUMED_CALL_PREFIX, type TaskWait } from "../session/waits.ts";
import { pick } from "../view/outside.ts";
import { requireOutput, resultChunkOf } from "./client-calls.ts";
import { recordLateCompletion, storeLateOutcome } from "./effect-notes.ts";
import {
  effectRecord,
  openTurnUse,
  putEffect,
  sameResultNote,
  unlessErased,
  withCompletionMark,
  withStatus,
  withUse,
} from "./ledger.ts";
import { replyHasRoom } from "./reply-chunks.ts";
import { childMetadata, putTask, withChildEffects } from "./task-records.ts";
import { requireTask } from "./tasks.ts";
import { answerWait } from "./waits.ts";
import { TIMED_OUT, unknownOutcomeText } from "./wording.ts";
import { takeFilesText } from "./workspace-calls.ts";

export interface TaskReport {
  waitId: string;
  progress?: unknown;
  output?: unknown;
  errorText?: string;
}

/** How a task ended. With any status but `done`, the model reads `errorText`. */
export type TaskResult = { status: Effect["status"]; output?: unknown; errorText?: string };

/** The command by which a deferred job reports its progress or its result (W2). A refusal leaves the wait open. */
export function reportTask(
  change: Change,
  report: TaskReport,
  { user }: Actor,
): { status: "accepted" | "duplicate" | "late" } {
  const { waitId, progress, output, errorText } = report;
  const wait = requireTask(change, waitId);
  const { task } = wait;
  if (task.child) refuse("failed_precondition", "A child reports for itself.");
  if ([progress, output, errorText].filter((given) => given !== undefined).length !== 1)
    refuse("invalid", "Give one of progress, output and errorText.");
  if (progress !== undefined) {
    requireSize("The progress", progress, FIXED_LIMITS.progressBytes);
    if (isOpen(wait)) putTask(change, { ...wait, task: { ...task, progress } });
    return { status: isOpen(wait) ? "accepted" : "late" };
  }
  if (task.hasResult) return { status: "duplicate" };
  if (errorText === undefined) requireOutput(task.outputSchema, output);
  const { repeatable } = effectRecord(change, task.effectId).effect;
  const result: TaskResult =
    errorText === undefined
      ? { status: "done", output: acceptFiles(change, output, user) }
      : { status: "unknown", errorText: unknownOutcomeText(redact(errorText), repeatable) };
  if (!fitsReply(change, wait, result))
    refuse("too_large", `A reply holds at most ${change.settings.limits.replyBytes} bytes.`);
  deliverResult(change, wait, result);
  return { status: isOpen(wait) ? "accepted" : "late" };
}

export function fitsReply(change: Change, { status }: TaskWait, result: TaskResult): boolean {
  const bytes = jsonBytes(result);
  return status === "blocking"
    ? replyHasRoom(change, bytes)
    : bytes <= change.settings.limits.replyBytes;
}

/**
 * Takes a task's first result. If its wait has closed, the result only sets the effect's outcome and starts
 * no turn (W4).
 */
export function deliverResult(change: Change, given: TaskWait, result: TaskResult): void {
  const wait = { ...given, task: { ...given.task, hasResult: true as const } };
  if (isOpen(wait)) {
    endTask(change, wait, result);
    return;
  }
  change.records.waits.put(wait);
  const record = effectRecord(change, wait.task.effectId);
  const { status, settledBy } = record.effect;
  const output = unlessErased(record, result.output);
  if (result.status === "done" && (status === "unknown" || settledBy !== undefined))
    storeLateOutcome(change, withStatus(record, "done", output), false);
}

export function expireTask(change: Change, wait: TaskWait): void {
  const { repeatable } = effectRecord(change, wait.task.effectId).effect;
  endTask(change, wait, {
    status: "unknown",
    errorText: unknownOutcomeText(TIMED_OUT, repeatable),
  });
}

function endTask(change: Change, open: TaskWait, result: TaskResult): void {
  const { status, output } = result;
  const errorText = result.errorText && withChildEffects(change, open, result.errorText);
  const record = effectRecord(change, open.task.effectId);
  const note = open.task.note ?? (status === "done" ? sameResultNote(record, output) : undefined);
  const wait = { ...open, task: { ...open.task, errorText, note } };
  // If a crash left the effect unknown, a person may have resolved it since, or another call may have rerun
  // it.
  const isOwn =
    record.waitId === wait.id || (record.effect.status === "unknown" && status === "done");
  if (isOwn) {
    const ended = withStatus(
      { ...record, toolCallId: "" },
      status === "failed" && record.doubted ? "unknown" : status,
      output,
    );
    putEffect(change, withCompletionMark(change, ended, currentState(change)));
  } else if (status === "done" && record.effect.status === "running") {
    // The rerun is still at work, so this is the effect's first result.
    const kept = unlessErased(record, output);
    change.records.effects.put({ ...record, firstResult: { output: kept, isInState: false } });
  }
  if (wait.status === "blocking") emitResult(change, wait);
  else if (status === "done") recordLateCompletion(change, record.effect.id);
  answerWait(change, wait);
}

/** Gives the draft's call its result. People may have changed files while it waited, and the model reads that next (V4). */
function emitResult(change: Change, wait: TaskWait): void {
  const { toolCallId, task } = wait;
  const { errorText, effectId } = task;
  const note = [task.note, takeFilesText(change)].filter(Boolean).join("\n");
  const { effect, firstResult } = effectRecord(change, effectId);
  const chunk: Chunk =
    errorText === undefined
      ? resultChunkOf(
          toolCallId,
          effect.output ?? firstResult?.output ?? null,
          note ? { note } : {},
        )
      : {
          type: "tool-output-error",
          toolCallId,
          errorText: note ? `${errorText}\n${noted(note)}` : errorText,
          ...childMetadata(wait),
        };
  change.draftBytes += jsonBytes(chunk);
  emitOutput(change, [chunk]);
}

/**
 * Starts a new draft with the saved calls of tasks that had left their turn, under new ids. One that has
 * ended gets its result, and one that is still open blocks this turn.
 */
export function resumeTasks(change: Change, waits: TaskWait[]): void {
  emitOutput(change, [{ type: "start-step" }]);
  for (const saved of waits) {
    const { part } = mustExist(saved.saved, "a saved call");
    const toolCallId = RESUMED_CALL_PREFIX + change.newId().replaceAll("-", "");
    const call = patched(
      { ...toolCallOf(part), toolCallId },
      { dynamic: part.type === "dynamic-tool" || undefined },
    );
    change.head.turn?.attempt.tools.announced.push(call.toolName);
    emitOutput(change, [{ type: "tool-input-available", ...call, ...pick(part, "title") }]);
    const record = effectRecord(change, saved.task.effectId);
    const holder = {
      messageId: mustExist(change.draft, "the draft").id,
      toolCallId: isOpen(saved) ? toolCallId : "",
    };
    putEffect(
      change,
      { ...record, ...holder, uses: withUse(record.uses, openTurnUse(change)) },
      findCall(change, toolCallId),
    );
    const wait = { ...saved, toolCallId, task: { ...saved.task, wasCutOff: undefined } };
    if (isOpen(wait)) putTask(change, { ...wait, status: "blocking", saved: undefined });
    else emitResult(change, wait);
  }
}
