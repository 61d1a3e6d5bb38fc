import { DoorOpen } from "lucide-react";
import { type ReactNode, useState } from "react";
import { HOME, navigate } from "../route.ts";
import { useControls } from "../session/context.ts";
import { Confirm } from "../ui/confirm.tsx";
import { IconButton } from "../ui/icon-button.tsx";

export function LeaveButton({ userId }: { userId: string }): ReactNode {
  const { id, client } = useControls();
  const [isAsking, setAsking] = useState(false);
  async function leave(): Promise<void> {
    await client.command(id, { type: "remove-member", userId });
    navigate(HOME);
  }
  return (
    <>
      <IconButton icon={DoorOpen} label="Leave this session" onClick={() => setAsking(true)} />
      {isAsking && (
        <Confirm
          title="Leave this session?"
          verb="Leave"
          task={leave}
          onClose={() => setAsking(false)}
        >
          <p>
            What you wrote stays, and your schedules end. To come back, you must be added again.
          </p>
        </Confirm>
      )}
    </>
  );
}
