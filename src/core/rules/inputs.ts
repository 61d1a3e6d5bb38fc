import type { Giver } from "../commands/row.ts";
import { refuse } from "../protocol/errors.ts";
import type { InputPart } from "../protocol/fields.ts";
import { jsonBytes, requireSize } from "../protocol/json.ts";
import type { Input, Part, User } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { type QueuedInput, type Sender, stored } from "../session/records.ts";
import { addInput, endTurn, startTurn } from "./turns.ts";

const TITLE_CHARS = 80;

export type WhenBusy = "queue" | "interrupt" | "reject";

/** What a send or an edit carries. */
export interface InputBody {
  text?: string;
  parts?: InputPart[];
  /** For `reply`. No reader gets it. */
  metadata?: unknown;
  /** Becomes the message's own `metadata`. */
  messageMetadata?: unknown;
}

/** T1. The command's id becomes the message's. */
export function send(
  change: Change,
  body: InputBody & { reply?: boolean; whenBusy?: WhenBusy; whenCrashed?: "reject" | "keep" },
  { user, id }: Giver,
): { messageId: string; turnId: string | null } {
  const input = acceptInput(change, body, user, id);
  if (body.reply === false) {
    addInput(change, input);
    return { messageId: id, turnId: null };
  }

  const { head } = change;
  const turnId = change.newId();
  const queued = { input: { ...input, turnId }, ...senderOf(change, user, body) };
  if (head.crash) {
    if (body.whenCrashed !== "keep") refuse("recovery_needed", "Revert, continue or keep first.");
    endRecovery(change);
    // T1. What was queued before the crash is ahead of this input, unless it asks to go first.
    if (body.whenBusy !== "interrupt") startNext(change);
  }
  if (head.turn && body.whenBusy === "reject") {
    refuse("busy", "A turn is in progress.");
  } else if (head.turn && body.whenBusy === "interrupt") {
    endTurn(change, "stopped");
  } else if (head.turn?.phase === "waiting") {
    endTurn(change, "stopped");
    startNext(change);
  }

  if (head.turn) enqueue(change, queued);
  else startTurn(change, queued);
  return { messageId: id, turnId };
}

/** T4. A stop that names a finished turn does nothing. */
export function stop(change: Change, { turnId }: { turnId?: string }): { stopped: boolean } {
  const { turn, queue } = change.head;
  const queued = queue.find((item) => item.turnId === turnId);
  if (queued) {
    withdraw(change, queued.inputId);
    return { stopped: true };
  }
  if (!turn || (turnId ?? turn.id) !== turn.id) return { stopped: false };
  endTurn(change, "stopped");
  startNext(change);
  return { stopped: true };
}

/** Checks what a send or an edit carries, and names the session after its first input. */
export function acceptInput(change: Change, body: InputBody, user: User, id: string): Input {
  if ((body.text === undefined) === (body.parts === undefined)) {
    refuse("invalid", "Give either text or parts.");
  }
  const parts = (body.parts ?? [{ type: "text", text: body.text }]) as Part[];
  if (parts.every((part) => part.type === "text" && part.text.trim() === "")) {
    refuse("invalid", "The input is empty.");
  }
  requireSize("The input", parts, change.settings.limits.inputBytes);
  if (change.records.entries.find(id) !== undefined || change.draft?.id === id) {
    refuse("conflict", "Another message has that id.");
  }
  change.head.changedSeq = change.seq;
  const title = change.head.title === null ? titleOf(parts) : "";
  if (title) setTitle(change, title);
  const { messageMetadata: metadata } = body;
  requireSize("The message's metadata", metadata, change.settings.limits.metadataBytes);
  return { id, turnId: null, author: user.id, parts, ...(metadata !== undefined && { metadata }) };
}

export function senderOf(change: Change, user: User, { metadata }: { metadata?: unknown }): Sender {
  requireSize("The metadata", metadata, change.settings.limits.metadataBytes);
  return { user, metadata };
}

export function titleOf(parts: Part[]): string {
  const text = parts.map((part) => (part.type === "text" ? part.text.trim() : "")).find(Boolean);
  const line = (text ?? "").slice(0, TITLE_CHARS * 4).replace(/\s+/g, " ");
  return [...line].slice(0, TITLE_CHARS).join("").trim().toWellFormed();
}

export function setTitle(change: Change, title: string): { title: string } {
  change.head.title = title;
  change.emit({ type: "title", title });
  return { title };
}

/** C3. Ends recovery with memory as it is. */
export function endRecovery(change: Change): void {
  change.head.crash = null;
  change.emit({ type: "recovered" });
}

/** Starts the oldest queued input, if there is one. Call it only when no turn is open. */
export function startNext(change: Change): void {
  const [next] = change.head.queue;
  if (!next) return;
  const queued = stored(change.records.inputs.get(next.inputId), "a queued input");
  withdraw(change, next.inputId);
  startTurn(change, queued);
}

/** A8. */
export function withdrawInputsOf(change: Change, userId: string): void {
  for (const { inputId } of change.head.queue) {
    if (change.records.inputs.get(inputId)?.user.id === userId) withdraw(change, inputId);
  }
}

function withdraw(change: Change, inputId: string): void {
  dequeue(change, inputId);
  change.records.inputs.delete(inputId);
}

export function dequeue(change: Change, inputId: string): void {
  change.head.queue = change.head.queue.filter((item) => item.inputId !== inputId);
  change.emit({ type: "dequeued", inputId });
}

function enqueue(change: Change, queued: QueuedInput): void {
  const { input } = queued;
  const { queue } = change.head;
  const { queuedInputs, queueBytes } = change.settings.limits;
  queue.push({ inputId: input.id, turnId: input.turnId, bytes: jsonBytes(input.parts) });
  if (
    queue.length > queuedInputs ||
    queue.reduce((sum, { bytes }) => sum + bytes, 0) > queueBytes
  ) {
    refuse("busy", `The queue is full: it holds ${queuedInputs} inputs or ${queueBytes} bytes.`);
  }
  change.records.inputs.put(queued);
  change.emit({ type: "queued", input });
}
