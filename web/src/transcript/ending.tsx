import "./ending.css";
import { CircleAlert, CircleStop, CornerDownRight, Scissors, Zap } from "lucide-react";
import type { ReactNode } from "react";
import type { Turn } from "stet/client";
import { useControls } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";

interface Props {
  turn: Turn;
  hasReply: boolean;
  /** How many failures in a row it stands for. */
  tries: number;
  /** Whether it is the last turn, and the agent remembers its input. */
  isNewest: boolean;
}

const STOPPED = { icon: CircleStop, text: "Stopped." };

/** Says how a turn ended, where its reply does not. */
export function Ending({ turn, hasReply, tries, isNewest }: Props): ReactNode {
  const { command, isOwner, isHeld, isOutside, canWrite, role, status } = useControls();
  const isFree = isNewest && status === "idle" && !isHeld;
  const canContinue =
    isFree &&
    canWrite &&
    (turn.outcome === "failed" || (turn.outcome === "stopped" && role !== "customer"));
  const ending = endingOf(turn, hasReply, isOutside) ?? (canContinue ? STOPPED : null);
  if (!ending) return null;
  const { icon: Icon, text } = ending;
  const mayRetry = isOwner
    ? !hasReply || turn.error
    : role === "customer" && turn.outcome === "failed";
  const canRetry = mayRetry && isFree;
  return (
    <div className="ending" data-outcome={turn.outcome} data-newest={isNewest}>
      <Icon />
      <p>
        {text}
        {tries > 1 && ` (Tried ${tries} times.)`}
      </p>
      <span className="ways-on">
        {canContinue && (
          <TaskButton className="button quiet" task={() => command({ type: "continue" })}>
            Continue
          </TaskButton>
        )}
        {canRetry && (
          <TaskButton
            className="button quiet"
            task={() => command({ type: "regenerate", messageId: turn.inputId })}
          >
            Try again
          </TaskButton>
        )}
      </span>
    </div>
  );
}

export function Continued(): ReactNode {
  return (
    <div className="ending">
      <CornerDownRight />
      <p>The reply broke off here, and was continued.</p>
    </div>
  );
}

function endingOf({ outcome, error, finishReason }: Turn, hasReply: boolean, isOutside: boolean) {
  if (outcome === null) return null;
  if (outcome === "crashed") {
    return { icon: Zap, text: `The session crashed ${hasReply ? "here" : "before any reply"}.` };
  }
  if (outcome === "failed") {
    // An outside reader is given a whole sentence in place of the error's words.
    const text = isOutside && error ? error.message : `The reply failed. ${error?.message ?? ""}`;
    return { icon: CircleAlert, text };
  }
  if (finishReason === "length") {
    return { icon: Scissors, text: "Cut short: the model reached its length limit." };
  }
  if (finishReason === "content-filter") {
    return { icon: Scissors, text: "Cut short by the provider’s content filter." };
  }
  if (hasReply) return null;
  const text = outcome === "stopped" ? "Stopped before any reply." : "The model said nothing.";
  return { icon: CircleStop, text };
}
