import type { Empty, User } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { emptyHead } from "../session/head.ts";
import { removeFromDirectory } from "./directory.ts";
import { setState } from "./memory.ts";
import { readySnapshot, takeSnapshot } from "./snapshots.ts";
import { endAttempt } from "./turns.ts";

/** Makes the session exist. Until this commit, whatever its tables hold is invisible. */
export function initializeSession(change: Change, sessionId: string, owner: User): void {
  const { head } = change;
  head.id = sessionId;
  head.log = change.newId();
  head.life = "live";
  head.runnerKey = change.newId();
  head.members = [{ userId: owner.id, role: "owner", unreadSeq: 0, sinceSeq: 0 }];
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

/** A5. What stays is a head with no members, and the jobs that are not yet done. */
export function deleteSession(change: Change): Empty {
  const { head } = change;
  if (head.turn) endAttempt(change, "stopped");
  for (const { userId } of head.members) removeFromDirectory(change, userId);
  change.records.clear();
  const { id, runnerKey, counts, jobsDueAt } = head;
  change.head = { ...emptyHead(), life: "deleted", id, runnerKey, counts, jobsDueAt };
  change.events.length = 0;
  change.logLines.push({ event: "deleted", sessionId: id });
  return {};
}
