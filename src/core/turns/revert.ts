import { markForgottenEffects } from "../calls/effect-notes.ts";
import { backgroundWaits, cancelWait } from "../calls/waits.ts";
import { keepSummary } from "../context/plan.ts";
import { moveContext } from "../context/summaries.ts";
import { currentPlan } from "../context/window.ts";
import { moveMemory, rangesOf } from "../memory/move.ts";
import { readySnapshot, setBase } from "../memory/snapshots.ts";
import { currentState } from "../memory/state.ts";
import { refuse } from "../protocol/errors.ts";
import type { Receipt } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import type { Memory } from "../session/head.ts";
import { inboxItems } from "../session/inbox.ts";
import type { Link, ReceiptRecord } from "../session/records.ts";
import { briefReceipt, receiptId, receiptPage } from "../view/receipts.ts";
import { endAttempt } from "./ending.ts";
import { dequeue } from "./queue.ts";

/** S2 to S4. A dry run does all of it and is rolled back, so its receipt cannot differ. */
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
  const record = restore(change, target.memory, target.snapshot.id);
  setBase(change, target);
  change.dryRun = body.dryRun === true;
  return { ...receiptPage(change, record, body.after), state: currentState(change) };
}

/** For an edit or a regeneration, which go back to a memory that no snapshot need hold. */
export function revertToMemory(change: Change, memory: Memory): Receipt {
  if (!change.records.states.has(memory.stateId)) {
    refuse("failed_precondition", "The state that this turn started with was pruned.");
  }
  return receiptPage(change, restore(change, memory, null));
}

/** Goes back to a memory: ends the open turn, drops what depended on the forgotten part, and writes the receipt. */
function restore(change: Change, memory: Memory, snapshotId: string | null): ReceiptRecord {
  const { head, records } = change;
  const cause = snapshotId === null ? "edit" : "revert";
  if (head.turn) endAttempt(change, "stopped");
  const plan = currentPlan(change);
  const move = moveMemory(change, memory, cause);
  const { keptThrough, forgotten, restored, replaced } = move;
  markForgottenEffects(change, move);
  const forgottenIds = new Set(forgotten.map(({ messageId }) => messageId));
  for (const wait of backgroundWaits(change))
    if (forgottenIds.has(wait.messageId)) cancelWait(change, wait);

  const record = {
    id: receiptId(++head.counts.reverts),
    snapshotId,
    afterMessageId: head.lastMessageId ?? undefined,
    items: receiptItems(change, forgotten),
  };
  records.receipts.put(record);
  for (const { inputId } of inboxItems(head, "input")) dequeue(change, inputId);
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
  const discardedInputs = record.items.length - effects;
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
