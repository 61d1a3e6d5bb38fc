import { currentStep } from "../fold/fold-part.ts";
import { isNested, isSettled, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { missing, refuse, StetError } from "../protocol/errors.ts";
import { CHILD_PREFIX, WAIT_TOKEN_PREFIX } from "../protocol/events.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Chunk, Empty, Outcome, User } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import { mayDecide } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emitOutput, findCall, openTurn } from "../session/open-turn.ts";
import type { EffectRecord } from "../session/records.ts";
import type { Child, Task } from "../session/tasks.ts";
import { isOpen, isTask, openTasks, type TaskWait } from "../session/waits.ts";
import { recordPureCall } from "./announce.ts";
import { effectRecord } from "./ledger.ts";
import { putTask } from "./task-records.ts";
import { rememberPending, tellOutcome } from "./wait-notes.ts";
import { cancelWait, newWait, openWait, partOfWait } from "./waits.ts";
import { CANCELLED, interruptedText, RUNNING } from "./wording.ts";

// How a task opens, moves to the background and is cancelled (W1, W3, W4). `task-results.ts` has how it ends.

/** Opens the wait of a running call that defers its result, or delegates to a child. It is safe to repeat. */
export function openTask(
  change: Change,
  report: Report<"defer">,
  runnerToken: string | null,
): ReportResults["defer"] {
  const { toolCallId, timeoutMs, outputSchema, background, delegate } = report;
  const part = findCall(change, toolCallId);
  if (!part || isSettled(part) || !openTurn(change).run.runningCalls.includes(toolCallId))
    refuse("failed_precondition", "That call is not running.");
  const known = blockingTaskOf(change, toolCallId);
  const refusal = known ? undefined : refusalOf(change, part, report);
  if (refusal) return { error: refusal.toJSON() };
  const token = WAIT_TOKEN_PREFIX + change.newId();
  const record = part.effectId
    ? effectRecord(change, part.effectId)
    : recordPureCall(change, part, report.epoch, runnerToken);
  const task: Task = {
    effectId: record.effect.id,
    step: currentStep(change.draft?.parts ?? []),
    deadline: delegate ? null : change.now + Math.ceil(timeoutMs ?? 0),
    isBackground: background,
    ...(delegate
      ? { child: newChild(change, record, delegate) }
      : { token: fingerprint(token), outputSchema }),
  };
  if (known) {
    change.records.waits.put({ ...known, task: { ...known.task, token: task.token } });
    return { id: known.id, token };
  }
  const wait = {
    ...newWait(change, delegate ? "child" : "deferred", change.newId(), part),
    task,
  } as TaskWait;
  change.records.effects.put({ ...record, waitId: wait.id });
  openWait(change, wait);
  putTask(change, wait);
  return { id: wait.id, token };
}

/** A refusal fails only the tool, which has not started anything yet. */
function refusalOf(
  session: SessionData,
  part: ToolPart,
  { delegate, timeoutMs }: Report<"defer">,
): StetError | undefined {
  const { head, records, settings } = session;
  const { openTasks: most } = FIXED_LIMITS;
  if (isNested(part))
    return new StetError("invalid", "Only the main model's calls can defer or delegate.");
  if (openTasks(records.waits).length >= most)
    return new StetError("busy", `A session has at most ${most} open waits.`);
  if (!delegate)
    return timeoutMs
      ? undefined
      : new StetError("invalid", "timeoutMs: a deferred call needs a deadline.");
  if (!settings.agents.includes(delegate.agent))
    return new StetError("invalid", `There is no agent named ${JSON.stringify(delegate.agent)}.`);
  if ((head.parent?.depth ?? 0) < settings.limits.depth) return undefined;
  return new StetError(
    "failed_precondition",
    `Agents may delegate at most ${settings.limits.depth} levels deep.`,
  );
}

/** Its id follows from the call's key, so nothing starts the same child twice (G1). */
function newChild(
  { head }: SessionData,
  record: EffectRecord,
  { agent, ...input }: NonNullable<Report<"defer">["delegate"]>,
): Child {
  const hash = fingerprint([head.parent?.rootId ?? head.id, record.effect.id, agent]);
  return {
    sessionId: CHILD_PREFIX + hash.slice(0, 32),
    agent,
    input: { ...input, isRerun: record.firstResult !== undefined },
    counted: { usage: {}, usageByModel: {}, steps: 0, number: 0, epoch: 0 },
  };
}

export function blockingTasks({ records }: SessionData): TaskWait[] {
  return records.waits.withStatus("blocking").filter(isTask);
}

export function blockingTaskOf(session: SessionData, toolCallId: string): TaskWait | undefined {
  return blockingTasks(session).find((wait) => wait.toolCallId === toolCallId);
}

/** Gives the draft's call the result "running", so that the chat can go on. `chunk` says something else in its place. */
export function moveTaskToBackground(
  change: Change,
  wait: TaskWait,
  chunk: Chunk = { type: "tool-output-available", toolCallId: wait.toolCallId, output: RUNNING },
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

/** For a send, a takeover or a stop that ends the open turn. Only a stop by someone who could approve a call cancels its task. */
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
  if (wait.status === "blocking") openTurn(change).run.hasUnreadAnswer = true;
  cancelTask(change, wait);
  return {};
}

/** Cancels a task, and tells the model: by its call's result, or else by a note. */
export function cancelTask(change: Change, wait: TaskWait): void {
  const { toolCallId, id: approvalId, task } = wait;
  const { toolName: tool } = toolCallOf(partOfWait(change, wait));
  cancelWait(change, wait);
  if (wait.status === "blocking")
    emitOutput(change, [{ type: "tool-output-error", toolCallId, errorText: CANCELLED }]);
  else
    tellOutcome(
      change,
      { approvalId, tool, effectId: task.effectId },
      "withdrawn",
      change.head.turn?.id,
    );
}

export function requireTask({ records }: SessionData, waitId: string): TaskWait {
  const wait = records.waits.get(waitId);
  return wait && isTask(wait) ? wait : missing("wait");
}

function mayCancel(session: SessionData, wait: TaskWait, user: User): boolean {
  const { tool: toolName, input } = effectRecord(session, wait.task.effectId).effect;
  return mayDecide(session, { user }, { toolCallId: wait.toolCallId, toolName, input });
}
