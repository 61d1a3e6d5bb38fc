import * as z from "zod";
import { foldChunks } from "../fold/fold.ts";
import { denialChunks, isSettled, isToolPart, type ToolPart } from "../fold/tool-parts.ts";
import { asyncToolFields, chunkSchema } from "../protocol/chunk-schema.ts";
import { refuse } from "../protocol/errors.ts";
import { FILE_PART_URL, FILE_PART_URLS } from "../protocol/fields.ts";
import { requireDepth, requireSize } from "../protocol/json.ts";
import { FIXED_LIMITS, type Limits } from "../protocol/limits.ts";
import type { Chunk, Message, Part } from "../protocol/types.ts";
import { parseAt } from "./reading.ts";

const NO_RESULT = "The imported history holds no result for this call. It may or may not have run.";

const text = z.string();
const object = z.record(text, z.unknown());
const providerMetadata = z.record(text, object).optional();
const anything = z.unknown().optional();

const words = z.object({
  type: text,
  id: text.optional(),
  text,
  state: z.enum(["streaming", "done"]).optional(),
  citations: z.array(z.looseObject({ source: object })).optional(),
  providerMetadata,
});

const call = z.object({
  type: text,
  toolCallId: text,
  effectId: text.optional(),
  replayed: z.literal(true).optional(),
  state: z.enum([
    "input-streaming",
    "input-available",
    "approval-requested",
    "approval-responded",
    "output-available",
    "output-error",
    "output-denied",
  ]),
  title: text.optional(),
  toolMetadata: object.optional(),
  providerExecuted: z.boolean().optional(),
  input: anything,
  rawInput: anything,
  output: anything,
  preliminary: z.boolean().optional(),
  errorText: text.optional(),
  approval: z
    .looseObject({
      id: text,
      approved: z.boolean().optional(),
      reason: text.optional(),
      requestReason: text.optional(),
      decidedBy: text.optional(),
    })
    .optional(),
  callProviderMetadata: providerMetadata,
  resultProviderMetadata: providerMetadata,
});

/** By type, or by the prefix of a type. Some parts have the same shape as their chunk. */
const PARTS = new Map<string, z.ZodType>([
  ["text", words],
  ["reasoning", words],
  [
    "file",
    z.object({
      type: text,
      mediaType: text,
      filename: text.optional(),
      url: text,
      providerMetadata,
    }),
  ],
  ["data-", z.object({ type: text, id: text.optional(), data: z.unknown().default(null) })],
  ["tool-", call],
  ["dynamic-tool", call.extend({ toolName: text })],
  ["step-start", z.object({ type: text, ...asyncToolFields })],
  ...["reasoning-file", "source-url", "source-document", "custom", "steering-message"].map(
    (type) => [type, chunkSchema] as const,
  ),
]);

const typed = z.looseObject({ type: text });

/** The fields that hold any JSON, null included. */
const VALUES = ["input", "output", "data"];

/** Checks a message's parts as strictly as a send or a runner's chunks, and gives open ones a final state. */
export function readParts(
  path: string,
  message: { role: Message["role"]; parts: unknown[]; metadata?: unknown },
  limits: Limits,
): Part[] {
  const { role, parts, metadata } = message;
  if (parts.length > limits.replyParts) {
    refuse("too_large", `${path} has more than ${limits.replyParts} parts.`);
  }
  // The session adds a little to a reply when it closes it, which its limit does not count.
  const bytes =
    role === "user" ? limits.inputBytes : limits.replyBytes + FIXED_LIMITS.envelopeBytes;
  requireSize(path, metadata === undefined ? parts : [parts, metadata], bytes);
  requireDepth(metadata, limits.jsonDepth);
  return parts.map((raw, index) => {
    const part = readPart(`${path}.parts.${index}`, role, raw);
    for (const [name, value] of Object.entries(part)) {
      if (VALUES.includes(name)) requireDepth(value, limits.jsonDepth);
    }
    if (isToolPart(part)) return isSettled(part) ? part : withFinalState(part);
    return "text" in part && part.state === "streaming" ? { ...part, state: "done" } : part;
  });
}

function readPart(path: string, role: Message["role"], raw: unknown): Part {
  const given = parseAt(path, typed, raw);
  const { type } = given;
  const schema =
    PARTS.get(/^(data|tool)-/.exec(type)?.[0] ?? type) ??
    refuse("invalid", `${path}.type: ${JSON.stringify(type.slice(0, 50))} is not a type of part.`);
  // Databases, and programs in other languages, write an absent field as null.
  const fields = Object.entries(given).filter(
    ([name, value]) => value !== null || VALUES.includes(name),
  );
  const part = parseAt(path, schema, Object.fromEntries(fields)) as Part;
  if (role === "assistant") return part;
  if (isToolPart(part)) refuse("invalid", `${path}: only an assistant message holds tool calls.`);
  if (part.type === "file" && !FILE_PART_URL.test(part.url)) {
    refuse("invalid", `${path}.url: ${FILE_PART_URLS}`);
  }
  return part;
}

/** An approval that was never given is a denial. Any other open call has an unknown outcome. */
function withFinalState(part: ToolPart): Part {
  const { toolCallId, approval } = part;
  const providerMetadata = { stet: { interrupted: true } };
  const chunks: Chunk[] =
    approval && !approval.approved
      ? denialChunks(part, "The history was imported before this call was approved.")
      : [{ type: "tool-output-error", toolCallId, errorText: NO_RESULT, providerMetadata }];
  return foldChunks({ parts: [part] } as Message, chunks).parts[0] ?? part;
}
