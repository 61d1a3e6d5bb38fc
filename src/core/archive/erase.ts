import { markerOf } from "../access/erasure.ts";
import { effectsOfReply } from "../calls/ledger.ts";
import { missing, refuse } from "../protocol/errors.ts";
import type { Empty, Input, Message } from "../protocol/types.ts";
import { type Actor, actsAsOwner } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { withdrawInput } from "../turns/queue.ts";
import { addInput } from "../turns/turns.ts";
import { titleOf } from "../view/title.ts";
import { RECORD_KINDS } from "./record-kinds.ts";

/** Removes a message's content from every kind of record, and from the log (D1). */
export function eraseMessage(
  change: Change,
  { messageId }: { messageId: string },
  { user, role }: Actor,
): Empty {
  const { head, records } = change;
  const message = findMessage(change, messageId);
  if (!message || (role === "customer" && message.to)) missing("message");
  if (message.author !== user.id && !actsAsOwner(role)) {
    refuse("forbidden", "Only its author, the owner or an operator may erase a message.");
  }
  if (message.id === change.draft?.id) refuse("busy", "That reply is not finished. Stop it first.");
  if (message.erased) return {};

  if (inboxItems(head, "input").some(({ inputId }) => inputId === messageId)) {
    withdrawInput(change, messageId);
    addInput(change, { ...markerOf(message as Input), turnId: null });
  }
  const effectIds = effectsOfReply(change, message as Message);
  const erased = { message, turnIds: records.turns.idsOfInput(messageId), effectIds };
  for (const { erase } of Object.values(RECORD_KINDS)) erase?.(change, erased);

  if (head.title === titleOf(message.parts)) head.title = null;
  if (head.name === titleOf(message.parts)) head.name = null;
  // An import's origin is a hash of its file.
  head.origin = null;
  head.changedSeq = change.seq;
  head.erasedSeq = change.seq;
  change.dropsLog = true;
  change.emit({ type: "erased", messageId });
  change.logLines.push({ event: "erased", messageId });
  return {};
}

function findMessage({ records, draft }: SessionData, id: string): Message | Input | undefined {
  if (draft?.id === id) return draft;
  const position = records.entries.find(id);
  return position === undefined
    ? records.inputs.get(id)?.input
    : records.entries.get(position).message;
}
