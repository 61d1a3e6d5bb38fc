import { Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Context } from "stet/client";
import { useControls } from "../session/context.ts";
import { useNotice } from "../ui/notices.tsx";
import { TaskButton } from "../ui/task-button.tsx";

/** Gives the model again all that it has room for, and says so if that was not what was wanted. */
export function RestoreButton({
  isRestored,
}: {
  isRestored(context: Context): boolean;
}): ReactNode {
  const { command, query, canWrite } = useControls();
  const notify = useNotice();
  if (!canWrite) return null;

  async function restore(): Promise<void> {
    await command({ type: "restore-context" });
    if (isRestored(await query({ type: "context" }))) return;
    notify({
      tone: "info",
      text: "The model has no room for all of it, so some is still left out.",
    });
  }
  return (
    <TaskButton className="button quiet" task={restore}>
      <Undo2 /> Give it to the model again
    </TaskButton>
  );
}
