import type { UIMessage } from "ai";
import type { Part } from "../../core/protocol/types.ts";
import { currentStep } from "../../core/view/fold-part.ts";
import { isSettled, isToolPart, toolCallOf } from "../../core/view/tool-parts.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { AgentFields } from "./agent-fields.ts";
import {
  type AguiMessage,
  aguiIds,
  asMetadata,
  toolCall,
  toolMessage,
  userMessage,
} from "./messages.ts";

export const AGUI_VERSION = "1.0";

/** The client tool that stands for an interrupt which is about no call. Its output is the answer. */
export const INTERRUPT_TOOL = "ag-ui-interrupt";

/** What `HttpAgent` would send. `fields` is the send's metadata, which `/agui` fills in this shape. */
export function aguiRequest(turn: ReplyTurn, fields: Record<string, unknown>): object {
  const { tools, context, forwardedProps = {}, runId: _, ...others } = fields;
  const resume = resumeEntries(turn);
  return {
    threadId: turn.threadId,
    runId: crypto.randomUUID(),
    protocolVersion: AGUI_VERSION,
    state: turn.state,
    messages: turn.messages.flatMap((message) =>
      message.role === "user" ? userMessage(message) : assistantMessages(message),
    ),
    tools: Array.isArray(tools) ? tools : [],
    context: Array.isArray(context) ? context : [],
    forwardedProps:
      Object.keys(others).length > 0
        ? { ...others, ...asMetadata(forwardedProps) }
        : forwardedProps,
    ...(resume.length > 0 && { resume }),
  };
}

/** An agent that keeps its own history knows a message by id, so the ids that it gave go back. */
export function assistantMessages(message: UIMessage): AguiMessage[] {
  const ids = aguiIds(message);
  const fields = AgentFields.of(message.parts);
  const messages = new Map<string, AguiMessage>();
  for (const [index, part] of message.parts.entries()) {
    const id = agentsId(part) ?? (ids[index] as string);
    const role = part.type === "reasoning" ? "reasoning" : "assistant";
    const holder: AguiMessage = messages.get(role + id) ?? {
      id,
      role,
      ...fields.get("message", id),
    };
    if ("text" in part && (part.text !== "" || holder.encryptedValue)) {
      messages.set(role + id, { ...holder, content: `${holder.content ?? ""}${part.text}` });
    } else if (isToolPart(part) && toolCallOf(part).toolName !== INTERRUPT_TOOL) {
      const call = { ...toolCall(part), ...fields.get("call", part.toolCallId) };
      messages.set(role + id, { ...holder, toolCalls: [...(holder.toolCalls ?? []), call] });
      if (!isSettled(part)) continue;
      const given =
        "resultProviderMetadata" in part && part.resultProviderMetadata?.agUi?.messageId;
      const resultId = typeof given === "string" ? given : `${message.id}-${index}-result`;
      const result = { ...toolMessage(part, resultId), ...fields.get("message", resultId) };
      messages.set(`tool${index}`, result);
    }
  }
  return [...messages.values()];
}

function agentsId(part: Part): string | undefined {
  const own = "providerMetadata" in part ? part.providerMetadata : undefined;
  const id = (isToolPart(part) ? part.callProviderMetadata : own)?.agUi?.messageId;
  return typeof id === "string" ? id : undefined;
}

/** The answers to the last run's interrupts. Those that a stop or a new input ended are cancelled. */
function resumeEntries({ messages, messageId }: ReplyTurn): object[] {
  const resumes = messages.at(-1)?.id === messageId;
  // After a reply that was stopped come the note about it and this turn's input.
  const { parts = [] } = messages.at(resumes ? -1 : -3) ?? {};
  return parts
    .slice(currentStep(parts))
    .filter(isToolPart)
    .flatMap((part): object[] => {
      const { approval } = part;
      const isQuestion = toolCallOf(part).toolName === INTERRUPT_TOOL;
      const interruptId = isQuestion ? part.toolCallId : approval?.id;
      // A call that was never put to a person is denied under an id that the agent does not know.
      if (interruptId === undefined || interruptId === `denied-${part.toolCallId}`) return [];
      if (!resumes && part.state !== "output-denied") return [];
      if (!resumes || part.state === "output-error") return [{ interruptId, status: "cancelled" }];
      const decision = { approved: approval?.approved, reason: approval?.reason };
      return [{ interruptId, status: "resolved", payload: isQuestion ? part.output : decision }];
    });
}
