import * as z from "zod";
import { resolveEffect } from "../calls/resolve-effect.ts";
import { snapshotOnRequest } from "../memory/snapshots.ts";
import { referenceSchema, seqSchema, titleSchema } from "../protocol/fields.ts";
import {
  effectShape,
  emptyShape,
  receiptFields,
  shapeOf,
  snapshotShape,
} from "../protocol/shapes.ts";
import type { Receipt } from "../protocol/types.ts";
import { continueTurn, keep } from "../turns/recovery.ts";
import { mayWriterRevert, revert } from "../turns/revert.ts";
import { switchBranch } from "../turns/switch.ts";
import { REVERTED, SETTLED } from "./kept-answers.ts";
import { command } from "./row.ts";

const reverted = shapeOf<Receipt & { state: unknown }>({ ...receiptFields, state: z.unknown() });

/** Commands that go back, or go on after a crash. */
export const RECOVERY_COMMANDS = {
  snapshot: command({
    summary: "Take a snapshot of memory",
    body: z.strictObject({ name: titleSchema.optional() }),
    answer: snapshotShape,
    role: "writer",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: snapshotOnRequest,
  }),
  revert: command({
    summary: "Restore a snapshot, or the base after a crash",
    body: z.strictObject({
      snapshotId: referenceSchema.optional(),
      dryRun: z.boolean().optional(),
      ifSeq: seqSchema.optional(),
      /** Pages through a dry run, whose receipt is not stored. */
      after: referenceSchema.optional(),
    }),
    answer: reverted,
    role: ({ snapshotId }, head) => (mayWriterRevert(head, snapshotId) ? "writer" : "owner"),
    customer: false,
    admitAs: null,
    drainsRun: true,
    keepsAnswer: REVERTED,
    rule: revert,
  }),
  switch: command({
    summary: "Go to the newest point of the branch that holds a message",
    body: z.strictObject({ messageId: referenceSchema }),
    answer: reverted,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: REVERTED,
    rule: switchBranch,
  }),
  continue: command({
    summary: "Make another attempt at the last turn, after a crash, a failure or a stop",
    body: z.strictObject({}),
    answer: z.object({ turnId: z.string() }),
    role: "writer",
    customer: true,
    admitAs: "continue",
    drainsRun: false,
    keepsAnswer: true,
    rule: continueTurn,
  }),
  keep: command({
    summary: "Recover from a crash with memory as it stands",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "writer",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: keep,
  }),
  "resolve-effect": command({
    summary: "Say what became of an effect whose outcome is unknown",
    body: z.strictObject({
      effectId: referenceSchema,
      status: z.enum(["done", "failed"]),
      output: z.unknown().optional(),
    }),
    answer: effectShape,
    role: "writer",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: SETTLED,
    rule: resolveEffect,
  }),
};
