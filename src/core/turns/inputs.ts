import { interruptTurn, removeParked, startDecidedTurn } from "../calls/background.ts";
import type { Giver } from "../commands/row.ts";
import { filesOf } from "../files/file-parts.ts";
import { acceptFiles, holdFile, requireReadable } from "../files/store.ts";
import { isOwed, toolCallOf } from "../fold/tool-parts.ts";
import { addStaffNote } from "../memory/entries.ts";
import { bytesOfDataUrl } from "../protocol/data-url.ts";
import { refuse } from "../protocol/errors.ts";
import type { InputPart } from "../protocol/fields.ts";
import { jsonBytes, requireSize } from "../protocol/json.ts";
import type { Input, Part, User } from "../protocol/types.ts";
import { removeSchedules } from "../schedules/schedules.ts";
import { creatorOf, mayDecide } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { toolPartsOf } from "../session/open-turn.ts";
import { type QueuedInput, type Sender, stored } from "../session/records.ts";
import { pick } from "../view/outside.ts";
import { clipInput, withQueued } from "../view/queue.ts";
import { setTitle, titleOf } from "../view/title.ts";
import { addInput, startTurn } from "./turns.ts";

export type WhenBusy = "queue" | "interrupt" | "reject";

/** What a send or an edit carries. */
export interface InputBody {
  text?: string;
  parts?: InputPart[];
  /** For `reply`. No reader gets it. */
  metadata?: unknown;
  /** Becomes the message's own `metadata`. */
  messageMetadata?: unknown;
  to?: "staff" | "agent";
}

/** T1. The command's id becomes the message's. */
export function send(
  change: Change,
  body: InputBody & { reply?: boolean; whenBusy?: WhenBusy; whenCrashed?: "reject" | "keep" },
  { user, id, role }: Giver,
): { messageId: string; turnId: string | null } {
  const { head } = change;
  const { to, whenBusy } = body;
  if (to && role === "customer") refuse("forbidden", "A customer cannot address a message.");
  const input = acceptInput(change, body, user, id);
  if (role === "customer") noteGuest(change, user.id);
  if (to === "staff") {
    addStaffNote(change, input);
    return { messageId: id, turnId: null };
  }
  personWrote(change);
  if (body.reply === false || head.hold) {
    addInput(change, input);
    return { messageId: id, turnId: null };
  }

  const turnId = change.newId();
  const queued = { input: { ...input, turnId }, ...senderOf(change, user, body) };
  if (head.crash) {
    // O2. A customer has no other way to recover.
    const keeps = body.whenCrashed === "keep" || role === "customer";
    if (!keeps) refuse("recovery_needed", "Revert, continue or keep first.");
    endRecovery(change);
    // T1. What was queued before the crash is ahead of this input, unless it asks to go first.
    if (whenBusy !== "interrupt") startNext(change);
  }
  if (head.turn && whenBusy === "reject") {
    refuse("busy", "A turn is in progress.");
  } else if (head.turn && whenBusy === "interrupt") {
    interruptTurn(change, user);
  } else if (head.turn?.phase === "waiting") {
    interruptTurn(change, user);
    startNext(change);
  }

  if (head.turn) enqueue(change, queued);
  else startTurn(change, queued);
  return { messageId: id, turnId };
}

/** The model is told who is staff, and a guest's claims are known only while they write (M6). */
function noteGuest({ head }: Change, userId: string): void {
  const { team } = head;
  if (!team || userId === creatorOf(head) || team.guestIds?.includes(userId)) return;
  team.guestIds = [...(team.guestIds ?? []), userId];
}

/** J2. */
function personWrote(change: Change): void {
  change.head.unattendedFirings = 0;
  removeSchedules(change, ({ cancelOnReply }) => cancelOnReply === true);
}

/** T4. A stop that names a finished turn does nothing. */
export function stop(
  change: Change,
  { turnId }: { turnId?: string },
  { user, role }: Giver,
): { stopped: boolean } {
  const { turn, queue } = change.head;
  const queued = queue.find((item) => item.turnId === turnId);
  if (queued) {
    const isOwn = change.records.inputs.get(queued.inputId)?.user.id === user.id;
    if (role === "customer" && !isOwn) refuse("forbidden", "That input is not yours to withdraw.");
    withdraw(change, queued.inputId);
    return { stopped: true };
  }
  if (!turn || (turnId ?? turn.id) !== turn.id) return { stopped: false };
  interruptTurn(change, user);
  startNext(change);
  return { stopped: true };
}

/**
 * O3. A turn that waits only for approvals gives way to a decision that has come, and to a queued
 * input from someone who could not give them.
 */
