import type { FileUIPart, UIMessage } from "ai";
import * as z from "zod";
import { resultOf } from "../../core/context/results.ts";
import { type ToolPart, toolCallOf } from "../../core/fold/tool-parts.ts";
import { base64Of } from "../../core/protocol/data-url.ts";
import type { Part } from "../../core/protocol/types.ts";

export interface AguiCall {
  id: string;
  function: { arguments: string };
}

export interface AguiMessage {
  id: string;
  role: string;
  content?: unknown;
  toolCalls?: AguiCall[] | null;
  toolCallId?: string | null;
  error?: string | null;
  [field: string]: unknown;
}

/** The data part that holds an agent's activity message, under that message's id. */
export const ACTIVITY_PART = "data-ag-ui-activity";

const sourceSchema = z.object({
  type: z.enum(["data", "url"], 'Give "data" or a "url". Stet cannot read a provider\'s "file".'),
  value: z.string(),
  mimeType: z.string().nullish(),
});

/** The content of a user or tool message, if it is not plain text. */
export const contentSchema = z.array(
  z.discriminatedUnion("type", [
    z.looseObject({ type: z.literal("text"), text: z.string() }),
    z.looseObject({
      type: z.literal(["image", "audio", "video", "document"]),
      source: sourceSchema,
    }),
  ]),
);

export type ContentPart = z.infer<typeof contentSchema>[number];

/**
 * AG-UI splits a reply into many messages. This gives, for each part, the id of the one that holds
 * it. An id depends only on the parts before it, so it holds while the reply grows.
 */
export function aguiIds({ id, parts }: Pick<UIMessage, "id" | "parts">): string[] {
  let spoken = false;
  let holder: string | undefined;
  return parts.map((part, index) => {
    if (part.type === "step-start") holder = undefined;
    if (part.type !== "text" && !("toolCallId" in part)) return `${id}-${index}`;
    if (part.type === "text" || holder === undefined) holder = spoken ? `${id}-${index}` : id;
    spoken = true;
    return holder;
  });
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}

export function userMessage({ id, parts, metadata }: UIMessage): AguiMessage {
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
    ...(metadata !== undefined && { metadata: asMetadata(metadata) }),
  };
}

/** AG-UI's metadata is an object, and the AI SDK's is any value. */
export function asMetadata(value: unknown): Record<string, unknown> {
  return z.record(z.string(), z.unknown()).safeParse(value).data ?? { value };
}

function media({ url, mediaType, filename }: FileUIPart): { type: string } {
  const type = /^(image|audio|video)(\/|$)/.exec(mediaType)?.[1] ?? "document";
  const base64 = base64Of(url);
  const source =
    base64 === undefined
      ? { type: "url", value: url, mimeType: /\/[^*]/.test(mediaType) ? mediaType : undefined }
      : { type: "data", value: base64, mimeType: mediaType };
  return { type, source, ...(filename && { metadata: { filename } }) } as { type: string };
}

export function toolCall(part: ToolPart): AguiCall {
  const { toolCallId: id, toolName: name, input = {} } = toolCallOf(part);
  const call = { id, type: "function", function: { name, arguments: asText(input) } };
  return call;
}

/** A settled call's result as AG-UI carries it: as text, unless it is a list of AG-UI's own parts. */
export function resultContent(part: ToolPart): unknown {
  if (part.state !== "output-available") return (resultOf(part) as { value: string }).value;
  const isParts = contentSchema.min(1).safeParse(part.output).success;
  return isParts ? part.output : asText(part.output);
}

export function toolMessage(part: ToolPart, id: string): AguiMessage {
  const content = resultContent(part);
  const failed = part.state !== "output-available" && { error: content as string };
  return { id, role: "tool", toolCallId: part.toolCallId, content, ...failed };
}

/** An assistant message holds only text, so a page gets a reply's files and sources as activity. */
export function activityOf(part: Part): { activityType: string; content: object } | undefined {
  if (part.type === ACTIVITY_PART) {
    const shape = { activityType: z.string(), content: z.record(z.string(), z.unknown()) };
    return z.object(shape).safeParse(part.data).data;
  }
  if (!/^(file|reasoning-file|source-url|source-document|steering-message)$/.test(part.type))
    return;
  const { type, providerMetadata: _, ...content } = part as FileUIPart;
  return { activityType: type, content };
}
