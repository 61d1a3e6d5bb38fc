import { fileIdsIn } from "../files/reference.ts";
import type { User } from "../protocol/types.ts";
import { findContext, fitContext } from "../rules/context.ts";
import { sweepFiles } from "../rules/files.ts";
import { initializeSession } from "../rules/lifecycle.ts";
import { setBase, takeSnapshot } from "../rules/snapshots.ts";
import type { Change, SessionData } from "../session/change.ts";
import { emptyHead } from "../session/head.ts";
import type { ArchiveEnd, ArchiveItem, ArchiveTotals } from "./items.ts";
import { countUpTo } from "./items.ts";
import { RECORD_KINDS } from "./record-kinds.ts";
import { forkSourceOf } from "./sources.ts";

/** S6. A snapshot's memory, with the records that belong to it. */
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
  }: ArchiveEnd,
  totals: ArchiveTotals,
): void {
  const { head, records, settings } = change;
  initializeSession(change, sessionId, owner);
  countUpTo(totals, "states", memory.stateId);
  Object.assign(head, { ...totals, origin, title, memory, effectsUntold, untoldResults });
  head.forkedFrom = forkedFrom ?? null;
  if (!records.states.has(memory.stateId)) {
    head.stateBytes += records.states.put(memory.stateId, settings.initialState);
  }
  sweepFiles(change);
  findContext(change);
  fitContext(change);
  const base = records.snapshots.get(baseSnapshotId);
  if (base?.snapshot.status === "ready") setBase(change, base);
  else takeSnapshot(change);
}