export function yieldIfBlocking(change: Change): void {
  const { parked, queue } = change.head;
  const owed = toolPartsOf(change).filter(isOwed);
  const sender = queue[0] && change.records.inputs.get(queue[0].inputId)?.user;
  const isStuck =
    sender && !owed.some((part) => mayDecide(change, { user: sender }, toolCallOf(part)));
  const onlyApprovals =
    owed.length > 0 && owed.every(({ state }) => state === "approval-requested");
  if (!onlyApprovals || !(isStuck || parked.some(({ decided }) => decided))) return;
  interruptTurn(change, null);
  startNext(change);
}

/** Checks what a send or an edit carries, and names the session after its first input. */
export function acceptInput(change: Change, body: InputBody, user: User, id: string): Input {
  if ((body.text === undefined) === (body.parts === undefined)) {
    refuse("invalid", "Give either text or parts.");
  }
  const parts = (
    body.parts ? acceptFiles(change, body.parts, user) : [{ type: "text", text: body.text }]
  ) as Part[];
  if (parts.every((part) => part.type === "text" && part.text.trim() === "")) {
    refuse("invalid", "The input is empty.");
  }
  if (filesOf(parts).some(({ url }) => url.startsWith("data:") && !bytesOfDataUrl(url))) {
    refuse("invalid", "A file's data: URL is neither valid base64 nor percent-encoded UTF-8.");
  }
  requireSize("The input", parts, change.settings.limits.inputBytes);
  if (change.records.entries.find(id) !== undefined || change.draft?.id === id) {
    refuse("conflict", "Another message has that id.");
  }
  change.head.changedSeq = change.seq;
  // O4. Outside readers get the title, so an addressed message gives none.
  const title = change.head.title === null && !body.to ? titleOf(parts) : "";
  if (title) setTitle(change, { title });
  const { messageMetadata: metadata } = body;
  requireSize("The message's metadata", metadata, change.settings.limits.metadataBytes);
  requireReadable(change, metadata, user);
  return {
    id,
    turnId: null,
    author: user.id,
    parts,
    ...pick(body, "to"),
    ...(metadata !== undefined && { metadata }),
  };
}

export function senderOf(change: Change, user: User, { metadata }: { metadata?: unknown }): Sender {
  requireSize("The metadata", metadata, change.settings.limits.metadataBytes);
  return { user, metadata };
}

/** C3. Ends recovery with memory as it is. */
export function endRecovery(change: Change): void {
  change.head.crash = null;
  change.emit({ type: "recovered" });
}

/** Starts the turn of a decided approval, or else the oldest queued input's. No turn may be open. */
export function startNext(change: Change): void {
  if (change.head.hold) storeQueue(change);
  const approval = change.head.parked
    .filter(({ decided }) => decided)
    .map(({ id }) => stored(change.records.approvals.get(id), "an approval"))
    // O5. During a hold, only a person's decision lets the agent speak.
    .find(({ decision }) => !change.head.hold || decision?.decidedBy !== undefined);
  if (approval) {
    removeParked(change, approval);
    startDecidedTurn(change, approval);
    return;
  }
  const [next] = change.head.queue;
  if (!next) return;
  const queued = stored(change.records.inputs.get(next.inputId), "a queued input");
  withdraw(change, next.inputId);
  startTurn(change, queued);
}

/** O5. During a hold, what was queued joins the transcript and starts nothing. */
export function storeQueue(change: Change): void {
  for (const { inputId } of change.head.queue) {
    const { input } = stored(change.records.inputs.get(inputId), "a queued input");
    withdraw(change, inputId);
    addInput(change, { ...input, turnId: null });
  }
}

/** A8. */
export function withdrawInputsOf(change: Change, userId: string): void {
  for (const { inputId } of change.head.queue) {
    if (change.records.inputs.get(inputId)?.user.id === userId) withdraw(change, inputId);
  }
}

export function withdraw(change: Change, inputId: string): void {
  const { files, inputs } = change.records;
  // Its author may send it again.
  for (const id of files.heldBy(`inputs:${inputId}`)) {
    holdFile(change, id, stored(inputs.get(inputId), "a queued input").user.id);
  }
  dequeue(change, inputId);
  inputs.delete(inputId);
}

export function dequeue(change: Change, inputId: string): void {
  change.head.queue = change.head.queue.filter((item) => item.inputId !== inputId);
  change.emit({ type: "dequeued", inputId });
}

function enqueue(change: Change, queued: QueuedInput): void {
  const { input } = queued;
  const { queuedInputs, queueBytes } = change.settings.limits;
  const bytes = jsonBytes(input.parts) + jsonBytes(input.metadata);
  const queue = withQueued(change.head.queue, { inputId: input.id, turnId: input.turnId, bytes });
  change.head.queue = queue;
  if (
    queue.length > queuedInputs ||
    queue.reduce((sum, { bytes }) => sum + bytes, 0) > queueBytes
  ) {
    refuse("busy", `The queue is full: it holds ${queuedInputs} inputs or ${queueBytes} bytes.`);
  }
  change.records.inputs.put(queued);
  change.emit({ type: "queued", input: queue.at(-1)?.isClipped ? clipInput(input) : input });
}
