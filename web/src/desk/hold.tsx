import "./desk.css";
import { Headset } from "lucide-react";
import type { ReactNode } from "react";
import type { Hold } from "stet/client";
import { useControls, useView } from "../session/context.ts";
import { TaskButton } from "../ui/task-button.tsx";

/** O5. Says that a person is answering in the agent's place, or has been asked to. */
export function HoldNote(): ReactNode {
  const { hold } = useView();
  const { role, userId } = useControls();
  if (!hold) return null;
  return (
    <p className="dock-line" role="status" data-urgent={hold.by === null && role !== "customer"}>
      <Headset />
      <span>{role === "customer" ? toCustomer(hold) : toOthers(hold, userId)}</span>
    </p>
  );
}

function toCustomer({ by }: Hold): string {
  return by === null
    ? "A member of staff has been asked to join. You can go on writing."
    : `You are talking with ${by}, a member of staff.`;
}

function toOthers({ by }: Hold, userId: string | null): string {
  if (by === null) return "The agent asked for a person, and nobody has come yet.";
  return `${by === userId ? "You have" : `${by} has`} taken over. The agent answers no message.`;
}

/** The last button stays the same element as its job changes, and so keeps the focus. */
export function HoldButtons(): ReactNode {
  const { hold } = useView();
  const { command, userId } = useControls();
  const isMine = hold?.by === userId;
  return (
    <span className="choices grow">
      {hold && !isMine && (
        <TaskButton task={() => command({ type: "handback" })}>Hand back</TaskButton>
      )}
      <TaskButton
        className={hold?.by === null ? "button primary" : "button"}
        task={() => command({ type: isMine ? "handback" : "takeover" })}
      >
        {isMine ? "Hand back" : "Take over"}
      </TaskButton>
    </span>
  );
}
