import * as z from "zod";
import { FILE_ID } from "../files/reference.ts";
import { idSchema } from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { usageByModelSchema, usageSchema } from "../protocol/usage.ts";

/** What starts every export. A release reads each version up to its own. */
export const EXPORT_HEADER = { format: "stet", version: 3 } as const;

const ordinal = z.int32().min(1);
const count = z.int32().min(0);
const pendingCall = z.object({
  approvalId: z.string(),
  tool: z.string(),
  effectId: z.string().optional(),
});
const memory = z.object({
  position: count,
  stateId: ordinal,
  pending: z
    .array(pendingCall)
    .max(FIXED_LIMITS.pageItems + 2 * FIXED_LIMITS.openTasks)
    .optional(),
  workspace: ordinal.optional(),
  untoldAfter: count.optional(),
});
const outcome = z.enum(["stopped", "failed", "crashed"]);
/** SQLite would not give a lone surrogate or a NUL back as it was given. */
const key = z.string().regex(/^[^\0\p{Cs}]+$/u, "Expected well-formed text");
const value = z.unknown().optional();

/** Milliseconds that a `Date` can hold. */
export const timeSchema = z.number().min(0).max(8.64e15);
const name = z.string().min(1).max(FIXED_LIMITS.titleChars).nullable();

const link = { position: ordinal, parent: count, during: idSchema.optional() };

const effect = z.object({
  id: key,
  turnId: idSchema,
  tool: z.string(),
  input: value,
  status: z.enum(["running", "done", "failed", "unknown"]),
  output: value,
  settledBy: z.string().max(FIXED_LIMITS.userIdChars).optional(),
  repeatable: z.literal(true).optional(),
  times: ordinal.optional(),
  sessionId: idSchema.optional(),
});
const listedEffects = z.array(effect.extend({ input: z.unknown() }));
const stepPlace = z.object({ messageId: idSchema, parts: count });
const reason = z.enum(["refused", "filtered", "unsupported", "too_large"]);

const path = z.array(z.union([z.string(), count])).max(FIXED_LIMITS.reportDepth);
const edit = z.discriminatedUnion("op", [
  z.object({ op: z.literal("set"), path, value: z.unknown() }),
  z.object({ op: z.literal("remove"), path }),
  z.object({
    op: z.literal("splice"),
    path,
    start: count,
    end: count,
    value: z.union([z.string(), z.array(z.unknown())]),
  }),
]);

/** Version 2 has a JSON Patch on `{ state }` in place of edits. */
const patchOperation = z.object({
  op: z.enum(["add", "replace", "remove"]),
  path: z.string(),
  value,
});
const stateChange = z.object({
  edits: z.array(edit).default([]),
  patch: z.array(patchOperation).optional(),
  touched: z.string(),
});

