import type { Role, SessionSummary } from "../protocol/types.ts";
import { creatorOf, isCustomerSession } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { type Head, type Membership, statusOf } from "../session/head.ts";
import type { ListOwner } from "../session/jobs.ts";
import { shownTitle } from "../view/title.ts";
import { addJob } from "./jobs.ts";

/** Tells a member's directory how the session stands. Its times are the commit's, not the job's. */
export function updateDirectory(change: Change, { userId, role, unreadSeq }: Membership): void {
  const summary = summaryOf(change.head, role, unreadSeq);
  // Any member of a customer's session may be an outsider. Staff have the team's list (O1).
  if (isCustomerSession(change.head)) {
    summary.needsAttention = false;
    summary.title = shownTitle(change.head, true);
  }
  addDirectoryJob(change, { userId }, summary);
}

export function updateTeamDirectory(change: Change): void {
  const { head } = change;
  if (!head.team?.id) return;
  const summary = {
    ...summaryOf(head, "operator", head.team.unreadSeq),
    user: head.team.customerId ?? creatorOf(head),
  };
  addDirectoryJob(change, { team: head.team.id }, summary);
}

export function removeFromDirectory(change: Change, owner: ListOwner): void {
  addDirectoryJob(change, owner, null);
}

function summaryOf(head: Head, role: Role, unreadSeq: number): SessionSummary {
  const { id, updatedAt, lastAssistantAt, needsAttention } = head;
  const unread = unreadSeq > 0;
  return {
    id,
    title: shownTitle(head, false),
    status: statusOf(head),
    role,
    unread,
    needsAttention,
    updatedAt,
    lastAssistantAt,
  };
}

function addDirectoryJob(change: Change, owner: ListOwner, summary: SessionSummary | null): void {
  if (!change.settings.hasDirectory) return;
  const key = owner.team === undefined ? `directory:${owner.userId}` : "team-directory";
  addJob(change, key, { kind: "directory", ...owner, sessionId: change.head.id, summary });
}
