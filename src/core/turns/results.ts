import { effectRecord } from "../calls/ledger.ts";
import { tellOutcome } from "../calls/wait-notes.ts";
import { tasksOfStep } from "../calls/waits.ts";
import { addJob } from "../jobs/jobs.ts";
import type { User } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { inboxItems, removeFromInbox } from "../session/inbox.ts";
import { userOfWait } from "../session/open-turn.ts";
import { isOpen, isTask, type TaskWait } from "../session/waits.ts";
import { startResultTurn } from "./turns.ts";

// The result of a task in the background starts a turn of its own. Like a schedule's firing, that turn waits
// until the session is free (W3).

/** The tasks of this one's step whose results are in the inbox, or none while one of that step is still open. */
export function resultsToReport(session: SessionData, waitId: string): TaskWait[] {
  const wait = session.records.waits.get(waitId);
  const tasks = wait && isTask(wait) ? tasksOfStep(session, wait) : [];
  const queued = new Set(inboxItems(session.head, "result").map((item) => item.waitId));
  return tasks.some(isOpen) ? [] : tasks.filter(({ id }) => queued.has(id));
}

/** A result must first pass `admit`, which awaits. So a job starts its turn. */
export function addResultJob(change: Change, waitId: string): void {
  if (!change.records.jobs.get(resultJobKey(waitId)))
    addJob(change, resultJobKey(waitId), { kind: "result", waitId });
}

export function resultJobKey(waitId: string): string {
  return `result:${waitId}`;
}

/** The user whose call it was, if its result can start a turn now. */
export function userOfResult(session: SessionData, waitId: string): User | undefined {
  const { life, turn, crash, hold } = session.head;
  const [wait] =
    life === "live" && !turn && !crash && !hold ? resultsToReport(session, waitId) : [];
  return wait && userOfWait(session, wait);
}

/** Starts the turn. If that is not allowed, the model gets the results as notes in its next turn. */
export function reportResults(change: Change, waitId: string, isAdmitted: boolean): void {
  const { head, settings } = change;
  if (!userOfResult(change, waitId)) return;
  const waits = resultsToReport(change, waitId);
  for (const { id } of waits) removeFromInbox(head, "result", id);
  if (isAdmitted && head.unattendedFirings++ < settings.limits.unattendedFirings) {
    startResultTurn(change, waits);
    return;
  }
  change.logLines.push({
    event: "result-noted",
    waitId,
    why: isAdmitted ? "unattended" : "forbidden",
  });
  for (const { id, task } of waits) {
    const { effect } = effectRecord(change, task.effectId);
    tellOutcome(change, { approvalId: id, tool: effect.tool, effectId: effect.id }, "withdrawn");
  }
}
