import { effectsKnownTo } from "../calls/known-effects.ts";
import { findContext, fitContext } from "../context/plan.ts";
import { fileIdsIn } from "../files/reference.ts";
import { sweepFiles } from "../files/store.ts";
import { addJob, removeJob } from "../jobs/jobs.ts";
import { setBase, takeSnapshot } from "../memory/snapshots.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { User } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emptyHead } from "../session/head.ts";
import { groupAllVersions } from "../session/versions.ts";
import { titlesOfCopy } from "../view/title.ts";
import { linkReplies } from "./format-1.ts";
import { type ArchiveEnd, type ArchiveItem, type ArchiveTotals, countUpTo } from "./items.ts";
import { initializeSession } from "./lifecycle.ts";
import { RECORD_KINDS } from "./record-kinds.ts";
import { forkSourceOf, linkPages } from "./sources.ts";
import { finishWorkspace } from "./workspace-copy.ts";

const ABANDONED_JOB = "abandoned-archive";

/** A snapshot's memory, with the records that belong to it (S6). */
export function* forkItems(session: SessionData, snapshotId: string): Generator<ArchiveItem, void> {
  const source = forkSourceOf(session, snapshotId);
  for (const [kind, { fork }] of Object.entries(RECORD_KINDS)) {
    for (const value of fork?.(source) ?? []) {
      if (kind !== "files") for (const id of fileIdsIn(value)) source.fileIds.add(id);
      yield { kind, value } as ArchiveItem;
    }
  }
  yield source.end;
}

/** Empties the tables, and adds a job that empties them again if the fork or import never finishes (J1). */
export function beginArchive(change: Change): void {
  change.records.clear();
  addJob(change, ABANDONED_JOB, { kind: ABANDONED_JOB }, change.now + FIXED_LIMITS.jobMs);
}

export function abandonArchive(change: Change): void {
  if (change.head.life === "absent") change.records.clear();
  removeJob(change, ABANDONED_JOB);
}

export function emptyTotals(): ArchiveTotals {
  return { counts: emptyHead().counts, stateBytes: 0, lastMessageId: null, lastAssistantAt: null };
}

/** Makes a session of the records that were stored, in one commit. Until then it does not exist. */
export function finishArchive(
  change: Change,
  { sessionId, owner, origin }: { sessionId: string; owner: User; origin: string },
  {
    title,
    memory,
    baseSnapshotId = "",
    effectsUntold = false,
    untoldResults = [],
    forkedFrom,
    customerId,
    corrections,
    marksEffects,
    linksEffects,
    updatedAt = change.now,
  }: ArchiveEnd,
  totals: ArchiveTotals,
): void {
  const { head, records, settings } = change;
  initializeSession(change, sessionId, owner);
  countUpTo(totals, "states", memory.stateId);
  countUpTo(totals, "jobs", head.counts.jobs);
  removeJob(change, ABANDONED_JOB);
  for (const { position, remembered } of corrections ?? []) {
    records.entries.mark(position, remembered ? null : "revert");
  }
  if (linksEffects) linkReplies(records);
  for (const links of marksEffects ? linkPages(records, memory.position) : []) {
    records.effects.mark(effectsKnownTo(change, links), true);
  }
  groupAllVersions(records);
  Object.assign(head, {
    ...totals,
    origin,
    updatedAt: Math.min(updatedAt, change.now),
    ...titlesOfCopy(change, title),
    memory,
    needsEffectsNote: effectsUntold,
    untoldResults,
  });
  head.forkedFrom = forkedFrom ?? null;
  if (head.team) head.team.customerId = customerId;
  if (!records.states.has(memory.stateId)) {
    head.stateBytes += records.states.put(memory.stateId, settings.initialState);
  }
  finishWorkspace(change);
  sweepFiles(change);
  findContext(change);
  fitContext(change);
  const base = records.snapshots.get(baseSnapshotId);
  if (base?.snapshot.status === "ready") setBase(change, base);
  else takeSnapshot(change);
}
