import { keepWaitsThroughInterrupt } from "../calls/background.ts";
import { closeDraft } from "../calls/closing.ts";
import { keepTasksThroughInterrupt } from "../calls/tasks.ts";
import { completeUsage } from "../context/model-use.ts";
import { anchorStepCut } from "../context/plan.ts";
import { planAfterTurn } from "../context/summaries.ts";
import { finalizeDraft } from "../fold/draft.ts";
import { hasOutput } from "../fold/fold.ts";
import { patched } from "../fold/fold-part.ts";
import { isSettled } from "../fold/tool-parts.ts";
import { addJob } from "../jobs/jobs.ts";
import { addMessage, addNote } from "../memory/entries.ts";
import { snapshotAfterTurn } from "../memory/snapshots.ts";
import { filesOfTurn } from "../memory/workspace-reads.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Failure } from "../protocol/reports.ts";
import type { Outcome, Turn, User } from "../protocol/types.ts";
import { addUsage, addUsageByModel } from "../protocol/usage.ts";
import type { Change } from "../session/change.ts";
import { isWaiting } from "../session/head.ts";
import { openTurn, toolPartsOf, turnRecord } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import type { Timeline } from "../session/timeline.ts";
import type { OpenTurn } from "../session/turn.ts";
import { emitVersions } from "../session/versions.ts";
import { takeLateUsage } from "./late-usage.ts";
import { releaseRun } from "./lease.ts";

/**
 * Ends the open turn at a person's request. If `by` is null, every open approval moves to
 * the background (O3).
 */
export function interruptTurn(change: Change, by: User | null, { isStop = false } = {}): void {
  const wasWaiting = isWaiting(change.head);
  const kept =
    keepWaitsThroughInterrupt(change, by) + keepTasksThroughInterrupt(change, isStop ? by : null);
  // If the reply was only waiting for those calls, it is complete.
  const isComplete = wasWaiting && kept > 0 && toolPartsOf(change).every(isSettled);
  endTurn(change, isComplete ? "completed" : "stopped");
}

/** Ends a turn that did not crash. The end of the commit starts whatever is next in the inbox. */
export function endTurn(
  change: Change,
  outcome: Exclude<Outcome, "crashed">,
  failure?: Failure,
): void {
  const { limits } = openTurn(change).attempt.prompt;
  endAttempt(change, outcome, failure);
  planAfterTurn(change, outcome === "completed", limits);
  snapshotAfterTurn(change);
}

/** Stores the draft as a message, and records how the attempt ended (T3). */
export function endAttempt(change: Change, outcome: Outcome, failure?: Failure): void {
  const { head } = change;
  const open = openTurn(change);
  completeUsage(change, outcome);
  const messageId = storeDraft(change, outcome);
  const timelines = withTimeline(change, outcome, messageId !== null);
  const position = messageId === null ? null : head.memory.position;
  if (outcome !== "completed") addNote(change, { kind: "interrupted", outcome }, open.id);
  const record = turnRecord(change, open.id);
  const { given, instructionsId } = open.attempt.prompt;
  const changedFiles = (head.workspace && filesOfTurn(change, open.id).length) || undefined;
  // An export stops the turn in a dry run. With no time, two exports of an unchanged session are equal.
  const endedAt = change.dryRun ? undefined : change.now;
  const turn = endedTurn(patched(record.turn, { endedAt, changedFiles }), open, outcome, failure);
  change.records.turns.put({
    ...record,
    turn,
    timelines,
    given: given && { ...given, instructionsId },
  });
  change.emit({ type: "turn-ended", turnId: turn.id, outcome, turn, position });
  if (position !== null) emitVersions(change, { position });
  head.turn = null;
  head.failedTurnId = outcome === "failed" ? turn.id : null;
  releaseRun(change);

  const { startedAt } = open.attempt;
  const usage = addUsage(open.attempt.usage, takeLateUsage(change, record.user.id));
  change.logLines.push({
    event: "turn-ended",
    turnId: turn.id,
    messageId,
    outcome,
    attempt: turn.attempts,
    durationMs: change.now - startedAt,
    ...usage,
    code: turn.error?.code,
    cause: failure?.cause,
  });
  if (change.settings.hasCollector) {
    // A crashed turn is usually continued soon, and its trace is then sent once, whole.
    const dueAt = outcome === "crashed" ? change.now + FIXED_LIMITS.crashedTraceMs : undefined;
    addJob(change, `trace:${turn.id}`, { kind: "trace", turnId: turn.id }, dueAt);
  }
  if (change.settings.hasTurnEndHook) {
    const { user, metadata } = record;
    const ending = { sessionId: head.id, turn, messageId, usage, user, metadata };
    addJob(change, `turn:${turn.id}:${turn.attempts}`, { kind: "onTurnEnd", ending });
  }
}

/** The open turn's timelines, with that of the draft, which is ending. */
export function withTimeline(
  change: Change,
  outcome: Timeline["outcome"],
  isStored: boolean,
): Timeline[] {
  const { id, run, attempt } = openTurn(change);
  const { turn, timelines = [] } = turnRecord(change, id);
  const { id: messageId, createdAt: startedAt } = mustExist(change.draft, "the draft");
  const marks = isStored ? undefined : change.marks;
  const usage = outcome === "completed" ? undefined : run.stepUsage;
  const cutStep = usage && { model: attempt.prompt.model, usage };
  return [
    ...timelines,
    { attempt: turn.attempts, messageId, startedAt, endedAt: change.now, outcome, marks, cutStep },
  ];
}

/** Returns the message's id, or null if the draft shows nothing and so is not stored. */
function storeDraft(change: Change, outcome: Outcome): string | null {
  closeDraft(change, outcome);
  const draft = mustExist(change.draft, "the draft");
  if (!hasOutput(draft.parts)) return null;
  addMessage(change, (position) => finalizeDraft(draft, outcome, position), {
    marks: change.marks,
  });
  anchorStepCut(change);
  change.head.lastAssistantAt = change.now;
  return draft.id;
}

function endedTurn(
  turn: Turn,
  { attempt, run }: OpenTurn,
  outcome: Outcome,
  failure?: Failure,
): Turn {
  const ended: Turn = { ...turn, outcome };
  const usage = addUsage(turn.usage, attempt.usage);
  if (Object.keys(usage).length > 0) ended.usage = usage;
  if (attempt.usageByModel)
    ended.usageByModel = addUsageByModel(turn.usageByModel, attempt.usageByModel);
  if (failure) ended.error = { code: failure.code ?? "runner_error", message: failure.message };
  if (outcome === "completed" && run.finishReason) ended.finishReason = run.finishReason;
  if (attempt.prompt.model) ended.model = attempt.prompt.model;
  return ended;
}
