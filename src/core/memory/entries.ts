import type { Input, Message } from "../protocol/types.ts";
import { isCustomerSession } from "../session/access.ts";
import type { Change } from "../session/change.ts";
import type { Entry, Note } from "../session/entries.ts";

function nextLink(change: Change, during: string | undefined) {
  const { head } = change;
  const parent = head.memory.position;
  head.memory.position = ++head.counts.positions;
  const link = { position: head.memory.position, parent };
  return during === undefined ? link : { ...link, during };
}

/** Adds a message to the transcript and to memory. `make` is given its position. */
export function addMessage(
  change: Change,
  make: (position: number) => Message,
  { during, firedAt, marks }: Pick<Entry, "during" | "firedAt" | "marks"> = {},
): Message {
  const link = nextLink(change, during);
  const message = make(link.position);
  change.records.entries.add({ ...link, firedAt, marks, message });
  change.head.lastMessageId = message.id;
  markUnread(change, message);
  return message;
}

/** A note for the staff joins the transcript and not memory, so no prompt can hold it (O4). */
export function addStaffNote(
  change: Change,
  input: Omit<Input, "author"> & { author: string | null },
): void {
  const { head, records, now: createdAt } = change;
  const position = ++head.counts.positions;
  const fixed = { role: "user", to: "staff", status: "complete", remembered: false } as const;
  const message: Message = { ...input, ...fixed, createdAt, position };
  records.entries.add({ position, parent: 0, message });
  markUnread(change, message);
  change.emit({ type: "message", message });
}

/**
 * Marks the session as unread for those who can see the message. An operator's own message leaves the team's
 * mark alone.
 */
export function markUnread(
  { head, seq }: Change,
  { author, to }: Partial<Pick<Message, "author" | "to">>,
): void {
  for (const member of head.members) {
    const isHidden = isCustomerSession(head) && to !== undefined;
    if (member.userId !== author && !isHidden) member.unreadSeq = seq;
  }
  const byMember = head.members.some(({ userId, role }) => userId === author && role !== "owner");
  if (head.team && (!author || byMember)) head.team.unreadSeq = seq;
}

export function addNote(change: Change, note: Note, turnId: string | null, during?: string): void {
  change.records.entries.add({ ...nextLink(change, during), note, turnId });
}
