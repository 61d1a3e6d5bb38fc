import type { FileUIPart, UIMessage } from "ai";
import { resultOf } from "../../core/prompt/results.ts";
import type { Part } from "../../core/protocol/types.ts";
import { currentStep } from "../../core/view/fold-part.ts";
import { isSettled, isToolPart, type ToolPart, toolCallOf } from "../../core/view/tool-parts.ts";
import type { ReplyTurn } from "../../runners/turn.ts";

export const AGUI_VERSION = "1.0";

/** The client tool that stands for an interrupt which is about no call. Its output is the answer. */
export const INTERRUPT_TOOL = "ag-ui-interrupt";

interface AguiMessage {
  id: string;
  role: string;
  content?: unknown;
  toolCalls?: object[];
  toolCallId?: string;
  error?: string;
}

/** What `HttpAgent` would send. `fields` is the send's metadata, which `/agui` fills in this shape. */
export function aguiRequest(turn: ReplyTurn, fields: Record<string, unknown>): object {
  const { tools, context, forwardedProps, ...others } = fields;
  const resume = resumeEntries(turn);
  return {
    threadId: turn.sessionId,
    runId: crypto.randomUUID(),
    protocolVersion: AGUI_VERSION,
    state: turn.state,
    messages: turn.messages.flatMap((message) =>
      message.role === "user" ? userMessage(message) : assistantMessages(message),
    ),
    tools: Array.isArray(tools) ? tools : [],
    context: Array.isArray(context) ? context : [],
    forwardedProps: forwardedProps ?? others,
    ...(resume.length > 0 && { resume }),
  };
}

/**
 * AG-UI splits a reply into many messages. This gives, for each part, the id of the one that holds
 * it. An id depends only on the parts before it, so it holds while the reply grows.
 */
export function aguiIds({ id, parts }: Pick<UIMessage, "id" | "parts">): string[] {
  let spoken = false;
  let holder: string | undefined;
  return parts.map((part, index) => {
    if (part.type === "step-start") holder = undefined;
    if (part.type !== "text" && !isToolPart(part)) return `${id}-${index}`;
    if (part.type === "text" || holder === undefined) holder = spoken ? `${id}-${index}` : id;
    spoken = true;
    return holder;
  });
}

/** A settled call's result as AG-UI carries it, which is as text. */
export function resultText(part: ToolPart): string {
  if (part.state === "output-available") return asText(part.output ?? null);
  return (resultOf(part) as { value: string }).value;
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function userMessage({ id, parts }: UIMessage): AguiMessage {
  const content = parts.flatMap((part): { type: string; text?: string }[] => {
    if (part.type === "file") return [media(part)];
    if (part.type === "text") return [{ type: "text", text: part.text }];
    return "data" in part ? [{ type: "text", text: JSON.stringify(part) }] : [];
  });
  const plain = content.every(({ type }) => type === "text");
  return {
    id,
    role: "user",
    content: plain ? content.map(({ text }) => text).join("\n") : content,
  };
}

function media({ url, mediaType: mimeType }: FileUIPart): { type: string; source: object } {
  const type = /^(image|audio|video)\//.exec(mimeType)?.[1] ?? "document";
  const prefix = /^data:[^,]*;base64,/.exec(url)?.[0];
  const value = url.slice(prefix?.length);
  return { type, source: { type: prefix ? "data" : "url", value, mimeType } };
}

/** An agent that keeps its own history knows a message by id, so the ids that it gave go back. */
function assistantMessages(message: UIMessage): AguiMessage[] {
  const ids = aguiIds(message);
  const messages = new Map<string, AguiMessage>();
  for (const [index, part] of message.parts.entries()) {
    const id = agentsId(part) ?? (ids[index] as string);
    const role = part.type === "reasoning" ? "reasoning" : "assistant";
    const holder = messages.get(role + id) ?? { id, role };
    if ((part.type === "text" || part.type === "reasoning") && part.text !== "") {
      messages.set(role + id, { ...holder, content: `${holder.content ?? ""}${part.text}` });
    } else if (isToolPart(part) && toolCallOf(part).toolName !== INTERRUPT_TOOL) {
      const { toolCallId, toolName: name, input = {} } = toolCallOf(part);
      const call = {
        id: toolCallId,
        type: "function",
        function: { name, arguments: asText(input) },
      };
      messages.set(role + id, { ...holder, toolCalls: [...(holder.toolCalls ?? []), call] });
      if (isSettled(part))
        messages.set(`tool${index}`, toolMessage(part, `${message.id}-${index}`));
    }
  }
  return [...messages.values()];
}

function toolMessage(part: ToolPart, partId: string): AguiMessage {
  const given = "resultProviderMetadata" in part && part.resultProviderMetadata?.agUi?.messageId;
  const id = typeof given === "string" ? given : `${partId}-result`;
  const content = resultText(part);
  const error = part.state === "output-available" ? undefined : content;
  return { id, role: "tool", toolCallId: part.toolCallId, content, error };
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
