import type { JSONValue, ToolResultPart } from "ai";
import * as z from "zod";
import { kindOf, mapOutputFiles } from "../files/file-parts.ts";
import { isSettled, type ToolPart } from "../fold/tool-parts.ts";
import { fileAsText } from "./input-content.ts";
import { clip, fileNote, noted, QUOTE_CHARS } from "./notes.ts";

type Output = ToolResultPart["output"];

const text = z.string();
const filled = text.regex(/\S/);
const providerOptions = z.record(text, z.record(text, z.unknown())).optional();
const file = { mediaType: text, filename: text.optional(), providerOptions };

const contentItem = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: filled, providerOptions }),
  z.object({ type: z.literal("custom"), providerOptions }),
  z.object({ type: z.literal(["file-data", "image-data"]), data: text, ...file }),
  z.object({
    type: z.literal(["file-url", "image-url"]),
    url: z.url(),
    ...file,
    mediaType: text.optional(),
  }),
  z.object({
    type: z.literal("file"),
    ...file,
    data: z.discriminatedUnion("type", [
      z.object({ type: z.literal("data"), data: text }),
      z.object({ type: z.literal("text"), text }),
      z.object({ type: z.literal("reference"), reference: z.record(text, text) }),
      z.object({ type: z.literal("url"), url: z.url().transform((url) => new URL(url)) }),
    ]),
  }),
]);

/** A runner or an import wrote this, and the AI SDK refuses a whole prompt over one bad output. */
const modelOutput = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["text", "error-text"]), value: filled, providerOptions }),
  z.object({ type: z.literal(["json", "error-json"]), value: z.unknown(), providerOptions }),
  z.object({
    type: z.literal("content"),
    value: z
      .array(contentItem.catch({ type: "text", text: "(This item cannot be shown.)" }))
      .min(1),
  }),
]);

/**
 * What the session recorded about a call's result, beside what the provider did. A `deferred` result came from a job
 * or a child, so its tool's `toModelOutput` has not seen it.
 */
export function recordOf(part: ToolPart): {
  interrupted?: unknown;
  modelOutput?: unknown;
  deferred?: { note?: string };
} {
  return ("resultProviderMetadata" in part && part.resultProviderMetadata?.stet) || {};
}

/** What the tool's `toModelOutput` made of its result, if it has one. */
function modelOutputOf(part: ToolPart): Output | undefined {
  return validModelOutput(recordOf(part).modelOutput);
}

export function validModelOutput(converted: unknown): Output | undefined {
  return converted ? (modelOutput.safeParse(converted).data as Output | undefined) : undefined;
}

/** The one result that the model gets for a call, whatever state the call is in. Never blank. */
export function resultOf(part: ToolPart): Output {
  if (part.approval?.approved === false) {
    const { reason } = part.approval;
    // A denied call names an effect only if it would have repeated that one.
    const again = part.effectId
      ? " again. The same call was made before, and that is not undone"
      : "";
    return failure(
      `The call was denied and did not run${again}.${reason ? ` Reason: ${reason}` : ""}`,
    );
  }
  if (!isSettled(part)) return failure("The call was interrupted, and has no result.");
  if (part.state !== "output-available") {
    return failure(part.errorText?.trim() ? part.errorText : "The call failed.");
  }
  return modelOutputOf(part) ?? plainOutput(part.output);
}

/** A result's files are treated like attachments: text is read, and an unusable type becomes a note. */
export function withReadableFiles(output: Output): Output {
  return mapOutputFiles(output, (file) => {
    const kind = kindOf(file.mediaType);
    if (kind === null) return fileNote(file);
    return kind === "text" && file.url.startsWith("data:") ? fileAsText(file) : file;
  }) as Output;
}

/** What the model gets of a result whose tool has no conversion. */
export function plainOutput(output: unknown = null): Output {
  const isText = typeof output === "string" && output.trim() !== "";
  return isText ? { type: "text", value: output } : { type: "json", value: output as JSONValue };
}

/** The text of a tool's converted output, as short as a note quotes it. Undefined if there is no valid one. */
export function clippedTextOf(converted: unknown): string | undefined {
  const output = validModelOutput(converted);
  return output && clip(textOfOutput(output), QUOTE_CHARS);
}

export function textOfOutput(output: { type: string; value?: unknown }): string {
  const { type, value = null } = output;
  if (type !== "content") return typeof value === "string" ? value : JSON.stringify(value);
  return (value as { text?: string }[]).flatMap(({ text }) => text ?? []).join("\n");
}

/** A result for the model, with a note from the session after it. */
export function withNote(
  result: { output?: unknown; modelOutput?: unknown },
  note: string,
): Output {
  const given = validModelOutput(result.modelOutput) ?? plainOutput(result.output);
  if (given.type === "content") {
    const { value } = result.modelOutput as typeof given;
    return { type: "content", value: [...value, { type: "text", text: noted(note) }] };
  }
  return { type: "text", value: `${textOfOutput(given)}\n${noted(note)}` };
}

function failure(value: string): Output {
  return { type: "error-text", value };
}
