import { StetError } from "../protocol/errors.ts";
import { requireDepth, requireSize } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Input, Message } from "../protocol/types.ts";
import { isCustomerSession } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Entry, Note } from "../session/entries.ts";
import { editsBetween } from "../session/state-diff.ts";

function nextLink(change: Change, during: string | undefined) {
  const { head } = change;
  const parent = head.memory.position;
  head.memory.position = ++head.counts.positions;
  const link = { position: head.memory.position, parent };
  return during === undefined ? link : { ...link, during };
}

/** Adds a message to the transcript and to memory. `make` is given its position. */
export function addMessage(
  change: Change,
  make: (position: number) => Message,
  { during, firedAt }: Pick<Entry, "during" | "firedAt"> = {},
): Message {
  const link = nextLink(change, during);
  const message = make(link.position);
  change.records.entries.add({ ...link, firedAt, message });
  change.head.lastMessageId = message.id;
  markUnread(change, message);
  return message;
}

/** O4. A note for the staff joins the transcript and not memory, so no prompt can hold it. */
export function addStaffNote(
  change: Change,
  input: Omit<Input, "author"> & { author: string | null },
): void {
  const { head, records, now: createdAt } = change;
  const position = ++head.counts.positions;
  const fixed = { role: "user", to: "staff", status: "complete", remembered: false } as const;
  const message: Message = { ...input, ...fixed, createdAt, position };
  records.entries.add({ position, parent: 0, message });
  markUnread(change, message);
  change.emit({ type: "message", message });
}

/** What an operator writes to the customer is no news to the team. */
export function markUnread(
  { head, seq }: Change,
  { author, to }: Partial<Pick<Message, "author" | "to">>,
): void {
  for (const member of head.members) {
    const isHidden = isCustomerSession(head) && to !== undefined;
    if (member.userId !== author && !isHidden) member.unreadSeq = seq;
  }
  const byMember = head.members.some(({ userId, role }) => userId === author && role !== "owner");
  if (head.team && (!author || byMember)) head.team.unreadSeq = seq;
}

export function addNote(change: Change, note: Note, turnId: string | null, during?: string): void {
  change.records.entries.add({ ...nextLink(change, during), note, turnId });
}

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

/** F5. Tells readers who have `before` of the new state, in whichever form is shorter. */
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
