import { watchIdleness } from "../archive/lifecycle.ts";
import { isOnlyDeltas } from "../fold/reduce.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { updateDirectory, updateTeamDirectory } from "../jobs/directory.ts";
import { addEventJobs } from "../jobs/hook-events.ts";
import { addJob, removeJob } from "../jobs/jobs.ts";
import { markUnread } from "../memory/entries.ts";
import type { SessionEvent } from "../protocol/events.ts";
import { wakeSchedules } from "../schedules/schedules.ts";
import { isCustomerSession } from "../session/access.ts";
import type { Change, Loaded } from "../session/change.ts";
import type { Head } from "../session/head.ts";
import { statusOf } from "../session/head.ts";

const ACTIVITY = new Set<SessionEvent["type"]>([
  "message",
  "turn-started",
  "turn-ended",
  "reverted",
]);
const LISTED = new Set<SessionEvent["type"]>([
  ...ACTIVITY,
  "status",
  "title",
  "access-changed",
  "erased",
]);

/** Adds what follows from any change, whichever rule made it: the status, the lists and their jobs. */
export function addDerived(change: Change, before: Loaded): void {
  const { head, events } = change;
  const isOnlyOutput = events.every(isOnlyDeltas) && statusOf(head) === statusOf(before.head);
  if (head.life !== "live" || isOnlyOutput) return;
  const status = statusOf(head);
  if (status !== statusOf(before.head)) {
    change.emit({ type: "status", status });
    // A reply that waits for a person is news to them, though its message has not settled.
    if (status === "waiting") markUnread(change, {});
  }
  if (events.some(({ type }) => ACTIVITY.has(type))) head.updatedAt = change.now;

  const [wasOpen, open] = [openApprovalIds(before), openApprovalIds(change)];
  const approvals = {
    opened: open.filter((id) => !wasOpen.includes(id)),
    closed: wasOpen.filter((id) => !open.includes(id)),
  };
  head.needsAttention =
    open.length > 0 ||
    status === "crashed" ||
    head.hold?.by === null ||
    head.failedTurnId !== null ||
    change.records.effects.unknown().length > 0;
  updateLists(change, before.head);
  timeApprovals(change, approvals);
  addEventJobs(change, approvals);
  wakeSchedules(change);
  watchIdleness(change);
}

function updateLists(change: Change, before: Head): void {
  const { head, events } = change;
  const listed = events.filter(({ type }) => LISTED.has(type));
  if (listed.length === 0 && head.needsAttention === before.needsAttention) return;
  const isAside = listed.every((event) => event.type === "message" && event.message.to);
  for (const member of head.members) {
    if (!isCustomerSession(head) || !isAside) updateDirectory(change, member);
  }
  updateTeamDirectory(change);
}

function openApprovalIds({ head, draft }: Loaded): string[] {
  const asked = (draft?.parts ?? []).flatMap((part) =>
    isToolPart(part) && part.state === "approval-requested" ? part.approval.id : [],
  );
  return [...asked, ...head.parked.flatMap(({ id, decided }) => (decided ? [] : id))];
}

/** The approvals that a commit opened, and those that it closed. Parking does neither. */
export interface ApprovalChanges {
  opened: string[];
  closed: string[];
}

function timeApprovals(change: Change, { opened, closed }: ApprovalChanges): void {
  const { approvalTimeoutMs } = change.settings;
  for (const id of closed) removeJob(change, `approval:${id}`);
  if (approvalTimeoutMs === null) return;
  for (const approvalId of opened) {
    const content = { kind: "approval-timeout", approvalId } as const;
    addJob(change, `approval:${approvalId}`, content, change.now + approvalTimeoutMs);
  }
}
