import { Eraser } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Message } from "stet/client";
import { useControls } from "../session/context.ts";
import { Confirm } from "../ui/confirm.tsx";
import { IconButton } from "../ui/icon-button.tsx";

/** D1. For a message's author, the owner and operators. */
export function EraseButton({ message: { id, author } }: { message: Message }): ReactNode {
  const { command, isOwner, isChild, userId } = useControls();
  const [isAsking, setAsking] = useState(false);
  if (isChild) return null;
  if (!isOwner && (author !== userId || userId === null)) return null;
  return (
    <>
      <IconButton icon={Eraser} label="Erase" onClick={() => setAsking(true)} />
      {isAsking && (
        <Confirm
          title="Erase this message?"
          verb="Erase"
          task={(options) => command({ type: "erase", messageId: id }, options)}
          onClose={() => setAsking(false)}
        >
          <p>
            Its words and files are removed for everyone, and the assistant forgets them. This
            cannot be undone.
          </p>
          <p className="muted">Another message that quotes it has to be erased too.</p>
        </Confirm>
      )}
    </>
  );
}
