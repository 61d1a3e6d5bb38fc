import type { ReactNode } from "react";
import type { Input } from "stet/client";
import { handBack } from "../composer/hand-back.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { excerptOf } from "../wording.ts";
import { useControls, useNameOf, useView } from "./context.ts";

export function Queue(): ReactNode {
  const { queue } = useView();
  const { id: sessionId, userId, canWrite, command, query } = useControls();
  const nameOf = useNameOf();
  if (queue.length === 0) return null;

  async function withdraw(turnId: string, input: Input): Promise<void> {
    const isOwn = input.author === userId;
    const { parts } =
      isOwn && input.clipped ? await query({ type: "queued-input", inputId: input.id }) : input;
    const { stopped } = await command({ type: "stop", turnId });
    if (stopped && isOwn) handBack(sessionId, parts);
  }

  return (
    <ol className="queue" aria-label="Queued messages">
      {queue.map(({ id, turnId, author, parts, clipped }) => (
        <li key={id} className="row">
          <span className="badge">Queued</span>
          <span className="clip grow">{excerptOf(parts)}</span>
          <span className="clip muted small">{nameOf(author)}</span>
          {canWrite && turnId !== null && (
            <TaskButton
              className="button quiet"
              waiting="Withdrawing…"
              task={() => withdraw(turnId, { id, turnId, author, parts, clipped })}
            >
              Withdraw
            </TaskButton>
          )}
        </li>
      ))}
    </ol>
  );
}
