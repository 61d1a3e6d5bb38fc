import { addStaffNote } from "../memory/entries.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty, Hold } from "../protocol/types.ts";
import type { Actor } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { interruptTurn } from "../turns/ending.ts";
import { storeQueuedInputs } from "../turns/queue.ts";

/** The reply stops, and its approvals are parked for the operator to decide (O5). */
export function takeOver(change: Change, _: object, { user }: Actor): Empty {
  const { head } = change;
  setHold(change, { by: user.id });
  if (head.turn) interruptTurn(change, null);
  return {};
}

export function handBack(change: Change): Empty {
  setHold(change, null);
  delete change.head.hasUnansweredCustomer;
  return {};
}

/** Requests a takeover. The turn that asked runs to its end, and `reason` becomes a note for the staff (O5). */
export function askForHuman(change: Change, reason: string): Empty {
  if (change.head.hold) return {};
  setHold(change, { by: null });
  // What was queued before the request comes before its note in the transcript.
  storeQueuedInputs(change);
  const text =
    reason.slice(0, FIXED_LIMITS.reasonChars).trim().toWellFormed() ||
    "The agent asked for a person.";
  addStaffNote(change, {
    id: change.newId(),
    turnId: null,
    author: null,
    parts: [{ type: "text", text }],
  });
  return {};
}

function setHold(change: Change, hold: Hold | null): void {
  if (change.head.hold?.by === hold?.by) return;
  change.head.hold = hold;
  change.emit({ type: "hold", hold });
}
