import type {
  AppendMessage,
  ExternalThreadQueueAdapter,
  QueueItemState,
} from "@assistant-ui/react";
import type { Input, PendingSend, SendInput } from "../client/index.ts";
import { textOf, toContent } from "./parts.ts";
import type { StetSession } from "./session.ts";

export function toQueueItem({ id, parts }: Input | PendingSend): QueueItemState {
  const content = parts.flatMap((part) => toContent(part, {}));
  return {
    id,
    prompt: textOf(parts),
    parts: content.filter((part) => part.type === "text" || part.type === "file"),
  };
}

/** The queue is the server's, so it survives a reload and every tab shows the same one. */
export function queueAdapter(
  session: StetSession,
  items: QueueItemState[],
  send: (message: AppendMessage, whenBusy?: SendInput["whenBusy"]) => void,
): ExternalThreadQueueAdapter {
  const { command, report } = session;

  async function withdraw(inputId: string): Promise<void> {
    const turnId = session.view?.queue.find(({ id }) => id === inputId)?.turnId;
    if (!turnId) throw new Error("That message is still being sent. Try again in a moment.");
    await command({ type: "stop", turnId });
  }

  return {
    items,
    steerItems: [],
    enqueue: (message) => send(message),
    steer: (message) => send(message),
    move: () => report(new Error("Queued messages keep their order.")),
    edit: (inputId, message) => void withdraw(inputId).then(() => send(message), report),
    remove: (inputId) => void withdraw(inputId).catch(report),
  };
}
