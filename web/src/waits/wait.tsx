import "./waits.css";
import { Hourglass, MessagesSquare } from "lucide-react";
import { type ReactNode, use } from "react";
import type { Wait } from "stet/client";
import { type ToolPart, toolNameOf } from "../desk/approval-requests.ts";
import { briefly } from "../details/effect-list.tsx";
import { useControls, useView } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";
import { timeOf } from "../wording.ts";
import { OpenChildContext } from "./open-child.ts";

const CHILD_PREFIX = "child-";
const CHILD_ACTIVITIES: Record<string, string> = {
  model: "Thinking",
  tool: "Running a tool",
  summary: "Summarising",
  retry: "Waiting to try the model again",
  memory: "Waiting for room",
  wait: "Waiting",
};

/** The part of a call's card that tells of its open wait. */
export function WaitDetails({ wait }: { wait: Wait }): ReactNode {
  const { share, words } = useProgress(wait);
  return (
    <>
      {share !== null && <progress aria-label="Progress" value={share} />}
      <footer className="wait">
        <p className="muted">
          {words}
          {wait.deadline ? ` · Gives up at ${timeOf(wait.deadline)}` : ""}
        </p>
        <WaitButtons wait={wait} />
      </footer>
    </>
  );
}

/** The child of a call that has a result. An answer names it, and so does any other result. */
export function childOf(part: ToolPart): string | undefined {
  const metadata = "resultProviderMetadata" in part ? part.resultProviderMetadata : undefined;
  const id = metadata?.stet?.sessionId ?? Object(part.output).sessionId;
  return typeof id === "string" && id.startsWith(CHILD_PREFIX) ? id : undefined;
}

/** For a call whose child has answered, failed or been cancelled. */
export function EndedChild({ part }: { part: ToolPart }): ReactNode {
  const sessionId = childOf(part);
  const { isOutside } = useControls();
  if (isOutside || !sessionId) return null;
  return (
    <footer className="wait">
      <OpenChildButton sessionId={sessionId} />
    </footer>
  );
}

/** The waits that the chat has gone on from. Their cards may be far above, or not loaded. */
export function BackgroundWaits(): ReactNode {
  const { waits } = useView();
  const { isOutside } = useControls();
  const inBackground = waits.filter(({ background }) => background);
  if (inBackground.length === 0) return null;
  if (isOutside) {
    return (
      <p className="dock-line" role="status">
        <Hourglass /> Some work is still under way. Its result will come here.
      </p>
    );
  }
  return (
    <ul className="queue" aria-label="In the background">
      {inBackground.map((wait) => (
        <BackgroundWait key={wait.id} wait={wait} />
      ))}
    </ul>
  );
}

function BackgroundWait({ wait }: { wait: Wait }): ReactNode {
  const { words } = useProgress(wait);
  const part = useView()
    .messages.flatMap(({ parts }) => parts.filter((part) => "toolCallId" in part))
    .findLast(({ toolCallId }) => toolCallId === wait.toolCallId);
  return (
    <li className="row">
      <span className="badge" data-tone="busy">
        In the background
      </span>
      <span className="clip grow">
        {part && <code>{toolNameOf(part)}</code>} <span className="muted">{words}</span>
      </span>
      <WaitButtons wait={wait} />
    </li>
  );
}

function WaitButtons({ wait: { id: waitId, sessionId } }: { wait: Wait }): ReactNode {
  const { command, canWrite, isOutside } = useControls();
  return (
    <span className="wait-buttons">
      {sessionId && <OpenChildButton sessionId={sessionId} />}
      {canWrite && !isOutside && (
        <TaskButton className="button quiet" task={() => command({ type: "cancel-wait", waitId })}>
          Cancel
        </TaskButton>
      )}
    </span>
  );
}

function OpenChildButton({ sessionId }: { sessionId: string }): ReactNode {
  const open = use(OpenChildContext);
  return (
    <button type="button" className="button quiet" onClick={() => open(sessionId)}>
      <MessagesSquare /> Transcript
    </button>
  );
}

/** A job may report anything. A text is shown as it is, and a `percent` as a bar. */
function useProgress({ id, kind, progress }: Wait): { share: number | null; words: string } {
  const isAsking = useView().approvals.some(({ parked }) => parked?.waitId === id);
  if (isAsking) return { share: null, words: "Waiting for an approval" };
  if (progress === undefined || progress === null) {
    return { share: null, words: kind === "child" ? "Starting" : "Under way" };
  }
  if (typeof progress === "string") return { share: null, words: progress };
  const { percent, message, steps, activity, tool } = progress as Record<string, unknown>;
  if (kind === "child") {
    const doing = activity === "tool" && tool ? `Running ${tool}` : CHILD_ACTIVITIES[`${activity}`];
    return { share: null, words: `${doing ?? "Working"} · Step ${Number(steps ?? 0) + 1}` };
  }
  if (typeof percent !== "number") return { share: null, words: briefly(progress) };
  const words = `${Math.round(percent)}%${typeof message === "string" ? ` · ${message}` : ""}`;
  return { share: percent / 100, words };
}
