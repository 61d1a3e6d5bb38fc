import { markForgottenEffects } from "../calls/effect-notes.ts";
import { backgroundWaits, cancelWait } from "../calls/waits.ts";
import { keepSummary } from "../context/plan.ts";
import { moveContext } from "../context/summaries.ts";
import { currentPlan } from "../context/window.ts";
import { moveMemory, rangesOf } from "../memory/move.ts";
import { canRestore, readySnapshot, setBase, takeUndoSnapshot } from "../memory/snapshots.ts";
import { currentState } from "../memory/state.ts";
import { moveWorkspace } from "../memory/workspace.ts";
import { refuse } from "../protocol/errors.ts";
import type { Receipt } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import type { Head, Memory } from "../session/head.ts";
import { inboxItems } from "../session/inbox.ts";
import {
  type Link,
  mustExist,
  type ReceiptRecord,
  type SnapshotRecord,
} from "../session/records.ts";
import { briefReceipt, fileItem, receiptId, receiptPage } from "../view/receipts.ts";
import { followSwitch } from "../view/title.ts";
import { endAttempt } from "./ending.ts";
import { dequeue } from "./queue.ts";

/** A snapshot, or a memory that no snapshot holds. */
export type Target = SnapshotRecord | (Omit<SnapshotRecord, "snapshot"> & { snapshot?: never });

/** `recovery` is the revert to the base after a crash. */
type Reason = "revert" | "recovery" | "edit" | "switch";

/**
 * Reverts to a snapshot. A dry run does the same work and is rolled back, so its receipt is identical (S2 to
 * S4).
 */
export function revert(
  change: Change,
  body: { snapshotId?: string; dryRun?: boolean; ifSeq?: number; after?: string },
): Receipt & { state: unknown } {
  const { head } = change;
  if (body.after !== undefined && !body.dryRun) refuse("invalid", "after: only with dryRun.");
  if (body.snapshotId === undefined && !head.crash) {
    refuse("failed_precondition", "The session needs no recovery. Name a snapshot to revert to.");
  }
  if (body.ifSeq !== undefined && head.changedSeq > body.ifSeq) {
    refuse("failed_precondition", `An input, effect or revert came after seq ${body.ifSeq}.`);
  }
  const target = readySnapshot(change, body.snapshotId ?? head.base.snapshotId);
  const mayWriterUndo = mayWriterRevert(head, body.snapshotId);
  const isRecovery = head.crash !== null && target.snapshot.id === head.base.snapshotId;
  const record = restore(change, target, isRecovery ? "recovery" : "revert");
  if (mayWriterUndo) head.writerUndoId = record.undoSnapshotId;
  setBase(change, target);
  change.dryRun = body.dryRun === true;
  return { ...receiptPage(change, record, body.after), state: currentState(change) };
}

/** A writer may recover from a crash, and undo that. Any other revert is the owner's. */
export function mayWriterRevert({ crash, writerUndoId }: Head, snapshotId?: string): boolean {
  return snapshotId === undefined || crash !== null || snapshotId === writerUndoId;
}

/** Reverts for an edit or a regeneration. Their target memory may have no snapshot. */
export function revertToMemory(change: Change, memory: Memory): Receipt {
  if (!canRestore(change, memory)) {
    refuse(
      "failed_precondition",
      "The state or the files that this turn started with were pruned.",
    );
  }
  return receiptPage(change, restore(change, { memory }, "edit"));
}

