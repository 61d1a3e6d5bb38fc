import type { ReactNode } from "react";
import type { Message, SendInput } from "stet/client";
import { Segments } from "../ui/segments.tsx";

/** Whom an operator is writing to. */
export type Audience = "customer" | NonNullable<Message["to"]>;

const LABELS: Record<Audience, string> = { customer: "Reply", staff: "Note", agent: "Instruct" };

export const AUDIENCE_HINTS: Record<Audience, string> = {
  customer: "Reply to the customer",
  staff: "Write a note for staff only",
  agent: "Instruct the agent, in private",
};

/** What an operator says to the customer is not for the agent to answer. */
export function addressOf(audience: Audience): Pick<SendInput, "to" | "reply"> {
  return audience === "customer" ? { reply: false } : { to: audience };
}

export function AudiencePicker(props: {
  value: Audience;
  onChange(audience: Audience): void;
}): ReactNode {
  return <Segments label="Write to" options={LABELS} {...props} />;
}
