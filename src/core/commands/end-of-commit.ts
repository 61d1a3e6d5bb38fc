import { failOnClientCall, recordChangesForParent } from "../agents/child.ts";
import { startAndUpdateChildren } from "../agents/parent.ts";
import { awaitsPerson, watchIdleness } from "../archive/lifecycle.ts";
import { WAIT_POLICIES } from "../calls/wait-policies.ts";
import { isOnlyDeltas } from "../fold/reduce.ts";
import { updateDirectory, updateTeamDirectory } from "../jobs/directory.ts";
import { addEventJobs } from "../jobs/hook-events.ts";
import { markUnread } from "../memory/entries.ts";
import type { SessionEvent } from "../protocol/events.ts";
import { isCustomerSession } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { type Head, statusOf } from "../session/head.ts";
import { updateActivity } from "../turns/activity.ts";
import { takeNext } from "../turns/inbox.ts";
import { waitsOnlyForTasks } from "../view/waits.ts";

const ACTIVITY = new Set<SessionEvent["type"]>([
  "message",
  "turn-started",
  "turn-ended",
  "reverted",
]);
const LISTED = new Set<SessionEvent["type"]>([...ACTIVITY, "title", "access-changed", "erased"]);

/**
 * Adds what follows from any change, whichever rule made it: the next turn, the status, the lists of
 * sessions and the hooks' events. `before` is the head that the commit began with.
 */
export function endCommit(change: Change, before: Head): void {
  const { head, events } = change;
  if (head.life !== "live") return;
  if (head.parent) failOnClientCall(change);
  takeNext(change);
  startAndUpdateChildren(change);
  const status = statusOf(head);
  const isNewStatus = status !== statusOf(before);
  const isQuiet = !isNewStatus && events.every(isOnlyDeltas);
  if (updateActivity(change) || isNewStatus)
    change.emit({ type: "status", status, activity: head.turn?.activity ?? null });
  if (head.parent) recordChangesForParent(change, head.parent);
  if (isQuiet) return;
  // A reply that waits for a person counts as unread, though it is still a draft.
  if (isNewStatus && status === "waiting" && !waitsOnlyForTasks(change)) markUnread(change, {});
  if (events.some(({ type }) => ACTIVITY.has(type))) head.updatedAt = change.now;
  head.needsAttention = status === "crashed" || head.failedTurnId !== null || awaitsPerson(change);
  updateLists(change, before);
  addEventJobs(
    change,
    change.changedWaits.filter(({ kind }) => WAIT_POLICIES[kind].needsPerson),
  );
  watchIdleness(change);
}

function updateLists(change: Change, before: Head): void {
  const { head, events } = change;
  const listed = events.filter(({ type }) => LISTED.has(type));
  const isNewStatus = statusOf(head) !== statusOf(before);
  if (listed.length === 0 && !isNewStatus && head.needsAttention === before.needsAttention) return;
  const isOnlyForStaff =
    !isNewStatus && listed.every((event) => event.type === "message" && event.message.to);
  if (!isCustomerSession(head) || !isOnlyForStaff) {
    for (const member of head.members) updateDirectory(change, member);
  }
  updateTeamDirectory(change);
}
