import mime from "mime/lite";
import * as z from "zod";
import { idSchema } from "../../core/protocol/fields.ts";
import type { Limits } from "../../core/protocol/limits.ts";
import { parse } from "../../core/protocol/parse.ts";
import type { CallAnswer } from "../conversation/conversation.ts";
import {
  fieldsBeyond,
  type Ignored,
  pageInstructions,
  typedBefore,
  type Uploaded,
  uploaded,
} from "../conversation/upload.ts";
import { type AguiMessage, asText, type ContentPart, contentSchema } from "./messages.ts";

const callSchema = z.looseObject({
  id: z.string(),
  function: z.looseObject({ arguments: z.string() }),
});

const messageSchema = z.looseObject({
  id: z.string(),
  role: z.string(),
  content: z.unknown().optional(),
  toolCalls: z.array(callSchema).nullish(),
  toolCallId: z.string().nullish(),
  error: z.string().nullish(),
});

/** What `HttpAgent` sends. Its `state` is not taken: the session owns that, as it does history. */
export const aguiSchema = z.object({
  threadId: idSchema,
  runId: z.string(),
  parentRunId: z.string().nullish(),
  state: z.unknown().optional(),
  messages: z.array(messageSchema),
  tools: z.array(z.unknown()).nullish(),
  context: z.array(z.unknown()).nullish(),
  forwardedProps: z.unknown().optional(),
  resume: z
    .array(
      z.looseObject({
        interruptId: z.string(),
        status: z.enum(["resolved", "cancelled"]),
        payload: z.unknown().optional(),
      }),
    )
    .nullish(),
});

export type Run = z.infer<typeof aguiSchema>;

const decisionSchema = z
  .object({
    approved: z.boolean(),
    reason: z.string().optional(),
    editedArgs: z.unknown().optional(),
  })
  .transform(({ editedArgs, ...decision }) => ({ ...decision, input: editedArgs ?? undefined }));

/** What a run brings, before the session is asked which of it is new. */
export interface Brought {
  /** The last user message, unless the page has something of a reply to it. */
  input: Uploaded | undefined;
  /** The user messages straight before that one. */
  earlier: Uploaded[];
  decisions: CallAnswer[];
  ignored: Ignored[];
}

export function isInstruction({ role }: AguiMessage): boolean {
  return role === "system" || role === "developer";
}

export function readRun(run: Run, limits: Limits): Brought {
  const { messages } = run;
  const resume = run.resume ?? [];
  const decisions = resume.map(({ interruptId, status, payload }): CallAnswer => {
    const decision = status === "cancelled" ? { approved: false } : parse(decisionSchema, payload);
    return { type: "approve", approvalId: interruptId, ...decision };
  });
  const ignored = resume.flatMap((entry) =>
    fieldsBeyond("resume", entry, ["interruptId", "status", "payload"]),
  );
  if (run.parentRunId) {
    ignored.push({ field: "parentRunId", reason: "A run goes on from the session's newest turn." });
  }
  const at = messages.findLastIndex((item) => !isInstruction(item) && item.role !== "activity");
  const asked = messages[at];
  if (asked?.role !== "user") return { input: undefined, earlier: [], decisions, ignored };

  const instructions = pageInstructions(
    messages.filter(isInstruction).map(({ role, content }) => ({ role, text: asText(content) })),
  );
  const read = (message: AguiMessage, fields = {}): Uploaded =>
    uploaded({ ...message, parts: partsOf(message) }, fields, limits);
  return {
    input: read(asked, { ...metadataOf(run), ...instructions.fields }),
    earlier: typedBefore(messages, at, read),
    decisions,
    ignored: [...ignored, ...instructions.ignored, ...strippedFrom(asked)],
  };
}

/** A tool message as the answer to its call. */
export function readResult(message: AguiMessage): { answer: CallAnswer; ignored: Ignored[] } {
  const { error, content = null } = message;
  const toolCallId = message.toolCallId ?? "";
  const errorText = content && content !== error ? `${error}\n${asText(content)}` : error;
  const taken = ["id", "role", "content", "toolCallId", "error"];
  return {
    answer: {
      type: "tool-result",
      toolCallId,
      ...(error && errorText ? { errorText } : { output: content }),
    },
    ignored: fieldsBeyond("messages.tool", message, taken),
  };
}

export function partsOf({ content }: AguiMessage): object[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return parse(z.object({ content: contentSchema }), { content }).content.map((part) => {
    if (part.type === "text") return { type: "text", text: part.text };
    const { type, value, mimeType } = part.source;
    const filename = filenameOf(part);
    const mediaType = mimeType || mediaTypeOf(part.type, value, filename);
    const url = type === "data" ? `data:${mediaType};base64,${value}` : value;
    return { type: "file", mediaType, url, ...(filename && { filename }) };
  });
}

/** AG-UI has no field for a file's name. Its clients put it in the part's metadata. */
function filenameOf({ metadata }: ContentPart): string | undefined {
  return z.object({ filename: z.string() }).safeParse(metadata).data?.filename;
}

/** A link need not give its type. `image/*` is how the AI SDK says "some image". */
function mediaTypeOf(kind: string, url: string, filename = ""): string {
  const named =
    /^data:([^;,]+)/.exec(url)?.[1] ??
    mime.getType(filename) ??
    mime.getType(URL.parse(url)?.pathname ?? "");
  if (kind === "document") return named ?? "application/octet-stream";
  return named?.startsWith(`${kind}/`) ? named : `${kind}/*`;
}

function strippedFrom(message: AguiMessage): Ignored[] {
  const parts = contentSchema.safeParse(message.content).data ?? [];
  return [
    ...fieldsBeyond("messages.user", message, ["id", "role", "content", "metadata"]),
    ...parts.flatMap((part) => {
      const path = `messages.user.content.${part.type}`;
      const taken = ["type", "text", "source"];
      if (part.type === "text" || !filenameOf(part)) return fieldsBeyond(path, part, taken);
      return [
        ...fieldsBeyond(path, part, [...taken, "metadata"]),
        ...fieldsBeyond(`${path}.metadata`, part.metadata as object, ["filename"]),
      ];
    }),
  ];
}

/** `HttpAgent` sends the last three even when they are empty. */
function metadataOf({ runId, tools, context, forwardedProps }: Run): object {
  const fields = Object.entries({ runId, tools, context, forwardedProps });
  return Object.fromEntries(fields.filter(([, value]) => !isEmpty(value)));
}

export function isEmpty(value: unknown): boolean {
  if (value === undefined || value === null) return true;
  return typeof value === "object" && Object.keys(value).length === 0;
}
