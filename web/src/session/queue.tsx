import type { ReactNode } from "react";
import type { Input } from "stet/client";
import { handBack } from "../composer/hand-back.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { excerptOf } from "../wording.ts";
import { useControls, useNameOf, useView } from "./context.ts";

export function Queue(): ReactNode {
  const { queue } = useView();
  const { id: sessionId, userId, role, canWrite, command, query } = useControls();
  const nameOf = useNameOf();
  if (queue.length === 0) return null;

  async function withdraw(turnId: string, input: Input): Promise<void> {
    const isOwn = input.author === userId;
    const { parts } =
      isOwn && input.clipped ? await query({ type: "queued-input", inputId: input.id }) : input;
    const { stopped } = await command({ type: "stop", turnId });
    if (stopped && isOwn) handBack(sessionId, parts, input.to);
  }

  return (
    <ol className="queue" aria-label="Queued messages">
      {queue.map(({ turnId, ...input }) => (
        <li key={input.id} className="row">
          <span className="badge">Queued</span>
          <span className="clip grow">{excerptOf(input.parts)}</span>
          <span className="clip muted small">{nameOf(input.author)}</span>
          {canWrite && turnId !== null && (role !== "customer" || input.author === userId) && (
            <TaskButton
              className="button quiet"
              waiting="Withdrawing…"
              task={() => withdraw(turnId, { ...input, turnId })}
            >
              Withdraw
            </TaskButton>
          )}
        </li>
      ))}
    </ol>
  );
}
