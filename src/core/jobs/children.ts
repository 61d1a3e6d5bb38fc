import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Job } from "../session/jobs.ts";
import type { Wait } from "../session/waits.ts";
import { addJob } from "./jobs.ts";

/**
 * Adds a job that sends a child the current state of its wait. A newer job replaces an older one. `isStop` says
 * that the wait has just closed while the child may be at work.
 */
export function updateChild(
  change: Change,
  { id: waitId, task }: Wait,
  { isStop = false } = {},
): void {
  const child = task?.child;
  if (!child?.isStarted || child.isDeleted) return;
  const key = childJobKey(child.sessionId);
  const replaced = change.records.jobs.get(key) as Job<"child"> | undefined;
  const mayActUntil = isStop ? lastClearanceEnd(change) : replaced?.mayActUntil;
  addJob(change, key, { kind: "child", childId: child.sessionId, waitId, mayActUntil });
}

/**
 * Adds a job that deletes a child, even after its parent is gone (G7). Returns the wait with `isDeleted` set.
 */
export function deleteChild(change: Change, wait: Wait): Wait {
  const { task } = wait;
  if (!task?.child) return wait;
  const { sessionId: childId, isStarted, isDeleted } = task.child;
  const job = { kind: "delete-child", childId, mayActUntil: lastClearanceEnd(change) } as const;
  if (isStarted && !isDeleted) addJob(change, childJobKey(childId), job);
  return { ...wait, task: { ...task, child: { ...task.child, isDeleted: true } } };
}

/**
 * How much longer a stopped or deleted child could start an effect, on a clearance that was already on its way.
 * It is 0 once every such child has confirmed its order (G3).
 */
export function stoppingMs({ head, records, settings, now }: SessionData): number {
  if (head.jobsDueAt === null || settings.agents.length === 0) return 0;
  return Math.min(Math.max(0, records.jobs.childrenMayActUntil() - now), FIXED_LIMITS.clearanceMs);
}

function lastClearanceEnd({ now }: SessionData): number {
  return now + FIXED_LIMITS.clearanceMs;
}

function childJobKey(childId: string): string {
  return `child:${childId}`;
}
