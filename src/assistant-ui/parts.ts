// Converts parts between the AI SDK's shapes, which Stet stores, and assistant-ui's.
import type {
  AppendMessage,
  FileMessagePart,
  ImageMessagePart,
  ThreadAssistantMessagePart,
  ThreadUserMessagePart,
  ToolCallMessagePart,
} from "@assistant-ui/react";
import type { FileUIPart } from "ai";
import { parsePartialJsonObject } from "assistant-stream/utils";
import type { Part, SendInput } from "../client/index.ts";

export type ToolPart = Extract<Part, { toolCallId: string }>;
type InputParts = NonNullable<SendInput["parts"]>;

/** The `blob:` URL of each stored picture that has been downloaded, by its `stet-file:` URL. */
export type PictureUrls = Readonly<Record<string, string>>;

export function isToolPart(part: Part): part is ToolPart {
  return "toolCallId" in part;
}

export function isPicture(part: Part): part is FileUIPart {
  return part.type === "file" && part.mediaType.startsWith("image/");
}

export function toolNameOf(part: ToolPart): string {
  return part.type === "dynamic-tool" ? part.toolName : part.type.slice("tool-".length);
}

export function textOf(parts: Part[]): string {
  return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
}

/** Parts that assistant-ui has no shape for, such as `step-start`, are left out. */
export function toContent(part: Part, pictures: PictureUrls): ThreadAssistantMessagePart[] {
  if (isToolPart(part)) return [toToolCall(part)];
  switch (part.type) {
    case "text":
    case "reasoning":
      return [{ type: part.type, text: part.text }];
    case "file":
      return [toFile(part, pictures)];
    case "source-url":
      return [
        { type: "source", sourceType: "url", id: part.sourceId, url: part.url, title: part.title },
      ];
    case "source-document": {
      const { sourceId: id, title, mediaType, filename } = part;
      return [{ type: "source", sourceType: "document", id, title, mediaType, filename }];
    }
    default:
      return part.type.startsWith("data-") && "data" in part
        ? [{ type: "data", id: part.id, name: part.type.slice("data-".length), data: part.data }]
        : [];
  }
}

/** A picture is a file part until it has been downloaded. */
export function toFile(
  file: FileUIPart,
  pictures: PictureUrls,
): FileMessagePart | ImageMessagePart {
  const { url, mediaType, filename } = file;
  const image = url.startsWith("data:image/") ? url : pictures[url];
  if (!image) return { type: "file", data: url, sourceType: "url", mimeType: mediaType, filename };
  // An edit sends the picture again, and must name the stored file and not the page's copy.
  return { type: "image", image, filename, providerMetadata: { stet: { url, mediaType } } };
}

/** While the model writes a call, its arguments are what can be read of them so far. */
export function argsOf(part: ToolPart): ToolCallMessagePart["args"] {
  const args =
    part.state === "input-streaming" ? parsePartialJsonObject(part.rawInput ?? "") : part.input;
  return (args ?? {}) as ToolCallMessagePart["args"];
}

function toToolCall(part: ToolPart): ToolCallMessagePart {
  const { toolCallId, approval } = part;
  const args = argsOf(part);
  return {
    type: "tool-call",
    toolCallId,
    toolName: toolNameOf(part),
    args,
    argsText: part.state === "input-streaming" ? (part.rawInput ?? "") : JSON.stringify(args),
    ...resultOf(part),
    ...(approval && {
      approval: {
        id: approval.id,
        prompt: approval.requestReason,
        approved: approval.approved,
        reason: approval.reason,
        isAutomatic: approval.isAutomatic,
      },
    }),
  };
}

export function resultOf(part: ToolPart): Partial<ToolCallMessagePart> {
  switch (part.state) {
    case "output-available":
      // assistant-ui takes a call with no result to be still running.
      return { result: part.output ?? null, isPreliminary: part.preliminary };
    case "output-error":
      return { result: part.errorText, isError: true };
    case "output-denied":
      return { result: part.approval.reason ?? "The call was denied.", isError: true };
    default:
      return {};
  }
}

/** What a person wrote and attached, as the parts of a `send` or an `edit`. */
export function toInputParts({ content, attachments = [] }: AppendMessage): InputParts {
  const parts = [...content, ...attachments.flatMap((attachment) => attachment.content)];
  return (parts as ThreadUserMessagePart[]).flatMap((part): InputParts => {
    switch (part.type) {
      case "text":
        return part.text === "" ? [] : [{ type: "text", text: part.text }];
      case "data":
        return [{ type: `data-${part.name}`, id: part.id, data: part.data }];
      case "file": {
        const { data, mimeType: mediaType, filename } = part;
        // Base64 has no colon, and every URL has one.
        const url = data.includes(":") ? data : `data:${mediaType};base64,${data}`;
        return [{ type: "file", url, mediaType, filename }];
      }
      case "image": {
        const { image, filename, providerMetadata } = part;
        const mediaType = /^data:([^;,]+)/.exec(image)?.[1] ?? "image/*";
        return [{ type: "file", url: image, mediaType, filename, ...providerMetadata?.stet }];
      }
      default: {
        const { data, format } = part.audio;
        const mediaType = format === "mp3" ? "audio/mpeg" : "audio/wav";
        return [{ type: "file", url: `data:${mediaType};base64,${data}`, mediaType }];
      }
    }
  });
}
