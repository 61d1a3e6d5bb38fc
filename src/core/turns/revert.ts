import { parkedApprovals, removeParked } from "../calls/background.ts";
import { markUntold } from "../calls/effect-notes.ts";
import { keepSummary } from "../context/plan.ts";
import { moveContext } from "../context/summaries.ts";
import { currentPlan } from "../context/window.ts";
import { currentState, emitState } from "../memory/entries.ts";
import { readySnapshot, setBase } from "../memory/snapshots.ts";
import { refuse } from "../protocol/errors.ts";
import type { Receipt } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import type { Memory } from "../session/head.ts";
import type { Link, ReceiptRecord } from "../session/records.ts";
import { briefReceipt, receiptId, receiptPage } from "../view/receipts.ts";
import { dequeue, startNext } from "./inputs.ts";
import { endAttempt } from "./turns.ts";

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
  const answer = { ...receiptPage(change, record, body.after), state: currentState(change) };
  // O3. A decision that was waiting for its turn, and that this revert did not void, has it now.
  startNext(change);
  return answer;
}

/** For an edit or a regeneration, which go back to a memory that no snapshot need hold. */
export function revertToMemory(change: Change, memory: Memory): Receipt {
  if (!change.records.states.has(memory.stateId)) {
    refuse("failed_precondition", "The state that this turn started with was pruned.");
  }
  return receiptPage(change, restore(change, memory, null));
}

function restore(change: Change, memory: Memory, snapshotId: string | null): ReceiptRecord {
  const { head, records } = change;
  const cause = snapshotId === null ? "edit" : "revert";
  if (head.turn) endAttempt(change, "stopped");

  const { keptThrough, forgotten, restored } = compare(
    change,
    head.memory.position,
    memory.position,
  );
  const replaced = forgotten.filter((link) => records.entries.mark(link.position, cause) !== cause);
  for (const link of restored) records.entries.mark(link.position, null);
  const forgottenTurns = answeredTurns(forgotten);
  records.effects.mark(forgottenTurns, false);
  // O3. A decision's turn may have met an effect of an earlier turn, which still knows of it.
  const knowers = records.effects.otherKnowers(forgottenTurns).filter((turnId) => {
    const position = records.entries.replyOf(turnId);
    return position !== undefined && records.entries.get(position).message?.remembered;
  });
  records.effects.mark([...answeredTurns(restored), ...knowers], true);
  markUntold(change, forgotten, restored);
  const forgottenIds = new Set(forgotten.map(({ messageId }) => messageId));
  for (const approval of parkedApprovals(change)) {
    if (forgottenIds.has(approval.details.messageId)) removeParked(change, approval);
  }

  const record = {
    id: receiptId(++head.counts.reverts),
    snapshotId,
    afterMessageId: head.lastMessageId ?? undefined,
    items: itemsOf(change, forgotten),
  };
  records.receipts.put(record);
  for (const { inputId } of head.queue) dequeue(change, inputId);

  const { stateId } = head.memory;
  head.memory = { ...memory };
  head.statePinned = true;
  head.crash = null;
  const plan = currentPlan(change);
  moveContext(change);
  if (cause === "edit") keepSummary(change, plan, keptThrough);
  head.failedTurnId = null;
  head.changedSeq = change.seq;
  if (stateId !== memory.stateId)
    emitState(change, records.states.get(stateId), currentState(change));
  const receipt = briefReceipt(change, record);
  change.emit({
    type: "reverted",
    cause,
    keptThrough,
    restored: rangesOf(restored),
    ...(replaced.length > 0 && { replaced: rangesOf(replaced) }),
    receipt,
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

/** Walks both chains back to where they meet, so the cost is that of the difference (L6). */
function compare({ records }: Change, from: number, to: number) {
  const forgotten: Link[] = [];
  const restored: Link[] = [];
  while (from !== to) {
    const link = records.entries.link(Math.max(from, to));
    if (from > to) {
      forgotten.push(link);
      from = link.parent;
    } else {
      restored.push(link);
      to = link.parent;
    }
  }
  return { keptThrough: from, forgotten: forgotten.reverse(), restored: restored.reverse() };
}

/** An input does not count: it outlives its turn when the reply is regenerated. */
export function answeredTurns(links: Link[]): string[] {
  return [...new Set(links.flatMap(({ role, turnId }) => (role !== "user" && turnId) || []))];
}

/** E10. The effects are all that the agent will not remember, whichever revert first forgot them. */
function itemsOf({ head, records }: Change, forgotten: Link[]): ReceiptRecord["items"] {
  return [
    ...records.effects.forgotten().map(({ id, bytes }) => ({ kind: "effect" as const, id, bytes })),
    ...forgotten.flatMap(({ role, messageId, bytes }) =>
      role === "user" && messageId !== null ? { kind: "input" as const, id: messageId, bytes } : [],
    ),
    ...head.queue.map(({ inputId, bytes }) => ({ kind: "input" as const, id: inputId, bytes })),
  ];
}

function rangesOf(links: Link[]): [number, number][] {
  const ranges: [number, number][] = [];
  for (const { position } of links) {
    const last = ranges.at(-1);
    if (last?.[1] === position - 1) last[1] = position;
    else ranges.push([position, position]);
  }
  return ranges;
}
