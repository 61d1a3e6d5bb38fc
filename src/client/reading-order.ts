import type { Message } from "../core/protocol/types.ts";

/**
 * The messages in the order to show them. A reply is stored when it ends, so `view.messages` has it
 * after whatever people wrote while it streamed. It began before those messages, and here it is before them.
 */
export function inReadingOrder<M extends Message>(messages: readonly M[]): M[] {
  const ordered: M[] = [];
  for (const message of messages) {
    const before = ordered.findLastIndex((earlier) => !cameDuring(earlier, message));
    ordered.splice(before + 1, 0, message);
  }
  return ordered;
}

function cameDuring({ turnId, author, createdAt }: Message, reply: Message): boolean {
  const isReply = reply.role === "assistant" && reply.turnId !== null;
  return isReply && turnId === null && author !== null && createdAt > reply.createdAt;
}
