import { waitsForPerson } from "../calls/waits.ts";
import { deleteChild } from "../jobs/children.ts";
import { removeFromDirectory } from "../jobs/directory.ts";
import { addCancellationJobs, addEventJob } from "../jobs/hook-events.ts";
import { addJob, removeJob } from "../jobs/jobs.ts";
import { readySnapshot, takeSnapshot } from "../memory/snapshots.ts";
import { setState } from "../memory/state.ts";
import type { Empty, User } from "../protocol/types.ts";
import { creatorRole } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emptyHead, statusOf } from "../session/head.ts";
import { NOTICE_KINDS } from "../session/jobs.ts";
import { openTasks } from "../session/waits.ts";
import { endAttempt } from "../turns/ending.ts";
import { reportLateUsage } from "../turns/late-usage.ts";

/** Makes the session exist. Until this commit, whatever its tables hold is invisible. */
export function initializeSession(change: Change, sessionId: string, owner: User): void {
  const { head } = change;
  head.id = sessionId;
  head.log = change.newId();
  head.life = "live";
  head.runnerKey = change.newId();
  const role = creatorRole(change.settings, owner);
  const place = change.settings.placeOf?.(owner);
  head.members = [{ userId: owner.id, role, unreadSeq: 0, sinceSeq: 0 }];
  head.team = place ? { id: place.team, unreadSeq: 0 } : null;
  head.updatedAt = change.now;
  change.emit({ type: "access-changed" });
}

export function createSession(change: Change, sessionId: string, owner: User): Empty {
  if (change.head.life === "live") return {};
  // A fork or an import that died midway may have left rows.
  change.records.clear();
  initializeSession(change, sessionId, owner);
  setState(change, change.settings.initialState);
  takeSnapshot(change);
  return {};
}

/** The copy is made after this commit. Fixing its id here lets a retry finish the same fork (S6). */
export function planFork(
  change: Change,
  body: { snapshotId: string; sessionId?: string },
): { sessionId: string } {
  readySnapshot(change, body.snapshotId);
  return { sessionId: body.sessionId ?? change.newId() };
}

/**
 * Deletes the session. Only a head with no members stays, with the jobs that have yet to notify others (A5,
 * D2).
 */
export function deleteSession(change: Change): Empty {
  const { head } = change;
  if (head.turn) endAttempt(change, "stopped");
  reportLateUsage(change);
  for (const key of change.records.jobs.keysExcept(NOTICE_KINDS)) removeJob(change, key);
  for (const wait of change.records.waits.children()) deleteChild(change, wait);
  for (const { userId } of head.members) removeFromDirectory(change, { userId });
  if (head.team?.id) removeFromDirectory(change, { team: head.team.id });
  addEventJob(change, { type: "session.deleted", data: {} });
  const cancelled = [
    ...change.cancelledWaitIds,
    ...openTasks(change.records.waits).map(({ id }) => id),
  ];
  addCancellationJobs(change, cancelled);
  change.records.drop();
  const { id, runnerKey, counts, jobsDueAt } = head;
  change.head = { ...emptyHead(), life: "deleted", id, runnerKey, counts, jobsDueAt };
  change.events.length = 0;
  change.logLines.push({ event: "deleted", sessionId: id });
  return {};
}

const EXPIRY_JOB = "expiry";

/**
 * Makes sure that a job will check whether the session has been idle for too long (D2). That job reschedules
 * itself when it finds the session in use, so a turn costs no row.
 */
export function watchIdleness(change: Change): void {
  const { records, settings, now } = change;
  if (settings.retentionMs === null || records.jobs.get(EXPIRY_JOB) || hasOpenWork(change)) return;
  expireAfter(change, now + settings.retentionMs);
}

export function expireIfIdle(change: Change): void {
  const { head, settings, now } = change;
  if (head.life !== "live" || settings.retentionMs === null) return;
  const activeAt = statusOf(head) === "running" ? now : head.updatedAt;
  // The commit that closes the last of the open work starts the watch again.
  if (hasOpenWork(change)) removeJob(change, EXPIRY_JOB);
  else if (now < activeAt + settings.retentionMs)
    expireAfter(change, activeAt + settings.retentionMs);
  else deleteSession(change);
}

function expireAfter(change: Change, time: number): void {
  addJob(change, EXPIRY_JOB, { kind: EXPIRY_JOB }, Math.ceil(time));
}

function hasOpenWork(change: Change): boolean {
  const hasAnswer = change.head.inbox.some((item) => "waitId" in item);
  const hasTask = change.records.waits
    .openKinds()
    .some((kind) => kind === "deferred" || kind === "child");
  return hasAnswer || hasTask || awaitsPerson(change) || change.records.schedules.all().length > 0;
}

/** Whether the session has an open approval, a request for a person, or an effect whose outcome is unknown. */
export function awaitsPerson(session: SessionData): boolean {
  const { head, records } = session;
  const awaitsStaff = head.hold?.by === null || head.hasUnansweredCustomer === true;
  return awaitsStaff || waitsForPerson(session) || records.effects.unknown().length > 0;
}
