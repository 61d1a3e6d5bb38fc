import { toolCallOf } from "../fold/tool-parts.ts";
import { missing, refuse } from "../protocol/errors.ts";
import type { Chunk, Empty, Outcome, User } from "../protocol/types.ts";
import { type Actor, mayDecide } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emitOutput, openTurn, turnRecord } from "../session/open-turn.ts";
import { type ChildWait, isChild, isOpen, isTask, type TaskWait } from "../session/waits.ts";
import { effectRecord } from "./ledger.ts";
import { childMetadata, putTask, withChildEffects } from "./task-records.ts";
import { rememberPending, tellOutcome } from "./wait-notes.ts";
import { cancelWait, partOfWait } from "./waits.ts";
import { cancelledText, interruptedText, RUNNING } from "./wording.ts";

// How a task moves to the background, and how it is cancelled (W3, W4).

export function blockingTasks({ records }: SessionData): TaskWait[] {
  return records.waits.withStatus("blocking").filter(isTask);
}

/** A turn's waits for children, open or closed, oldest first. */
export function childWaitsOfTurn(session: SessionData, turnId: string): ChildWait[] {
  const { head, draft, records } = session;
  const replyIds = (turnRecord(session, turnId).timelines ?? []).map(({ messageId }) => messageId);
  if (draft && head.turn?.id === turnId) replyIds.push(draft.id);
  return replyIds.flatMap((id) => records.waits.ofReply(id)).filter(isChild);
}

export function blockingTaskOf(session: SessionData, toolCallId: string): TaskWait | undefined {
  return blockingTasks(session).find((wait) => wait.toolCallId === toolCallId);
}

/**
 * Gives the draft's call the result "running", so that the chat can go on. Pass `chunk` to give it another
 * result.
 */
export function moveTaskToBackground(
  change: Change,
  wait: TaskWait,
  chunk: Chunk = {
    type: "tool-output-available",
    toolCallId: wait.toolCallId,
    output: RUNNING,
    ...childMetadata(wait),
  },
): void {
  const part = partOfWait(change, wait);
  const record = effectRecord(change, wait.task.effectId);
  change.records.effects.put({ ...record, toolCallId: "" });
  emitOutput(change, [chunk]);
  rememberPending(change, {
    approvalId: wait.id,
    tool: toolCallOf(part).toolName,
    effectId: record.effect.id,
  });
  putTask(change, {
    ...wait,
    status: "background",
    saved: { part, savedAt: change.now, isAnnounced: true },
  });
}

/**
 * For a send, a takeover or a stop that ends the open turn. Only a stop by someone who could approve a call
 * cancels its task.
 */
export function keepTasksThroughInterrupt(change: Change, stoppedBy: User | null): number {
  const kept = blockingTasks(change).filter(
    (wait) => !stoppedBy || !mayCancel(change, wait, stoppedBy),
  );
  for (const wait of kept) moveTaskToBackground(change, wait);
  return kept.length;
}

/** For an attempt that is ending. A stop cancels the tasks that are left, and any other ending keeps them. */
export function closeTasks(change: Change, outcome: Outcome): void {
  for (const wait of blockingTasks(change)) {
    const { toolCallId, task } = wait;
    if (outcome === "stopped") cancelTask(change, wait);
    else if (task.child || !openTurn(change).run.runningCalls.includes(toolCallId))
      moveTaskToBackground(change, {
        ...wait,
        task: { ...task, wasCutOff: outcome === "crashed" },
      });
    else {
      // `start` has not returned, so the job may not exist. Its token stays valid in case it does (W1).
      const { waitId: _waitId, ...record } = effectRecord(change, task.effectId);
      moveTaskToBackground(change, wait, {
        type: "tool-output-error",
        toolCallId,
        errorText: interruptedText(record.effect.repeatable),
      });
      change.records.effects.put(record);
    }
  }
}

/** The command that cancels one task. */
export function cancelTaskOnRequest(
  change: Change,
  { waitId }: { waitId: string },
  { user }: Actor,
): Empty {
  const wait = requireTask(change, waitId);
  if (!mayCancel(change, wait, user))
    refuse("forbidden", "Only someone who may approve this call may cancel it.");
  if (!isOpen(wait)) refuse("conflict", "That wait is no longer open.");
  cancelTask(change, wait);
  return {};
}

/** Cancels a task, and tells the model: by its call's result, or else by a note. */
export function cancelTask(change: Change, wait: TaskWait): void {
  const { toolCallId, id: approvalId, task } = wait;
  const { toolName: tool } = toolCallOf(partOfWait(change, wait));
  cancelWait(change, wait);
  const text = cancelledText(effectRecord(change, task.effectId).effect.repeatable);
  const errorText = withChildEffects(change, wait, text);
  if (wait.status === "blocking") {
    openTurn(change).run.hasUnreadAnswer = true;
    emitOutput(change, [
      { type: "tool-output-error", toolCallId, errorText, ...childMetadata(wait) },
    ]);
    return;
  }
  if (errorText !== text) {
    const closed = requireTask(change, wait.id);
    change.records.waits.put({ ...closed, task: { ...closed.task, errorText } });
  }
  const pending = { approvalId, tool, effectId: task.effectId };
  tellOutcome(change, pending, "withdrawn", change.head.turn?.id);
}

export function requireTask({ records }: SessionData, waitId: string): TaskWait {
  const wait = records.waits.get(waitId);
  return wait && isTask(wait) ? wait : missing("wait");
}

function mayCancel(session: SessionData, wait: TaskWait, user: User): boolean {
  const { tool: toolName, input } = effectRecord(session, wait.task.effectId).effect;
  return mayDecide(session, { user }, { toolCallId: wait.toolCallId, toolName, input });
}
