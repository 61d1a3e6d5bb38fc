import type { UIMessage } from "ai";
import { currentStep } from "../../core/fold/fold-part.ts";
import { isToolPart, type ToolPart, toolCallOf } from "../../core/fold/tool-parts.ts";
import { fingerprint } from "../../core/protocol/fingerprint.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { AgentFields } from "./agent-fields.ts";

/** The client tool that stands for an interrupt which is about no call. Its output is the answer. */
export const INTERRUPT_TOOL = "ag-ui-interrupt";

export function isQuestion(part: ToolPart): boolean {
  return toolCallOf(part).toolName === INTERRUPT_TOOL;
}

/** The interrupts that a reply ends at: those that the agent has not gone on from. */
function lastInterrupts({ parts }: UIMessage): ToolPart[] {
  return parts
    .slice(currentStep(parts))
    .filter(isToolPart)
    .filter((part) => {
      const { approval, toolCallId, state } = part;
      // A call that was never put to a person is denied under an id that the agent does not know.
      const asked = approval !== undefined && approval.id !== `denied-${toolCallId}`;
      return isQuestion(part) || (asked && state !== "output-available");
    });
}

/** The interrupts that this run answers. */
export function resumed({ messages, messageId }: ReplyTurn): ToolPart[] {
  const last = messages.at(-1);
  return last && last.id === messageId ? lastInterrupts(last) : [];
}

export function resumeEntry(part: ToolPart): object {
  const { approval, toolCallId } = part;
  const interruptId = isQuestion(part) ? toolCallId : approval?.id;
  if (part.state === "output-error") return { interruptId, status: "cancelled" };
  const decision = { approved: approval?.approved, reason: approval?.reason };
  return { interruptId, status: "resolved", payload: isQuestion(part) ? part.output : decision };
}

/**
 * What to add to the thread's id, once a turn has ended at an interrupt. The old thread waits there
 * for good: LangGraph takes no new message with a `resume`, even one that cancels, nor without one.
 * Each later reply records the suffix, since the one that caused it leaves the prompt in time.
 */
export function threadSuffix({ messages, messageId }: ReplyTurn): string {
  for (const message of messages.toReversed()) {
    if (message.id !== messageId && lastInterrupts(message).length > 0) {
      return `~${fingerprint(message.id).slice(0, 8)}`;
    }
    const recorded = AgentFields.of(message.parts).get("run", "thread")?.suffix;
    if (typeof recorded === "string") return recorded;
  }
  return "";
}
