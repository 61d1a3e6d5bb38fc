import "./verdict.css";
import type { ReactNode } from "react";
import type { EffectStatus } from "stet/client";
import { useControls, useNameOf } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";

export const EFFECT_LABELS: Record<EffectStatus["status"], [label: string, tone: string]> = {
  running: ["Running", "busy"],
  done: ["Done", "good"],
  failed: ["Did not happen", "bad"],
  unknown: ["Outcome unknown", "warning"],
};

interface Props {
  effect: EffectStatus;
  /** Only the buttons, where the text around it asks the question. */
  isBrief?: boolean;
  onSettled?(): unknown;
}

/** Asks what became of an unknown effect, or shows who said, with a way to correct it. */
export function Verdict(props: Props): ReactNode {
  const { id: effectId, status, settledBy } = props.effect;
  const { command, canWrite, isOutside } = useControls();
  const nameOf = useNameOf();
  const settle = (status: "done" | "failed") => () =>
    command({ type: "resolve-effect", effectId, status }).then(props.onSettled);
  if (isOutside || (status !== "unknown" && settledBy === undefined)) return null;
  return (
    <footer className="verdict">
      <p className="muted" hidden={props.isBrief}>
        {settledBy === undefined
          ? `It may have happened.${canWrite ? " Check what became of it:" : ""}`
          : `${nameOf(settledBy)} said that it ${status === "done" ? "happened" : "did not happen"}.`}
      </p>
      {canWrite && status !== "done" && <TaskButton task={settle("done")}>It happened</TaskButton>}
      {canWrite && status !== "failed" && (
        <TaskButton task={settle("failed")}>It did not</TaskButton>
      )}
    </footer>
  );
}
