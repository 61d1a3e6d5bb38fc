import type { UIMessage } from "ai";
import { isSettled, isToolPart } from "../../core/fold/tool-parts.ts";
import type { Part } from "../../core/protocol/types.ts";
import type { ReplyTurn } from "../../runners/turn.ts";
import { AgentFields } from "./agent-fields.ts";
import { isQuestion, resumed, resumeEntry, threadSuffix } from "./interrupts.ts";
import {
  type AguiMessage,
  aguiIds,
  asMetadata,
  toolCall,
  toolMessage,
  userMessage,
} from "./messages.ts";

export const AGUI_VERSION = "1.0";

/** What `HttpAgent` would send. `fields` is the send's metadata, which `/agui` fills in this shape. */
export function aguiRequest(turn: ReplyTurn, fields: Record<string, unknown>): object {
  const { tools, context, forwardedProps = {}, runId: _, ...others } = fields;
  const answered = resumed(turn);
  return {
    threadId: turn.threadId + threadSuffix(turn),
    runId: crypto.randomUUID(),
    protocolVersion: AGUI_VERSION,
    state: turn.state,
    messages: turn.messages.flatMap((message) =>
      message.role === "user" ? userMessage(message) : assistantMessages(message, answered),
    ),
    tools: Array.isArray(tools) ? tools : [],
    context: Array.isArray(context) ? context : [],
    forwardedProps:
      Object.keys(others).length > 0
        ? { ...others, ...asMetadata(forwardedProps) }
        : forwardedProps,
    ...(answered.length > 0 && { resume: answered.map(resumeEntry) }),
  };
}

/**
 * An agent that keeps its own history knows a message by id, so the ids that it gave go back. A
 * call that `resume` has `answered` gets no result, even if denied: that is the agent's to make.
 */
export function assistantMessages(message: UIMessage, answered: Part[] = []): AguiMessage[] {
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
    } else if (isToolPart(part) && !isQuestion(part)) {
      const call = { ...toolCall(part), ...fields.get("call", part.toolCallId) };
      messages.set(role + id, { ...holder, toolCalls: [...(holder.toolCalls ?? []), call] });
      if (!isSettled(part) || answered.includes(part)) continue;
      const given =
        part.state === "output-denied"
          ? fields.get("denial", part.toolCallId)?.messageId
          : "resultProviderMetadata" in part && part.resultProviderMetadata?.agUi?.messageId;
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
