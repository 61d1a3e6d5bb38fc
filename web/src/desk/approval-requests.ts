import type { Approval, Message, ParkedDetails, Part, View } from "stet/client";

export type ToolPart = Extract<Part, { toolCallId: string }>;

/** An open approval, with as much as this reader may know of it. */
export type ApprovalRequest = Approval & Partial<ParkedDetails> & { askedAt?: number };

export function toolNameOf(part: ToolPart): string {
  return part.type === "dynamic-tool" ? part.toolName : part.type.slice("tool-".length);
}

/** O1. An outside reader gets a call's input only if the application exposes its tool. */
export function isExposed(part: ToolPart): boolean {
  return part.input !== undefined;
}

/** The open approvals, oldest first: those that were parked, and then the open turn's. */
export function openRequestsOf({ approvals, messages, turns }: View): ApprovalRequest[] {
  const find = (id?: string): Message | undefined => messages.find((one) => one.id === id);
  const parked = approvals.flatMap((approval) => {
    const { parked } = approval;
    const askedAt = find(parked?.messageId)?.createdAt;
    return parked ? { ...approval, ...parked, askedAt } : [];
  });
  const draft = messages.findLast(({ status }) => status === "draft");
  const askedBy = find(turns.find(({ id }) => id === draft?.turnId)?.inputId)?.author ?? undefined;
  const waiting = (draft?.parts ?? []).flatMap((part) => {
    if (!("toolCallId" in part) || part.state !== "approval-requested") return [];
    // For an outside reader, a call that was told to wait for a parked one has no `approval`.
    const approval = approvals.find(({ id }) => id === part.approval?.id);
    if (!approval) return [];
    const { toolCallId, input } = part;
    return {
      ...approval,
      call: isExposed(part) ? { toolCallId, toolName: toolNameOf(part), input } : undefined,
      requestReason: part.approval.requestReason,
      messageId: draft?.id,
      askedAt: draft?.createdAt,
      askedBy,
    };
  });
  return [...parked, ...waiting];
}

/** What people wrote after one request's reply, up to the next one's. */
export function saidBetween(
  messages: Message[],
  { messageId }: ApprovalRequest,
  next: ApprovalRequest | undefined,
): Message[] {
  const indexOf = (id?: string): number => messages.findIndex((message) => message.id === id);
  const end = next ? Math.max(indexOf(next.messageId), 0) : messages.length;
  return messages
    .slice(indexOf(messageId) + 1, end)
    .filter(({ role, erased }) => role === "user" && !erased);
}
