import { refuse } from "../protocol/errors.ts";
import type { Snapshot } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Memory } from "../session/head.ts";
import type { SnapshotRecord } from "../session/records.ts";

export function snapshotOnRequest(change: Change, { name }: { name?: string }): Snapshot {
  const { head, settings } = change;
  if (head.crash) refuse("recovery_needed", "Recover before taking a snapshot.");
  if (head.turn) refuse("busy", "A snapshot cannot be taken during a turn.");
  if (name !== undefined && ++head.counts.named > settings.limits.namedSnapshots) {
    refuse(
      "too_large",
      `A session holds at most ${settings.limits.namedSnapshots} named snapshots.`,
    );
  }
  return takeSnapshot(change, name);
}

export function snapshotAfterTurn(change: Change): void {
  const { snapshotEvery } = change.settings;
  if (++change.head.turnsSinceSnapshot >= snapshotEvery && snapshotEvery > 0) takeSnapshot(change);
}

export function takeSnapshot(change: Change, name: string | null = null): Snapshot {
  const record = snapshotOfMemory(change, { id: change.newId(), name });
  change.records.snapshots.add(record);
  setBase(change, record);
  return record.snapshot;
}

/** Keeps the memory that a revert is about to leave (B2). A dry run names the same id as the real revert. */
export function takeUndoSnapshot(change: Change, receiptId: string): string {
  const id = `undo-${change.head.log.slice(0, 8)}-${receiptId}`;
  const record = snapshotOfMemory(change, { id, name: null, undo: true });
  change.records.snapshots.add({ ...record, receiptId, isBranchEnd: true });
  return id;
}

function snapshotOfMemory(
  change: Change,
  given: Pick<Snapshot, "id" | "name" | "undo">,
): SnapshotRecord {
  const { head } = change;
  const snapshot: Snapshot = {
    ...given,
    number: ++head.counts.snapshots,
    status: "ready",
    afterMessageId: lastRememberedMessage(change),
    createdAt: change.now,
  };
  return { snapshot, memory: { ...head.memory } };
}

/** The `snapshot` event names the base, whether it was just taken or restored (S2). */
export function setBase(change: Change, { snapshot, memory }: SnapshotRecord): void {
  change.head.base = { ...memory, snapshotId: snapshot.id };
  change.head.statePinned = true;
  change.head.turnsSinceSnapshot = 0;
  change.emit({ type: "snapshot", snapshot });
}

/** False once this memory's state or files have been pruned. */
export function canRestore({ records }: SessionData, memory: Memory): boolean {
  return (
    records.states.has(memory.stateId) && !records.workspace.get(memory.workspace ?? 0)?.pruned
  );
}

export function readySnapshot({ records }: SessionData, snapshotId: string): SnapshotRecord {
  const record =
    records.snapshots.get(snapshotId) ?? refuse("not_found", "There is no such snapshot.");
  if (record.snapshot.status !== "ready")
    refuse("failed_precondition", "That snapshot was pruned.");
  return record;
}

function lastRememberedMessage({ head, records }: SessionData): string | null {
  for (let position = head.memory.position; position > 0; ) {
    const { messageId, parent } = records.entries.link(position);
    if (messageId !== null) return messageId;
    position = parent;
  }
  return null;
}