/** The items of each list in an export. The parts of a message are checked by `readParts`. */
export const exportItems = {
  /** The transcript. `parent` is the message or note before it in memory, or 0. */
  messages: z.object({
    ...link,
    id: idSchema,
    role: z.enum(["user", "assistant", "system"]),
    parts: z.array(z.unknown()),
    metadata: value,
    turnId: idSchema.nullable(),
    author: z.string().max(FIXED_LIMITS.userIdChars).nullable(),
    createdAt: timeSchema,
    status: z.enum(["complete", "interrupted", "draft"]),
    forgottenBy: z.enum(["revert", "edit"]).optional(),
    editOf: z.string().optional(),
    to: z.enum(["staff", "agent"]).optional(),
    erased: z.literal(true).optional(),
    guest: z.literal(true).optional(),
    steer: z.literal(true).optional(),
    firedAt: z.string().max(FIXED_LIMITS.titleChars).optional(),
  }),
  notes: z.object({
    ...link,
    turnId: idSchema.nullable(),
    note: z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("interrupted"), outcome }),
      z.object({ kind: z.literal("forgotten-effects"), effects: z.array(effect), omitted: count }),
      z.object({ kind: z.literal("late-result"), effect }),
      z.object({
        kind: z.literal("task"),
        tool: z.string(),
        outcome: z.enum(["resumed", "cancelled"]),
      }),
      z.object({
        kind: z.literal("files"),
        paths: z.array(z.string()).max(FIXED_LIMITS.toldPaths),
        omitted: count,
      }),
      z.object({
        kind: z.literal("approval"),
        tool: z.string(),
        outcome: z.enum(["decided", "withdrawn"]),
      }),
    ]),
  }),
  turns: z.object({
    id: idSchema,
    number: ordinal,
    inputId: idSchema,
    afterMessageId: idSchema,
    outcome: z.enum(["completed", ...outcome.options]),
    error: z.object({ code: z.string(), message: z.string() }).optional(),
    attempts: count,
    usage: usageSchema.optional(),
    usageByModel: usageByModelSchema.optional(),
    model: z.string().max(1_024).optional(),
    startedAt: timeSchema.optional(),
    endedAt: timeSchema.optional(),
    steers: z
      .array(z.object({ inputId: idSchema, before: memory, copyOf: idSchema.optional() }))
      .optional(),
    given: z.object({ contextId: count, position: count }).optional(),
    finishReason: z
      .enum(["stop", "length", "content-filter", "tool-calls", "error", "interrupted", "other"])
      .optional(),
    changedFiles: ordinal.optional(),
    before: memory,
  }),
  /** What the model got of the memory that ends at `at`. Version 1 has none. */
  contexts: z.object({
    id: ordinal,
    at: ordinal,
    start: count,
    firstMessageId: idSchema.nullable(),
    omissions: z.array(
      z.object({
        position: ordinal,
        messageId: idSchema,
        reason,
        whole: z.literal(true).optional(),
        reasoning: z.literal(true).optional(),
        tokens: count.optional(),
        files: z.object({ bytes: count, count }).optional(),
        file: count.optional(),
      }),
    ),
    summary: z
      .object({
        text: z.string(),
        through: ordinal,
        partial: z.literal(true).optional(),
        leftOut: z.array(z.object({ messageId: idSchema, reason })).optional(),
      })
      .nullable(),
    effects: listedEffects,
    steps: stepPlace
      .extend({
        from: ordinal,
        tokens: count,
        files: count,
        summary: z
          .object({ text: z.string(), through: stepPlace, partial: z.literal(true).optional() })
          .nullable(),
        effects: listedEffects,
      })
      .optional(),
  }),
  snapshots: z.object({
    id: idSchema,
    number: ordinal,
    name,
    afterMessageId: idSchema.nullable(),
    createdAt: timeSchema,
    memory,
    undo: z.literal(true).optional(),
    isBranchEnd: z.boolean().optional(),
  }),
  feedback: z.object({
    messageId: idSchema,
    by: key.max(FIXED_LIMITS.userIdChars),
    rating: z.enum(["up", "down"]),
    comment: z.string().max(FIXED_LIMITS.reasonChars).optional(),
  }),
  /** Every change to the workspace. The list `files` has their content. Versions 1 and 2 have none. */
  workspace: z
    .object({
      id: ordinal,
      parent: count,
      previous: count,
      path: z.string().nullable(),
      version: z.string().regex(FILE_ID).nullable(),
      by: key.max(FIXED_LIMITS.userIdChars).nullable(),
      turnId: idSchema.nullable(),
      at: timeSchema,
      pruned: z.boolean(),
    })
    .refine(({ id, parent }) => parent < id, "A change must follow an earlier one"),
  /** Earlier states, for snapshots, edits and regenerations. */
  states: z.object({ id: ordinal, state: z.unknown() }),
  effects: effect.extend({
    messageId: z.string(),
    toolCallId: z.string(),
    /** Version 1 lacks these. */
    uses: z
      .array(z.object({ turnId: idSchema, inputId: idSchema, stateKept: z.boolean().optional() }))
      .optional(),
    doubted: z.boolean().optional(),
    late: z.boolean().optional(),
    outputForModel: z.string().optional(),
    signature: z.string().max(FIXED_LIMITS.idChars).optional(),
    rawSignature: z.string().max(FIXED_LIMITS.idChars).optional(),
    failedBy: z.string().max(FIXED_LIMITS.userIdChars).optional(),
    stateChange: stateChange.optional(),
    fileChanges: z.array(ordinal).optional(),
    doneAt: z.object({ effects: count, state: z.string().max(FIXED_LIMITS.idChars) }).optional(),
    firstResult: z.object({ output: value, isInState: z.boolean() }).optional(),
  }),
};

/** An item of the list `files`, which holds the pieces of each stored file in order. */
export const filePieceSchema = z.object({
  id: z.string().regex(FILE_ID),
  mediaType: z.string().max(255),
  number: count,
  base64: z.string(),
});

export const exportHead = z.object({
  format: z.literal(EXPORT_HEADER.format),
  version: z.literal([1, 2, 3], `This release reads versions up to ${EXPORT_HEADER.version}`),
  title: name,
  state: z.unknown(),
  memory,
  baseSnapshotId: idSchema,
  effectsUntold: z.boolean(),
  untoldResults: z.array(key).max(FIXED_LIMITS.pageItems).default([]),
});

export type ExportList = keyof typeof exportItems;
export type ExportItem<List extends ExportList> = z.infer<(typeof exportItems)[List]>;

export function isExportList(name: string): name is ExportList {
  return Object.hasOwn(exportItems, name);
}
