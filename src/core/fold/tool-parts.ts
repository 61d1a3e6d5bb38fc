import type { DynamicToolUIPart, ToolUIPart } from "ai";
import type { Approval, Chunk, EffectFields, Message, Part, ToolCall } from "../protocol/types.ts";

export type ToolPart = (ToolUIPart | DynamicToolUIPart) & EffectFields;

export function isToolPart(part: Part): part is ToolPart {
  return part.type === "dynamic-tool" || part.type.startsWith("tool-");
}

export function toolCallOf(part: ToolPart): ToolCall {
  const toolName = part.type === "dynamic-tool" ? part.toolName : part.type.slice("tool-".length);
  return { toolCallId: part.toolCallId, toolName, input: part.input };
}

/** Whether a call has its final result: an output, an error or a denial. A preliminary output is not final. */
export function isSettled(part: ToolPart): boolean {
  if (part.state === "output-available") return part.preliminary !== true;
  return part.state === "output-error" || part.state === "output-denied";
}

/** Whether the call was made inside another one, and not by the main model (E14). */
export function isNested(part: ToolPart): boolean {
  return part.callProviderMetadata?.stet?.parentToolCallId !== undefined;
}

/** Whether the call would wait for an approval or for a client if its run ended now (T7). */
export function awaitsAnswer(part: ToolPart): boolean {
  return (
    part.state === "approval-requested" ||
    (part.state === "input-available" && !part.providerExecuted)
  );
}

/** The parked approval that this call was told to wait for, if that was its result (O3). */
export function pendingApprovalOf(part: ToolPart): string | undefined {
  const id =
    part.state === "output-available" && part.resultProviderMetadata?.stet?.pendingApprovalId;
  return typeof id === "string" ? id : undefined;
}

/** The effects that some messages name, in the order that they first do. */
export function effectIdsOf(messages: Message[]): string[] {
  const calls = messages.flatMap(({ parts }) => parts.filter(isToolPart));
  return [...new Set(calls.flatMap(({ effectId }) => effectId ?? []))];
}

/** The approvals in some messages. `mayDecide` is asked about the open ones only. */
export function approvalsOf(
  messages: Message[],
  mayDecide: (approvalId: string, call: ToolCall) => boolean,
): Approval[] {
  return messages.flatMap(({ parts }) =>
    parts.filter(isToolPart).flatMap((part) => {
      if (!part.approval) return [];
      const { id, decidedBy = null } = part.approval as { id: string; decidedBy?: string };
      const canDecide = part.state === "approval-requested" && mayDecide(id, toolCallOf(part));
      return [{ id, canDecide, decidedBy }];
    }),
  );
}

/** The chunks that end a call as denied. */
export function denialChunks(
  { toolCallId, approval }: ToolPart,
  reason: string | undefined,
): Chunk[] {
  const denied: Chunk = { type: "tool-output-denied", toolCallId };
  if (!approval) return [denied];
  return [
    { type: "tool-approval-response", approvalId: approval.id, approved: false, reason },
    denied,
  ];
}
