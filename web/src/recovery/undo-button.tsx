import { Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Receipt } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { useNotice } from "../ui/notices.tsx";
import { TaskButton } from "../ui/task-button.tsx";
import { RevertDialog } from "./revert-dialog.tsx";

/** Goes back to what a revert left (B2). It shows the cost first if that would forget anything newer. */
export function UndoButton({ receipt }: { receipt: Receipt }): ReactNode {
  const { id, undoSnapshotId: snapshotId, afterMessageId } = receipt;
  const { command, isOwner, canWrite, isOutside } = useControls();
  const { seq, status, messages, turns, recovery } = useView();
  const notify = useNotice();
  const [isAsking, setAsking] = useState(false);
  const isLatest = recovery.lastRevert?.id === id;
  const isRecovery = isLatest && turns.at(-1)?.outcome === "crashed";
  if (!snapshotId || !(isOwner || (canWrite && !isOutside && isRecovery))) return null;

  const undo = async (): Promise<void> => {
    if (!isLatest || status !== "idle" || messages.at(-1)?.id !== afterMessageId) {
      return setAsking(true);
    }
    await command({ type: "revert", snapshotId, ifSeq: seq });
    notify({ tone: "info", text: "Undone. The session is as it was before that revert." });
  };
  return (
    <>
      <TaskButton className="button quiet" task={undo}>
        <Undo2 /> Undo
      </TaskButton>
      {isAsking && (
        <RevertDialog snapshotId={snapshotId} purpose="undo" onClose={() => setAsking(false)} />
      )}
    </>
  );
}
