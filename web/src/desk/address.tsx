import "./desk.css";
import { Lock } from "lucide-react";
import type { ReactNode } from "react";
import type { Message } from "stet/client";

export const ADDRESSES = { staff: "Note for staff", agent: "To the agent" };

/** O4. Marks a message that no customer or share gets. */
export function Address({ to }: Pick<Message, "to">): ReactNode {
  if (!to) return null;
  return (
    <span className="address" data-to={to}>
      <Lock /> {ADDRESSES[to]}
    </span>
  );
}