/** Goes back to a memory: ends the open turn, drops what depended on the forgotten part, and writes the receipt. */
export function restore(change: Change, target: Target, reason: Reason): ReceiptRecord {
  const { head, records } = change;
  const { memory } = target;
  const snapshotId = target.snapshot?.id ?? null;
  // What a switch leaves is another version, which a share must not show (O1).
  const cause = reason === "revert" || reason === "recovery" ? "revert" : "edit";
  if (head.turn) endAttempt(change, "stopped");
  const id = receiptId(++head.counts.reverts);
  const undoSnapshotId = takeUndoSnapshot(change, id);
  head.writerUndoId = undefined;
  const plan = currentPlan(change);
  const { workspace } = head.memory;
  const move = moveMemory(change, memory, cause);
  const keepsUserEdits = reason === "edit" || reason === "recovery";
  const files = moveWorkspace(change, workspace, keepsUserEdits);
  const { keptThrough, forgotten, restored, replaced } = move;
  markForgottenEffects(change, move);
  cancelForgottenWaits(change, forgotten, reason);

  const record: ReceiptRecord = {
    id,
    snapshotId,
    undoSnapshotId,
    undid: markUndone(change, target),
    isSwitch: reason === "switch" || undefined,
    afterMessageId: head.lastMessageId ?? undefined,
    items: [...receiptItems(change, forgotten), ...files.map(fileItem)],
  };
  records.receipts.put(record);
  for (const { inputId } of inboxItems(head, "input")) dequeue(change, inputId);
  // What a person has switched to no longer counts as replaced.
  if (reason === "switch")
    for (const { position } of restored) records.entries.clearReplaced(position);
  if (reason === "switch" || (replaced.length > 0 && restored.length > 0))
    followSwitch(change, forgotten, restored);
  moveContext(change);
  if (cause === "edit") keepSummary(change, plan, keptThrough);
  head.crash = null;
  head.failedTurnId = null;
  head.changedSeq = change.seq;
  change.emit({
    type: "reverted",
    cause,
    keptThrough,
    restored: rangesOf(restored),
    ...(replaced.length > 0 && { replaced: rangesOf(replaced) }),
    receipt: briefReceipt(change, record),
  });

  const effects = record.items.filter(({ kind }) => kind === "effect").length;
  const discardedInputs = record.items.length - effects - files.length;
  change.logLines.push({
    event: "revert",
    cause,
    receiptId: record.id,
    snapshotId,
    discardedInputs,
    effects,
  });
  return record;
}

/** Cancels each wait in the background whose call is forgotten. A switch is refused instead. */
function cancelForgottenWaits(change: Change, forgotten: Link[], reason: Reason): void {
  const forgottenIds = new Set(forgotten.map(({ messageId }) => messageId));
  for (const wait of backgroundWaits(change)) {
    if (!forgottenIds.has(wait.messageId)) continue;
    if (reason === "switch") refuse("busy", "This branch has a call that is still waiting.");
    cancelWait(change, wait);
  }
}

/**
 * If the target is an earlier revert's undo snapshot, marks that revert as undone and returns its receipt's
 * id. If that revert had itself undone another, the other is in force again, and so on (B2).
 */
function markUndone({ records }: Change, target: Target): string | undefined {
  if (target.snapshot && target.isBranchEnd)
    records.snapshots.add({ ...target, isBranchEnd: false });
  let isUndone = true;
  for (let id = target.receiptId; id !== undefined; isUndone = !isUndone) {
    const receipt = mustExist(records.receipts.get(id), "a receipt");
    if (isUndone === (receipt.undone === true)) break;
    records.receipts.put({ ...receipt, undone: isUndone || undefined });
    id = receipt.undid;
  }
  return target.receiptId;
}

/** The effects are all that the agent will not remember, whichever revert first forgot them (E10). */
function receiptItems({ head, records }: Change, forgotten: Link[]): ReceiptRecord["items"] {
  const queued = inboxItems(head, "input");
  return [
    ...records.effects.forgotten().map(({ id, bytes }) => ({ kind: "effect" as const, id, bytes })),
    ...forgotten.flatMap(({ role, messageId, bytes }) =>
      role === "user" && messageId !== null ? { kind: "input" as const, id: messageId, bytes } : [],
    ),
    ...queued.map(({ inputId, bytes }) => ({ kind: "input" as const, id: inputId, bytes })),
  ];
}
