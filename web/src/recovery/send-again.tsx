import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import type { Message } from "stet/client";
import { inputParts } from "../composer/send-parts.ts";
import { addressOf } from "../desk/audience.tsx";
import { useControls } from "../session/context.ts";

type Discarded = Pick<Message, "parts" | "author" | "to" | "erased">;

/** Sends a discarded input as a new message, to whom it was for. */
export function SendAgain({
  input: { parts, author, to, erased },
}: {
  input: Discarded;
}): ReactNode {
  const { send, canWrite, status, role, userId } = useControls();
  // Staff and customers do not put each other's words in their own mouths.
  const isOtherSide = (role === "operator" || role === "customer") && author !== userId;
  if (!canWrite || erased || isOtherSide) return null;
  const address = role === "operator" ? addressOf(to ?? "customer") : { to };
  return (
    <button
      type="button"
      className="button quiet"
      disabled={status === "crashed"}
      // The second click of a double click would send it twice.
      onClick={({ detail }) => detail < 2 && send({ parts: inputParts(parts), ...address })}
    >
      <RotateCcw /> Send again
    </button>
  );
}
