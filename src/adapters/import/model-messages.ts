import * as z from "zod";
import { addFile, encodeBase64 } from "./files.ts";
import { isObject } from "./left-out.ts";
import {
  addCall,
  anything,
  blocksOf,
  callOf,
  maybeText,
  type Place,
  reasoningOf,
  text,
} from "./said.ts";

const block = blocksOf("ai-sdk-model");
const flag = z.boolean().nullish();
const value = z.unknown().nonoptional();

export const providerOptions = z.record(text, z.record(text, z.unknown())).nullish();

/** Version 4 says `mimeType`. */
const file = { mediaType: maybeText, mimeType: maybeText, filename: maybeText, providerOptions };
const fileSchema = z.object(file);
const answered = { toolCallId: text, toolName: maybeText, providerOptions };

/** Bytes have no fixed shape, so they are checked as they are read. */
const fileData = z.union([
  z.object({ type: z.literal("url"), url: text }),
  z.object({ type: z.literal("text"), text }),
  z.object({ type: z.literal("data"), data: value }),
  value,
]);

const output = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["text", "json", "error-text", "error-json"]), value: anything }),
  z.object({ type: z.literal("content"), value }),
  z.object({ type: z.literal("execution-denied"), reason: maybeText }),
]);

/** File data is a string or, tagged or not, whatever `JSON.stringify` made of bytes. */
function sourceIn(data: unknown): string | undefined {
  if (!isObject(data)) return typeof data === "string" ? data : undefined;
  if (data.type === "text" && typeof data.text === "string") return encodeBase64(data.text);
  if (data.type === "url") return sourceIn(data.url);
  if (data.type === "data" || data.type === "Buffer") return sourceIn(data.data);
  const bytes = Object.values(data);
  const isByte = (byte: unknown): byte is number =>
    typeof byte === "number" && byte === (byte & 255);
  return bytes.every(isByte) ? encodeBase64(Uint8Array.from(bytes)) : undefined;
}

export function addData(
  place: Place,
  data: unknown,
  given: z.infer<typeof fileSchema> & { type: string },
): void {
  addFile(place, {
    source: sourceIn(data),
    mediaType: given.mediaType ?? given.mimeType,
    filename: given.filename,
    likely: given.type.startsWith("image") ? "image" : undefined,
    providerMetadata: given.providerOptions,
  });
}

/** The parts of `ModelMessage`s, and of version 4's `CoreMessage`s. */
export const MODEL_BLOCKS = [
  block("image", { image: fileData, ...file }, (part, place) => addData(place, part.image, part)),
  block(["file", "media", "file-data", "image-data"], { data: fileData, ...file }, (part, place) =>
    addData(place, part.data, part),
  ),
  block(["file-url", "image-url"], { url: text, ...file }, (part, place) =>
    addData(place, part.url, part),
  ),
  block("reasoning-file", { data: fileData, mediaType: text, providerOptions }, (part, place) => {
    const { parts } = place.into;
    const { length } = parts;
    addData(place, part.data, part);
    if (parts.length > length) parts[length] = { ...Object(parts[length]), type: part.type };
  }),
  block("reasoning", { text, signature: maybeText, providerOptions }, (part, { into }) =>
    into.parts.push({
      providerMetadata: part.providerOptions,
      ...reasoningOf(part.text, { signature: part.signature }),
    }),
  ),
  block("redacted-reasoning", { data: text }, ({ data }, { into }) =>
    into.parts.push(reasoningOf("", { redactedData: data })),
  ),
  block("custom", { kind: text, providerOptions }, ({ type, kind, providerOptions }, { into }) =>
    into.parts.push({ type, kind, providerMetadata: providerOptions }),
  ),
  block(
    "tool-call",
    { ...answered, toolName: text.min(1), input: anything, args: anything, providerExecuted: flag },
    (part, { into }) =>
      addCall(into, {
        ...callOf(part.toolCallId, part.toolName, part.input ?? part.args ?? {}),
        providerExecuted: part.providerExecuted,
        callProviderMetadata: part.providerOptions,
      }),
  ),
  block("tool-result", { ...answered, output }, (part, { path, into }) => {
    const { output } = part;
    const isDenied = output.type === "execution-denied";
    into.results.push({
      path: `${path}.output.value`,
      callId: part.toolCallId,
      value: isDenied ? output.reason : output.value,
      isContent: output.type === "content",
      outcome: isDenied ? "denied" : output.type.startsWith("error-") ? "failed" : undefined,
      providerMetadata: part.providerOptions ?? undefined,
    });
  }),
  block("tool-result", { ...answered, result: value, isError: flag }, (part, { path, into }) =>
    into.results.push({
      path: `${path}.result`,
      callId: part.toolCallId,
      value: part.result,
      outcome: part.isError ? "failed" : undefined,
      providerMetadata: part.providerOptions ?? undefined,
    }),
  ),
  block(
    "tool-approval-request",
    { approvalId: text, toolCallId: text, reason: maybeText, isAutomatic: flag },
    ({ approvalId: id, toolCallId: callId, reason, isAutomatic }, { path, into }) => {
      const more = {
        ...(reason && { requestReason: reason }),
        ...(isAutomatic && { isAutomatic }),
      };
      into.approvals.push({ path, callId, approval: { id, ...more } });
    },
  ),
  block(
    "tool-approval-response",
    { approvalId: text, approved: z.boolean(), reason: maybeText, providerExecuted: flag },
    ({ approvalId: id, approved, reason }, { path, into }) =>
      into.approvals.push({ path, approval: { id, approved, ...(reason && { reason }) } }),
  ),
];
