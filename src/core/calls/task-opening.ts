import { currentStep } from "../fold/fold-part.ts";
import { isNested, isSettled, type ToolPart } from "../fold/tool-parts.ts";
import { refuse, StetError } from "../protocol/errors.ts";
import { CHILD_PREFIX, WAIT_TOKEN_PREFIX } from "../protocol/events.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Change, SessionData } from "../session/change.ts";
import { findCall, openTurn, turnRecord } from "../session/open-turn.ts";
import type { EffectRecord } from "../session/records.ts";
import type { Child, Task } from "../session/tasks.ts";
import { traceparentOfCall } from "../session/trace-ids.ts";
import { openTasks, type TaskWait } from "../session/waits.ts";
import { recordPureCall } from "./announce.ts";
import { effectRecord } from "./ledger.ts";
import { putTask } from "./task-records.ts";
import { blockingTaskOf, childWaitsOfTurn } from "./tasks.ts";
import { newWait, openWait } from "./waits.ts";
import { UNDER_WAY } from "./wording.ts";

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
  if (!record) return { error: new StetError("conflict", UNDER_WAY.message).toJSON() };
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

/**
 * A child's id is derived from the call's key, so the same call never starts two children (G1). A turn that retries
 * the call gets the same child, with its work so far. Another turn, or a rerun of a finished call, gets a new one (G2).
 */
function newChild(
  session: SessionData,
  record: EffectRecord,
  { agent, ...input }: NonNullable<Report<"defer">["delegate"]>,
): Child {
  const { head } = session;
  const turn = turnRecord(session, openTurn(session).id);
  const traceparent = traceparentOfCall(session, turn, record.messageId, record.toolCallId);
  const earlier = childWaitsOfTurn(session, turn.turn.id).filter(
    ({ task }) => task.effectId === record.effect.id && task.child.agent === agent,
  );
  const last = earlier.at(-1)?.task.child;
  const rootId = head.parent?.rootId ?? head.id;
  const hash = fingerprint([rootId, record.effect.id, agent, turn.turn.id, earlier.length]);
  const isRetry = last && !last.isDeleted && record.firstResult === undefined;
  return {
    sessionId: isRetry ? last.sessionId : CHILD_PREFIX + hash.slice(0, 32),
    agent,
    input: { ...input, traceparent },
    counted: { usage: {}, usageByModel: {}, steps: 0, number: 0, epoch: 0 },
  };
}
