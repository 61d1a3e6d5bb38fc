import { isSettled, isToolPart } from "../../core/fold/tool-parts.ts";
import type { Message, Part, View } from "../../core/protocol/types.ts";

/** So that a part which has not changed is the same object each time, as the writers expect. */
const stripped = new WeakMap<Part, Part>();

/**
 * A stock client runs the calls that it is sent and offers to decide their approvals. So a customer's gets no
 * call whose data is hidden, and no approval that is not theirs (O2).
 */
export function withCustomerCalls(
  message: Message,
  { role, approvals }: Pick<View, "role" | "approvals">,
): Message {
  if (role !== "customer") return message;
  const parts = message.parts.flatMap((part): Part | Part[] => {
    if (!isToolPart(part)) return part;
    if (!("input" in part)) return [];
    const { approval, ...call } = part;
    const asks = part.state === "approval-requested";
    const isTheirs = approvals.some(({ id, canDecide }) => canDecide && id === approval?.id);
    if (isTheirs || !(approval || asks)) return part;
    const open = { state: "input-available", providerExecuted: asks || undefined };
    const shown = stripped.get(part) ?? ({ ...call, ...(!isSettled(part) && open) } as Part);
    stripped.set(part, shown);
    return shown;
  });
  return { ...message, parts };
}
