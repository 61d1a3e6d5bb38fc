import { interruptTurn } from "../calls/background.ts";
import type { Giver } from "../commands/row.ts";
import { addStaffNote } from "../memory/entries.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty, Hold } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { startNext, storeQueue } from "../turns/inputs.ts";

/** O5. The reply stops, and its approvals are parked for the operator to decide. */
export function takeOver(change: Change, _: object, { user }: Giver): Empty {
  const { head } = change;
  setHold(change, { by: user.id });
  if (head.turn) interruptTurn(change, null);
  if (head.crash) storeQueue(change);
  else startNext(change);
  return {};
}

export function handBack(change: Change): Empty {
  setHold(change, null);
  if (!change.head.turn && !change.head.crash) startNext(change);
  return {};
}

/** O5. The turn that asked goes on to its end. The reason is a note for the staff. */
export function askForHuman(change: Change, reason: string): Empty {
  if (change.head.hold) return {};
  setHold(change, { by: null });
  storeQueue(change);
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
