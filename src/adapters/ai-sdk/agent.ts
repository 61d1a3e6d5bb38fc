import { chunkSchema } from "../../core/protocol/chunk-schema.ts";
import { INCOMPLETE } from "../../core/protocol/reports.ts";
import type { Chunk } from "../../core/protocol/types.ts";
import { RunFailure } from "../../runners/failures.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { type Ask, eventsOf, fieldsOf } from "../agent/exchange.ts";

/** A route that writes its own chunks may send no `start`, and then owes no `finish`. */
export async function* aiSdkChunks(turn: ReplyTurn, ask: Ask): AsyncGenerator<Chunk> {
  const resumes = turn.messages.at(-1)?.id === turn.messageId;
  const body = await ask({
    ...fieldsOf(turn.metadata),
    id: turn.threadId,
    // An interruption can leave a text part empty, and some providers refuse a prompt for that.
    messages: turn.messages.map((message) => ({
      ...message,
      parts: message.parts.filter((part) => part.type !== "text" || part.text.trim() !== ""),
    })),
    trigger: "submit-message",
    messageId: resumes ? turn.messageId : undefined,
  });
  let silent = true;
  for await (const chunk of eventsOf(body, chunkSchema)) {
    silent = false;
    yield chunk;
  }
  if (silent) throw new RunFailure(INCOMPLETE);
}
