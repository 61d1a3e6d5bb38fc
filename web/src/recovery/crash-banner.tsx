import "./recovery.css";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { View } from "stet/client";
import { toolNameOf } from "../desk/approval-requests.ts";
import { briefly } from "../details/effect-list.tsx";
import { Verdict } from "../details/verdict.tsx";
import { useControls, useView } from "../session/context.ts";
import { canFork } from "../transcript/timeline.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { RevertDialog } from "./revert-dialog.tsx";

export function CrashBanner(): ReactNode {
  const view = useView();
  const { recovery, snapshots } = view;
  const { command, canWrite, isOwner, role } = useControls();
  const [isReverting, setReverting] = useState(false);
  if (role === "customer") {
    return (
      <section className="crash-banner" aria-label="Recovery">
        <TriangleAlert />
        <div role="alert">
          <h2>Something went wrong on our side</h2>
          <p>Everything above is saved. Send a message to go on.</p>
        </div>
      </section>
    );
  }
  return (
    <section className="crash-banner" aria-label="Recovery">
      <TriangleAlert />
      <div role="alert">
        <h2>This session crashed</h2>
        <p>
          {recovery.reason} Everything above is saved.
          {!canWrite && " It will go on once someone who can write recovers it."}
        </p>
        {unknownCalls(view).map(({ effect, tool, input }) => (
          <div key={effect.id} className="unknown-call">
            <p>
              <strong>
                A call to <code>{tool}</code> may have happened:
              </strong>{" "}
              <code>{briefly(input)}</code>. It will not be made again unless someone approves.
            </p>
            <Verdict effect={effect} isBrief />
          </div>
        ))}
        {canWrite && (
          <p className="muted small">
            Revert to the last snapshot, {recovery.turnId && "continue the reply, "}or keep things
            as they are.
            {isOwner && snapshots.some(canFork) && " You can also fork from a snapshot above."}
          </p>
        )}
      </div>
      {canWrite && (
        <footer className="row">
          <button type="button" className="button primary" onClick={() => setReverting(true)}>
            Revert
          </button>
          {recovery.turnId && (
            <TaskButton task={() => command({ type: "continue" })}>Continue</TaskButton>
          )}
          <TaskButton task={() => command({ type: "keep" })}>Keep</TaskButton>
        </footer>
      )}
      {isReverting && <RevertDialog onClose={() => setReverting(false)} />}
    </section>
  );
}

/** The crashed turn's calls whose outcome is unknown, each once. */
function unknownCalls({ messages, effects, recovery }: View) {
  const calls = messages
    .filter(({ turnId }) => turnId === recovery.turnId)
    .flatMap(({ parts }) => parts.filter((part) => "toolCallId" in part));
  return effects.flatMap((effect) => {
    const { id, status } = effect;
    const part = status === "unknown" ? calls.find(({ effectId }) => effectId === id) : undefined;
    if (!part) return [];
    return { effect, tool: toolNameOf(part), input: part.input };
  });
}
