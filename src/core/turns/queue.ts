import { sum } from "../context/tokens.ts";
import { holdFile } from "../files/store.ts";
import { refuse } from "../protocol/errors.ts";
import { jsonBytes } from "../protocol/json.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Change, SessionData } from "../session/change.ts";
import { addToInbox, inboxItems, removeFromInbox } from "../session/inbox.ts";
import { mustExist, type QueuedInput } from "../session/records.ts";
import { shownInput } from "../view/queue.ts";
import { addInput } from "./turns.ts";

// The inputs in the inbox, which users see as the queue.

export function queuedInput({ records }: SessionData, inputId: string): QueuedInput {
  return mustExist(records.inputs.get(inputId), "a queued input");
}

export function enqueue(change: Change, queued: QueuedInput, steersTurnId?: string): void {
  const { input } = queued;
  const { queuedInputs, queueBytes } = change.settings.limits;
  const bytes = jsonBytes(input.parts) + jsonBytes(input.metadata);
  const queue = inboxItems(change.head, "input");
  if (queue.length >= queuedInputs || sum(queue, (item) => item.bytes) + bytes > queueBytes) {
    refuse("busy", `The queue is full: it holds ${queuedInputs} inputs or ${queueBytes} bytes.`);
  }
  // Whether views clip it is decided once, so that live and loaded views agree (F5).
  const shownBytes = sum(queue, (item) => (item.isClipped ? 0 : item.bytes));
  const isClipped = shownBytes + bytes > FIXED_LIMITS.viewQueueBytes || undefined;
  const item = {
    kind: "input",
    inputId: input.id,
    turnId: input.turnId,
    bytes,
    isClipped,
    steersTurnId,
  } as const;
  addToInbox(change.head, item);
  change.records.inputs.put(queued);
  change.emit({ type: "queued", input: shownInput(input, item) });
}

/** Takes an input out of the queue, and keeps its record for a receipt to list. */
export function dequeue(change: Change, inputId: string): void {
  removeFromInbox(change.head, "input", inputId);
  change.emit({ type: "dequeued", inputId });
}

/** Takes an input out of the queue, and deletes its record. */
export function withdrawInput(change: Change, inputId: string): void {
  const { files, inputs } = change.records;
  // Its author may send the same files again, so they are kept as unused uploads are.
  for (const id of files.heldBy(`inputs:${inputId}`)) {
    holdFile(change, id, queuedInput(change, inputId).user.id);
  }
  dequeue(change, inputId);
  inputs.delete(inputId);
}

/** During a takeover, queued inputs join the transcript and start no turn (O5). */
export function storeQueuedInputs(change: Change): void {
  for (const { inputId } of inboxItems(change.head, "input")) {
    const { input } = queuedInput(change, inputId);
    withdrawInput(change, inputId);
    addInput(change, { ...input, turnId: null });
  }
}
