import * as z from "zod";
import type { Chunk } from "./types.ts";

const text = z.string();
const maybeText = text.optional();
const flag = z.boolean().optional();
const index = z.int().nonnegative().optional();
/** JSON has no `undefined`, so a value that was undefined at its source arrives as a missing key. */
const value = z.unknown().optional();
const object = z.record(text, z.unknown());

const provided = { providerMetadata: z.record(text, object).optional() };
const link = { url: text, title: maybeText, ...provided };
const document = { mediaType: text, title: text, filename: maybeText, ...provided };
const file = { url: text, mediaType: text, ...provided };
const call = {
  toolCallId: text,
  providerExecuted: flag,
  toolMetadata: object.optional(),
  dynamic: flag,
  ...provided,
};
const namedCall = { ...call, toolName: text, title: maybeText };

function typed<const Type extends string, Shape extends z.ZodRawShape>(
  types: Type[],
  shape: Shape,
) {
  return z.object({ type: z.literal(types), ...shape });
}

const citation = z.object({
  source: z.discriminatedUnion("sourceType", [
    typed(["source"], { sourceType: z.literal("url"), id: text, ...link }),
    typed(["source"], { sourceType: z.literal("document"), id: text, ...document }),
  ]),
  startIndex: index,
  endIndex: index,
  citedText: maybeText,
});

const steeringPart = z.discriminatedUnion("type", [
  typed(["text"], { text, ...provided }),
  typed(["file"], {
    ...file,
    filename: maybeText,
    providerReference: z.record(text, text).optional(),
  }),
]);

/** What the model was told of calls that run on past their step, and which results came late. */
export const asyncToolFields = {
  runningToolResults: z
    .array(
      typed(["tool-result"], {
        toolCallId: text,
        toolName: text,
        output: typed(["text"], { value: text }),
        providerOptions: provided.providerMetadata,
      }),
    )
    .optional(),
  lateToolCallIds: z.array(text).optional(),
};

export const finishReasonSchema = z
  .enum(["stop", "length", "content-filter", "tool-calls", "error", "interrupted", "other"])
  .optional();

const fixedChunk = z.discriminatedUnion("type", [
  typed(["text-start", "reasoning-start", "reasoning-end"], { id: text, ...provided }),
  typed(["text-delta", "reasoning-delta"], { id: text, delta: text, ...provided }),
  typed(["text-end"], { id: text, citations: z.array(citation).optional(), ...provided }),
  typed(["tool-input-start"], { ...namedCall, inputEncoding: z.enum(["json", "text"]).optional() }),
  typed(["tool-input-delta"], { toolCallId: text, inputTextDelta: text }),
  typed(["tool-input-available"], { ...namedCall, input: value }),
  typed(["tool-input-error"], { ...namedCall, input: value, errorText: text }),
  typed(["tool-approval-request"], {
    approvalId: text,
    toolCallId: text,
    approvalDescriptor: value,
    inputSchemaInput: value,
    reason: maybeText,
    isAutomatic: flag,
    signature: maybeText,
  }),
  typed(["tool-approval-response"], {
    approvalId: text,
    approved: z.boolean(),
    reason: maybeText,
    providerExecuted: flag,
    ...provided,
  }),
  typed(["tool-output-available"], { ...call, output: value, preliminary: flag }),
  typed(["tool-output-error"], { ...call, errorText: text }),
  typed(["tool-output-denied"], { toolCallId: text }),
  typed(["source-url"], { sourceId: text, ...link }),
  typed(["source-document"], { sourceId: text, ...document }),
  typed(["file"], { ...file, filename: maybeText }),
  typed(["reasoning-file"], file),
  typed(["custom"], { kind: text, ...provided }),
  typed(["steering-message"], { id: text, parts: z.array(steeringPart) }),
  typed(["start-step", "reset-step"], {}),
  typed(["finish-step"], asyncToolFields),
  typed(["start"], { messageId: maybeText, messageMetadata: value }),
  typed(["message-metadata"], { messageMetadata: value }),
  typed(["finish"], { finishReason: finishReasonSchema, messageMetadata: value }),
  typed(["abort"], { reason: maybeText }),
  typed(["error"], { errorText: text }),
]);

// The AI SDK's own schema validates only by awaiting, which a rule cannot do. If the SDK adds a type
// of chunk or a field, this line names it and does not compile.
type FieldsOf<C> = C extends { type: infer Type extends string }
  ? `${Type}.${Extract<keyof C, string>}`
  : never;
type Ours = FieldsOf<z.infer<typeof fixedChunk>>;
type Theirs = FieldsOf<Exclude<Chunk, { type: `data-${string}` }>>;
[] as Exclude<Theirs, Ours>[] satisfies never[];

const dataChunk = z.object({
  type: text.startsWith("data-", { abort: true }),
  id: maybeText,
  data: value,
  transient: flag,
});

/**
 * Any AI SDK `UIMessageChunk`, without unknown keys. It expects parsed JSON, and so does not look
 * inside inputs, outputs and metadata.
 */
export const chunkSchema = z.union(
  [fixedChunk, dataChunk],
  "Not a valid UIMessageChunk",
) as z.ZodType<unknown> as z.ZodType<Chunk>;
