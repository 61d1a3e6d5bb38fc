import { addNote } from "../memory/entries.ts";
import type { Change } from "../session/change.ts";
import type { PendingCall } from "../session/head.ts";

/** O3. The model has just been told that this call waits for a decision. */
export function rememberPending({ head }: Change, call: PendingCall): void {
  head.memory.pending = [...(head.memory.pending ?? []), call];
}

export function tellOutcome(
  change: Change,
  { approvalId, tool }: PendingCall,
  outcome: "decided" | "withdrawn",
  during?: string,
): void {
  const { memory } = change.head;
  const rest = memory.pending?.filter((call) => call.approvalId !== approvalId);
  if (rest?.length) memory.pending = rest;
  else delete memory.pending;
  addNote(change, { kind: "approval", tool, outcome }, null, during);
}

/** A revert, a fork or an import can bring back a memory that waits for an approval which is gone. */
export function tellLapsedCalls(change: Change, decidedId?: string): void {
  const { memory, parked } = change.head;
  for (const call of memory.pending ?? []) {
    const stands = call.approvalId === decidedId || parked.some(({ id }) => id === call.approvalId);
    if (!stands) tellOutcome(change, call, "withdrawn");
  }
}
