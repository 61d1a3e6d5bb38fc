import type { Empty, User } from "../protocol/types.ts";
import { creatorRole } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { emptyHead } from "../session/head.ts";
import { NOTICE_KINDS } from "../session/jobs.ts";
import { removeFromDirectory } from "./directory.ts";
import { addEventJob } from "./hook-events.ts";
import { addJob, removeJob } from "./jobs.ts";
import { setState } from "./memory.ts";
import { toolPartsOf } from "./open-turn.ts";
import { readySnapshot, takeSnapshot } from "./snapshots.ts";
import { endAttempt } from "./turns.ts";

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

/** S6. The copy is made after this commit. Fixing its id here lets a retry finish the same fork. */
export function planFork(
  change: Change,
  body: { snapshotId: string; sessionId?: string },
): { sessionId: string } {
  readySnapshot(change, body.snapshotId);
  return { sessionId: body.sessionId ?? change.newId() };
}

/** A5. What stays is a head with no members, and the notices that are not yet out (D2). */
export function deleteSession(change: Change): Empty {
  const { head } = change;
  if (head.turn) endAttempt(change, "stopped");
  for (const key of change.records.jobs.keysExcept(NOTICE_KINDS)) removeJob(change, key);
  for (const { userId } of head.members) removeFromDirectory(change, { userId });
  if (head.team?.id) removeFromDirectory(change, { team: head.team.id });
  addEventJob(change, { type: "session.deleted", data: {} });
  change.records.clear();
  const { id, runnerKey, counts, jobsDueAt } = head;
  change.head = { ...emptyHead(), life: "deleted", id, runnerKey, counts, jobsDueAt };
  change.events.length = 0;
  change.logLines.push({ event: "deleted", sessionId: id });
  return {};
}

/** D2. One job watches, and moves itself on when it finds the session in use. So a turn costs no row. */
export function watchIdleness(change: Change, from = change.head.updatedAt): void {
  const { head, settings } = change;
  if (head.mayExpire || settings.retentionMs === null) return;
  head.mayExpire = true;
  addJob(change, "expiry", { kind: "expiry" }, Math.ceil(from + settings.retentionMs));
}

export function expireIfIdle(change: Change): void {
  const { head, records, settings, now } = change;
  head.mayExpire = false;
  if (head.life !== "live" || settings.retentionMs === null) return;
  const asks = toolPartsOf(change).some(({ state }) => state === "approval-requested");
  const hasWork =
    head.turn?.phase === "running" ||
    asks ||
    head.parked.length + records.schedules.all().length > 0;
  if (hasWork) watchIdleness(change, now);
  else if (now - head.updatedAt < settings.retentionMs) watchIdleness(change);
  else deleteSession(change);
}
