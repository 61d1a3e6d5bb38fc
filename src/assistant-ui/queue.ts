import type {
  AppendMessage,
  ExternalThreadQueueAdapter,
  QueueItemState,
} from "@assistant-ui/react";
import type { Input, PendingSend, SendInput } from "../client/index.ts";
import { textOf, toContent } from "./parts.ts";
import type { StetSession } from "./session.ts";

function toQueueItem({ id, parts }: Input | PendingSend): QueueItemState {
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
  pending: PendingSend[],
  send: (message: AppendMessage, whenBusy?: SendInput["whenBusy"]) => void,
): ExternalThreadQueueAdapter {
  const { command, report } = session;
  const queue = session.view?.queue ?? [];

  async function withdraw(inputId: string): Promise<void> {
    const turnId = queue.find(({ id }) => id === inputId)?.turnId;
    if (!turnId) throw new Error("That message is still being sent. Try again in a moment.");
    await command({ type: "stop", turnId });
  }

  return {
    items: [...queue.filter(({ steer }) => !steer), ...pending].map(toQueueItem),
    steerItems: queue.filter(({ steer }) => steer).map(toQueueItem),
    enqueue: (message) => send(message),
    // assistant-ui calls this for every send during a reply. Only an explicit one has `steer`.
    steer: (message) => send(message, message.steer ? "steer" : undefined),
    move(inputId, { lane }) {
      if (lane === "steer") command({ type: "steer", inputId }).catch(report);
      else report(new Error("Queued messages keep their order. One can only be steered."));
    },
    edit: (inputId, message) => void withdraw(inputId).then(() => send(message), report),
    remove: (inputId) => void withdraw(inputId).catch(report),
  };
}
