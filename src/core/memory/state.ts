import { StetError } from "../protocol/errors.ts";
import { requireDepth, requireSize } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Change, SessionData } from "../session/change.ts";
import { editsBetween } from "../session/state-diff.ts";

export function currentState({ head, records }: SessionData): unknown {
  return records.states.get(head.memory.stateId);
}

/** Why this state cannot be stored, if it cannot. */
export function stateRefusal(session: SessionData, state: unknown): string | undefined {
  try {
    requireStorableState(session, state);
    return undefined;
  } catch (error) {
    if (!(error instanceof StetError)) throw error;
    return `(${error.code}). ${error.message}`;
  }
}

function requireStorableState({ settings }: SessionData, state: unknown): void {
  requireDepth(state, settings.limits.jsonDepth);
  requireSize("The session's state", state, settings.limits.stateBytes);
}

/** A version that nothing refers to is overwritten, and an unchanged state is not stored (S1). */
export function setState(change: Change, state: unknown): void {
  const { head, records } = change;
  requireStorableState(change, state);
  const before = currentState(change);
  if (JSON.stringify(before) === JSON.stringify(state)) return;
  if (head.statePinned) head.memory.stateId = ++head.counts.states;
  head.statePinned = false;
  head.stateBytes += records.states.put(head.memory.stateId, state);
  emitState(change, before, state);
  pruneStates(change);
}

/** Tells readers who have `before` of the new state, in whichever form is shorter (F5). */
export function emitState(change: Change, before: unknown, state: unknown): void {
  const json = JSON.stringify(state);
  const edits = json.length > FIXED_LIMITS.wholeStateChars && editsBetween(before, state, json);
  const isShorter = edits && JSON.stringify(edits).length < json.length;
  change.emit(isShorter ? { type: "state-edited", edits } : { type: "state", state });
}

function pruneStates(change: Change): void {
  const { head, records, settings } = change;
  while (head.stateBytes > settings.limits.snapshotBytes) {
    const stateId = records.states.oldestExcept([head.memory.stateId, head.base.stateId]);
    if (stateId === undefined) return;
    head.stateBytes += records.states.delete(stateId);
    change.emit({ type: "pruned", snapshotIds: records.snapshots.idsWithState(stateId) });
  }
}
