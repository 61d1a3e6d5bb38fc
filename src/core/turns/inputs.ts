import { filesOf } from "../files/file-parts.ts";
import { acceptFiles, requireReadable } from "../files/store.ts";
import { addStaffNote } from "../memory/entries.ts";
import { bytesOfDataUrl } from "../protocol/data-url.ts";
import { refuse } from "../protocol/errors.ts";
import type { InputPart } from "../protocol/fields.ts";
import { requireSize } from "../protocol/json.ts";
import type { Input, Part, User } from "../protocol/types.ts";
import { removeSchedules } from "../schedules/schedules.ts";
import { type Actor, creatorOf } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import { isWaiting } from "../session/head.ts";
import { hasItemsAhead, inboxItems } from "../session/inbox.ts";
import { turnIdFor } from "../session/open-turn.ts";
import type { Sender } from "../session/records.ts";
import { isTask } from "../session/waits.ts";
import { pick } from "../view/outside.ts";
import { setTitle, titleOf } from "../view/title.ts";
import { interruptTurn } from "./ending.ts";
import { submitInput, type WhenBusy } from "./inbox.ts";
import { withdrawInput } from "./queue.ts";
import { keep } from "./recovery.ts";
import { addInput } from "./turns.ts";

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

/** Accepts an input, and starts or queues its turn. The command's id becomes the message's id (T1). */
export function send(
  change: Change,
  body: InputBody & { reply?: boolean; whenBusy?: WhenBusy; whenCrashed?: "reject" | "keep" },
  { user, id, role }: Actor,
): { messageId: string; turnId: string | null } {
  const { head } = change;
  const { to, whenBusy = "queue" } = body;
  if (to && role === "customer") refuse("forbidden", "A customer cannot address a message.");
  const input = acceptInput(change, body, user, id);
  if (role === "customer" && user.id !== creatorOf(head)) markGuest(change, input);
  if (to === "staff") {
    addStaffNote(change, input);
    return { messageId: id, turnId: null };
  }
  onPersonMessage(change);
  // During a takeover, a customer's message needs attention until staff reply to the customer.
  if (head.hold && !to) head.hasUnansweredCustomer = role === "customer" || undefined;
  if (body.reply === false || head.hold) {
    addInput(change, input);
    return { messageId: id, turnId: null };
  }

  const turnId = change.newId();
  const queued = { input: { ...input, turnId }, ...senderOf(change, user, body) };
  if (head.crash) {
    // A customer cannot revert or continue after a crash, so their send keeps memory as it is (O2).
    const keepsMemory = body.whenCrashed === "keep" || role === "customer";
    if (!keepsMemory) refuse("recovery_needed", "Revert, continue or keep first.");
    keep(change);
  }
  // After a crash the inbox may have items that start first, so the session can be busy with no open turn.
  const isBusy = head.turn !== null || hasItemsAhead(head);
  if (isBusy && whenBusy === "reject") refuse("busy", "A turn is in progress.");
  // If the turn waits only for tasks, the end of the commit decides whether it yields to this input.
  const waitsForUser =
    isWaiting(head) && !change.records.waits.withStatus("blocking").every(isTask);
  if (head.turn && (whenBusy === "interrupt" || waitsForUser)) {
    // An instruction to the agent is no answer to an open approval, so that stays open.
    interruptTurn(change, to === "agent" ? null : user);
  }
  submitInput(change, queued, whenBusy);
  return { messageId: id, turnId };
}

/** The model and readers are told who is staff, and a guest's claims are known only while they write (M6). */
function markGuest({ head: { team } }: Change, input: Input): void {
  input.guest = true;
  if (team && !team.guestIds?.includes(input.author))
    team.guestIds = [...(team.guestIds ?? []), input.author];
}

/** A person's message refills the budget of unattended firings, and ends the schedules that waited for it. */
function onPersonMessage(change: Change): void {
  change.head.unattendedFirings = 0;
  removeSchedules(change, ({ cancelOnReply }) => cancelOnReply === true);
}

/** A stop that names a finished turn does nothing (T4). */
export function stop(
  change: Change,
  { turnId }: { turnId?: string },
  { user, role }: Actor,
): { stopped: boolean } {
  const { turn } = change.head;
  const queued = inboxItems(change.head, "input").find((item) => item.turnId === turnId);
  if (queued) {
    const isOwn = change.records.inputs.get(queued.inputId)?.user.id === user.id;
    if (role === "customer" && !isOwn) refuse("forbidden", "That input is not yours to withdraw.");
    withdrawInput(change, queued.inputId);
    return { stopped: true };
  }
  if (
    !turn ||
    (turnId !== undefined && turnId !== turn.id && turnIdFor(change, turnId) !== turn.id)
  )
    return { stopped: false };
  interruptTurn(change, user, { isStop: true });
  return { stopped: true };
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
  // Outside readers get the title, so an addressed message gives none (O4).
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
  return { user, metadata, traceparent: change.traceparent };
}
