import { type Erased, finishErasure, markerOf } from "../access/erasure.ts";
import { effectsOfReply } from "../calls/ledger.ts";
import { missing, refuse } from "../protocol/errors.ts";
import type { Empty, Input, Message } from "../protocol/types.ts";
import { type Actor, actsAsOwner } from "../session/access.ts";
import type { Change, SessionData } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { turnRecord } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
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
  const { head } = change;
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
  for (const erased of erasuresOf(change, message)) {
    for (const { erase } of Object.values(RECORD_KINDS)) erase?.(change, erased);
    finishErasure(change, erased.message.id);
    change.logLines.push({ event: "erased", messageId: erased.message.id });
  }

  if (head.title === titleOf(message.parts)) head.title = null;
  if (head.name === titleOf(message.parts)) head.name = null;
  return {};
}

/** A regeneration copies a turn's steers under new ids, so a steer is erased with all of its copies (R8). */
function erasuresOf(session: SessionData, message: Message | Input): Erased[] {
  const { effects, turns } = session.records;
  const { id, turnId, role, steer } = message as Message;
  if (role === "assistant") {
    // In a fork or an import, no wait links a child's effects to the reply. They name it themselves.
    const naming = effects
      .ofTurn(turnId ?? "")
      .filter((row) => effects.get(row.id)?.messageId === id);
    const effectIds = [
      ...new Set([...effectsOfReply(session, message as Message), ...naming.map((row) => row.id)]),
    ];
    return [{ message, turnIds: turnId ? [turnId] : [], effectIds }];
  }
  const taker = steer ? turns.get(turnId ?? "") : undefined;
  if (!taker) return [{ message, turnIds: turns.idsOfInput(id), effectIds: [] }];
  const originalId = taker.steers?.find(({ inputId }) => inputId === id)?.copyOf ?? id;
  const turnIdsOf = new Map<string, string[]>([[id, []]]);
  for (const other of turns.idsOfInput(taker.turn.inputId)) {
    for (const { inputId, copyOf = inputId } of turnRecord(session, other).steers ?? []) {
      if (copyOf === originalId) turnIdsOf.set(inputId, [...(turnIdsOf.get(inputId) ?? []), other]);
    }
  }
  return [...turnIdsOf].map(([copyId, turnIds]) => ({
    message: mustExist(findMessage(session, copyId), "a steer"),
    turnIds,
    effectIds: [],
  }));
}

function findMessage({ records, draft }: SessionData, id: string): Message | Input | undefined {
  if (draft?.id === id) return draft;
  const position = records.entries.find(id);
  return position === undefined
    ? records.inputs.get(id)?.input
    : records.entries.get(position).message;
}
