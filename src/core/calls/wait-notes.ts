import { notedEffect } from "../context/notes.ts";
import { addNote } from "../memory/entries.ts";
import type { Change } from "../session/change.ts";
import type { Note } from "../session/entries.ts";
import type { PendingCall } from "../session/head.ts";
import { abridge } from "./effect-notes.ts";
import { backgroundWaits } from "./waits.ts";

// `memory.pending` lists the calls that the model believes to be waiting. It is part of memory, so
// after a revert, a fork or an import it can name a wait that is no longer open.

export function rememberPending({ head }: Change, call: PendingCall): void {
  head.memory.pending = [...(head.memory.pending ?? []), call];
}

/** Adds a note that says what became of a pending call. `during` is the turn that is open, if any. */
export function tellOutcome(
  change: Change,
  { approvalId, tool, effectId }: PendingCall,
  outcome: "decided" | "withdrawn",
  during?: string,
): void {
  const { memory } = change.head;
  const rest = memory.pending?.filter((call) => call.approvalId !== approvalId);
  if (rest?.length) memory.pending = rest;
  else delete memory.pending;
  const note: Note =
    effectId === undefined
      ? { kind: "approval", tool, outcome }
      : taskNote(change, { approvalId, tool, effectId }, outcome);
  addNote(change, note, null, during);
}

/**
 * A withdrawn task may already have ended, for example before a revert. The note then gives the model its
 * result or its error.
 */
function taskNote(
  { records }: Change,
  { approvalId, tool, effectId }: Required<PendingCall>,
  outcome: "decided" | "withdrawn",
): Note {
  if (outcome === "decided") return { kind: "task", tool, outcome: "resumed" };
  const record = records.effects.get(effectId);
  // The call may be running again, on another branch or after a person's word.
  if (!record || record.effect.status === "running")
    return { kind: "task", tool, outcome: "cancelled" };
  const effect = notedEffect(record);
  const output =
    effect.status === "done" ? effect.output : records.waits.get(approvalId)?.task?.errorText;
  return { kind: "late-result", effect: abridge({ ...effect, output }) };
}

/** Tells the model of each call that it believes to be pending and that will never run. */
export function tellCancelledCalls(change: Change, resumedIds: string[]): void {
  const { pending } = change.head.memory;
  if (!pending) return;
  const waiting = new Set([...resumedIds, ...backgroundWaits(change).map(({ id }) => id)]);
  for (const call of pending)
    if (!waiting.has(call.approvalId)) tellOutcome(change, call, "withdrawn");
}
