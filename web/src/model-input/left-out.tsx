import "./model-input.css";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { LeftOutReason } from "stet/client";
import { RestoreButton } from "./restore-button.tsx";

const REASONS: Record<LeftOutReason, string> = {
  refused: "its provider refused it",
  filtered: "a content filter blocked it",
  unsupported: "it cannot read this kind of file",
  too_large: "it is too large",
};

/** Marks a message that the agent remembers, but that the model does not get whole. */
export function LeftOut(props: { messageId: string; reason: LeftOutReason }): ReactNode {
  const { messageId, reason } = props;
  return (
    <>
      <span className="left-out">
        <TriangleAlert /> The model does not get all of this: {REASONS[reason]}
      </span>
      {reason !== "unsupported" && (
        <RestoreButton
          isRestored={({ leftOut }) => !leftOut.some((one) => one.messageId === messageId)}
        />
      )}
    </>
  );
}
