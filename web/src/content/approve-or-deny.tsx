import type { ReactNode } from "react";
import { useControls } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";

export function ApproveOrDeny({ approvalId }: { approvalId: string }): ReactNode {
  const { command } = useControls();
  const decide = (approved: boolean) => () => command({ type: "approve", approvalId, approved });
  return (
    <>
      <TaskButton task={decide(false)}>Deny</TaskButton>
      <TaskButton className="button primary" task={decide(true)}>
        Approve
      </TaskButton>
    </>
  );
}
