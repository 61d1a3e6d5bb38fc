import type { Change } from "../session/change.ts";
import type { Wait } from "../session/waits.ts";
import { addJob } from "./jobs.ts";

/** Adds a job that sends a child the current state of its wait. A newer job replaces an older one. */
export function updateChild(change: Change, { id: waitId, task }: Wait): void {
  const child = task?.child;
  if (!child?.isStarted || child.isDeleted) return;
  addJob(change, childJobKey(child.sessionId), { kind: "child", childId: child.sessionId, waitId });
}

/**
 * Adds a job that deletes a child, even after its parent is gone (G7). Returns the wait with `isDeleted` set.
 */
export function deleteChild(change: Change, wait: Wait): Wait {
  const { task } = wait;
  if (!task?.child) return wait;
  const { sessionId: childId, isStarted, isDeleted } = task.child;
  if (isStarted && !isDeleted)
    addJob(change, childJobKey(childId), { kind: "delete-child", childId });
  return { ...wait, task: { ...task, child: { ...task.child, isDeleted: true } } };
}

function childJobKey(childId: string): string {
  return `child:${childId}`;
}
