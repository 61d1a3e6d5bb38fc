import "./divider.css";
import { Bookmark, GitFork, History } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import type { Snapshot } from "stet/client";
import { newId } from "../new-id.ts";
import { RevertDialog } from "../recovery/revert-dialog.tsx";
import { navigate, sessionPath } from "../route.ts";
import { useControls } from "../session/context.ts";
import { NAME_CHARS } from "../ui/name-dialog.tsx";
import { TaskButton } from "../ui/task-button.tsx";
import { canFork } from "./timeline.ts";

interface Props {
  snapshot: Snapshot;
  /** Whether it lies in a forgotten stretch, so that going to it undoes a revert. */
  isForgotten: boolean;
  /** Whether memory already ends here, so that a revert would change nothing. */
  isHere: boolean;
}

/** A ready snapshot. It is the one place that offers a fork. */
export const Divider = memo(function Divider({ snapshot, isForgotten, isHere }: Props): ReactNode {
  const { id: snapshotId, name, afterMessageId } = snapshot;
  const { id, client, command, isOwner, canWrite, status } = useControls();
  const [isReverting, setReverting] = useState(false);
  const offersRevert = !isHere && (isOwner || (canWrite && status === "crashed"));
  const offersFork = isOwner && canFork(snapshot);
  if (name === null && !offersRevert && !offersFork) return null;

  async function fork(): Promise<void> {
    const forked = await command({ type: "fork", snapshotId, sessionId: newId() });
    if (forked.title !== null) {
      // Its title would be its source's. If this fails, the fork is still there to be opened.
      const title = `Fork of ${forked.title}`.slice(0, NAME_CHARS).toWellFormed();
      await client.command(forked.id, { type: "rename", title }).catch(() => {});
    }
    if (location.pathname === sessionPath(id)) navigate(sessionPath(forked.id));
  }

  const label = name ?? (afterMessageId === null ? "Start" : "Snapshot");
  return (
    <>
      <fieldset className="divider" data-named={name !== null} aria-label={label}>
        <span className="name">
          <Bookmark /> <span className="clip">{label}</span>
        </span>
        <span className="on-hover">
          {offersRevert && (
            <button type="button" className="button quiet" onClick={() => setReverting(true)}>
              <History /> {isForgotten ? "Restore to here" : "Revert to here"}
            </button>
          )}
          {offersFork && (
            <TaskButton className="button quiet" task={fork}>
              <GitFork /> Fork
            </TaskButton>
          )}
        </span>
      </fieldset>
      {isReverting && (
        <RevertDialog
          snapshotId={snapshotId}
          purpose={isForgotten ? "restore" : "revert"}
          onClose={() => setReverting(false)}
        />
      )}
    </>
  );
});
