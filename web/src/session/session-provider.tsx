import { type ReactNode, useMemo } from "react";
import type { Client, SessionActions, View } from "stet/client";
import { FeedbackContext } from "../desk/feedback.tsx";
import { RereadContext } from "../ui/use-read.ts";
import { type Controls, ControlsContext, ViewContext } from "./context.ts";

interface Props {
  id: string;
  client: Client;
  userId: string | null;
  actions: SessionActions;
  view: View | null;
  isChild?: boolean;
  children: ReactNode;
}

/** Makes one session the one that the components within read and command. */
export function SessionProvider(props: Props): ReactNode {
  const { id, client, userId, view, isChild = false, children } = props;
  const { send, command, query, loadOlder, retry, dismiss } = props.actions;
  const role = isChild ? "viewer" : (view?.role ?? "viewer");
  const status = view?.status ?? "idle";
  const isHeld = Boolean(view?.hold);
  // Only the outside view has no base snapshot. A guest in a customer's session gets it too.
  const isOutside = view?.baseSnapshotId === "" || userId === null;
  const actions = useMemo(
    () => ({ send, command, query, loadOlder, retry, dismiss }),
    [send, command, query, loadOlder, retry, dismiss],
  );
  const controls = useMemo<Controls>(
    () => ({
      ...actions,
      id,
      client,
      userId,
      status,
      role,
      isOwner: role === "owner" || role === "operator",
      isHeld,
      canWrite: role !== "viewer",
      isOutside,
      isChild,
    }),
    [actions, id, client, userId, status, role, isHeld, isOutside, isChild],
  );
  return (
    <ControlsContext value={controls}>
      <ViewContext value={view}>
        {/* An erasure comes as a whole view. Little else gives `schedules` a new identity. */}
        <RereadContext value={view?.schedules}>
          <FeedbackContext value={view?.feedback ?? []}>{children}</FeedbackContext>
        </RereadContext>
      </ViewContext>
    </ControlsContext>
  );
}
