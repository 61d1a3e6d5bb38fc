import type { ReactNode } from "react";
import type { Input } from "stet/client";
import { handBack } from "../composer/hand-back.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { excerptOf } from "../wording.ts";
import { useControls, useNameOf, useView } from "./context.ts";

export function Queue(): ReactNode {
  const { queue, messages, turns } = useView();
  const { id: sessionId, userId, role, canWrite, command, query } = useControls();
  const nameOf = useNameOf();
  if (queue.length === 0) return null;

  const openTurn = turns.find(({ outcome }) => outcome === null);
  const asker = messages.find(({ id }) => id === openTurn?.inputId)?.author ?? userId;
  // Only the open turn's own user can steer it (R8).
  const canSteer = canWrite && openTurn !== undefined && asker === userId;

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
          <span className="badge" data-tone={input.steer && "busy"}>
            {input.steer ? "Next step" : "Queued"}
          </span>
          <span className="clip grow">{excerptOf(input.parts)}</span>
          {input.author !== userId && (
            <span className="clip muted small">{nameOf(input.author)}</span>
          )}
          {canSteer && input.author === userId && !input.steer && (
            <TaskButton
              className="button quiet"
              title="The agent gets it before its next step"
              task={() => command({ type: "steer", inputId: input.id })}
            >
              Send now
            </TaskButton>
          )}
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
