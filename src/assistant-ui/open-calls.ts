import type { ToolCallMessagePart } from "@assistant-ui/react";
import type { View } from "../client/index.ts";
import { isToolPart } from "./parts.ts";

/** What is known of each open call beyond its stored part, by the call's id. */
export type CallExtras = Map<
  string,
  Pick<ToolCallMessagePart, "artifact" | "approval" | "interrupt">
>;

/**
 * The extras of each message that has any, by its id. A deferred or delegated call has its `Wait` as
 * its `artifact`, and a sub-agent's approval is shown on the call that delegated to it.
 */
export function extrasOfOpenCalls(
  { messages, waits, approvals }: View,
  questions: Readonly<Record<string, unknown>>,
): Map<string, CallExtras> {
  const byMessage = new Map<string, CallExtras>();

  /** A provider may use a call's id again, and then only the newest such call is open. */
  function add(toolCallId: string, extras: NonNullable<ReturnType<CallExtras["get"]>>): void {
    const message = messages.findLast(({ parts }) =>
      parts.some((part) => isToolPart(part) && part.toolCallId === toolCallId),
    );
    if (!message) return;
    byMessage.set(message.id, (byMessage.get(message.id) ?? new Map()).set(toolCallId, extras));
  }

  for (const wait of waits) {
    const { id = "", parked } = approvals.find(({ parked }) => parked?.waitId === wait.id) ?? {};
    if (!parked?.call) {
      add(wait.toolCallId, { artifact: wait });
      continue;
    }
    const { toolName, input } = parked.call;
    const request = `A sub-agent asks to call ${toolName} with ${JSON.stringify(input)}.`;
    const prompt = [request, parked.requestReason].filter(Boolean).join(" ");
    add(wait.toolCallId, { artifact: wait, approval: { id, prompt } });
  }
  for (const [toolCallId, payload] of Object.entries(questions)) {
    add(toolCallId, { interrupt: { type: "human", payload } });
  }
  return byMessage;
}
