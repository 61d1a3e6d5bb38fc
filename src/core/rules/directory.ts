import type { SessionSummary } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import type { Membership } from "../session/head.ts";
import { statusOf } from "../session/head.ts";
import { addJob } from "./jobs.ts";

/** Tells a member's directory how the session stands. Its times are the commit's, not the job's. */
export function updateDirectory(change: Change, { userId, role, unreadSeq }: Membership): void {
  const { id, title, updatedAt, lastAssistantAt } = change.head;
  const status = statusOf(change.head);
  const unread = unreadSeq > 0;
  addDirectoryJob(change, userId, { id, title, status, role, unread, updatedAt, lastAssistantAt });
}

export function removeFromDirectory(change: Change, userId: string): void {
  addDirectoryJob(change, userId, null);
}

function addDirectoryJob(change: Change, userId: string, summary: SessionSummary | null): void {
  if (!change.settings.hasDirectory) return;
  const sessionId = change.head.id;
  addJob(change, `directory:${userId}`, { kind: "directory", userId, sessionId, summary });
}
