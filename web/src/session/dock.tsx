import { Eye } from "lucide-react";
import type { ReactNode } from "react";
import { Composer } from "../composer/composer.tsx";
import { draftOf } from "../composer/hand-back.ts";
import { useSend } from "../composer/use-send.ts";
import { CrashBanner } from "../recovery/crash-banner.tsx";
import { useTask } from "../ui/use-task.ts";
import { useControls } from "./context.ts";
import { OpenApprovals } from "./open-approvals.tsx";
import { Queue } from "./queue.tsx";

const PLACEHOLDERS = {
  idle: undefined,
  running: "Queue another message",
  waiting: "Answer above, or send a message to decline",
  crashed: "Recover the session to go on",
};

/** All that stays in view below the transcript. */
export function Dock({ isOffline }: { isOffline: boolean }): ReactNode {
  const { id, status, canWrite, command } = useControls();
  const send = useSend();
  const stopping = useTask();
  const isBusy = status === "running" || status === "waiting";
  const stop = (): unknown => stopping.busy || stopping.run(() => command({ type: "stop" }));
  return (
    <div className="dock">
      {status === "crashed" && <CrashBanner />}
      <OpenApprovals />
      <Queue />
      {isOffline && stopping.busy && (
        <p className="dock-note" role="status">
          The reply will be stopped once the connection is back.
        </p>
      )}
      {canWrite ? (
        <Composer
          draftKey={draftOf(id)}
          placeholder={PLACEHOLDERS[status]}
          disabled={status === "crashed"}
          onSend={(parts) => send({ parts })}
          onStop={isBusy ? stop : undefined}
        />
      ) : (
        <p className="read-only">
          <Eye /> You are following this session, and cannot change it.
        </p>
      )}
    </div>
  );
}
