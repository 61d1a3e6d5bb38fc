import type { ReactNode } from "react";
import type { StetError } from "stet/client";
import { TaskButton } from "../ui/task-button.tsx";
import { useControls, useView } from "./context.ts";

/** Answers, with one click, all of the open turn's approvals that were on screen when it was made. */
export function OpenApprovals(): ReactNode {
  const { command } = useControls();
  const open = useView().approvals.filter(({ canDecide, parked }) => canDecide && !parked);
  if (open.length < 2) return null;

  const decideAll = (approved: boolean): Promise<unknown> =>
    Promise.all(
      open.map(({ id }) =>
        command({ type: "approve", approvalId: id, approved }).catch((error: StetError) => {
          // Someone else was first, and the card says who.
          if (error.code !== "conflict") throw error;
        }),
      ),
    );
  return (
    <div className="open-approvals row">
      <p className="grow">{open.length} calls need approval</p>
      <TaskButton task={() => decideAll(false)}>Deny all</TaskButton>
      <TaskButton className="button primary" task={() => decideAll(true)}>
        Approve all
      </TaskButton>
    </div>
  );
}
