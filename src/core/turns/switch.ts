import { canRestore, setBase, takeSnapshot } from "../memory/snapshots.ts";
import { currentState } from "../memory/state.ts";
import { missing, refuse } from "../protocol/errors.ts";
import type { Receipt } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Memory } from "../session/head.ts";
import { receiptPage } from "../view/receipts.ts";
import { restore, type Target } from "./revert.ts";

/** Reverts to the newest point of the branch that holds this message (B1). */
export function switchBranch(
  change: Change,
  { messageId }: { messageId: string },
): Receipt & { state: unknown } {
  const { head, records } = change;
  if (head.turn) refuse("busy", "A turn is in progress. Stop it first.");
  if (head.crash) refuse("busy", "Revert, continue or keep first.");
  if (head.hold) refuse("busy", "A person has taken this session over.");
  const position = records.entries.find(messageId) ?? missing("message");
  const { to, role, remembered } = records.entries.get(position).message ?? missing("message");
  if (to === "staff" || role === "system") refuse("invalid", "That message is on no branch.");

  const target = remembered ? { memory: { ...head.memory } } : branchEnd(change, position);
  if (!canRestore(change, target.memory)) {
    refuse("failed_precondition", "The state or the files of that branch were pruned.");
  }
  const record = restore(change, target, "switch");
  if (target.snapshot) setBase(change, target);
  else takeSnapshot(change);
  return { ...receiptPage(change, record), state: currentState(change) };
}

/**
 * Where the session last left a memory that holds this position. A branch that was imported, or left
 * under an earlier release, has no undo snapshot. It ends at its newest entry.
 */
function branchEnd(session: SessionData, position: number): Target {
  const positions = session.records.entries.descendants(position);
  const last = positions.at(-1) ?? position;
  const newest = session.records.snapshots.newestAt(new Set(positions));
  if (newest && (newest.snapshot.undo || newest.memory.position === last)) return newest;
  return { memory: { ...memoryAtLastTurn(session, last), position: last } };
}

function memoryAtLastTurn({ head, records }: SessionData, position: number): Memory {
  for (let at = position; at > 0; ) {
    const { turnId, parent } = records.entries.link(at);
    const record = records.turns.get(turnId ?? "");
    if (record) return record.before;
    at = parent;
  }
  return head.memory;
}
