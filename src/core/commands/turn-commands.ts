import * as z from "zod";
import { approve } from "../calls/approvals.ts";
import { answerClientCall, claimCall } from "../calls/client-calls.ts";
import { reportTask } from "../calls/task-results.ts";
import { cancelTaskOnRequest } from "../calls/tasks.ts";
import { inputPartsSchema, referenceSchema } from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { emptyShape, receiptShape } from "../protocol/shapes.ts";
import { edit, regenerate } from "../turns/edits.ts";
import { send, stop } from "../turns/inputs.ts";
import { steer } from "../turns/steers.ts";
import { RESTARTED } from "./kept-answers.ts";
import { command } from "./row.ts";

const metadata = z.unknown().optional();
const input = {
  text: z.string().optional(),
  parts: inputPartsSchema.optional(),
  metadata,
  messageMetadata: metadata,
};
const whenBusy = z.enum(["queue", "interrupt", "reject"]).optional();
const restarted = z.object({ messageId: z.string(), turnId: z.string(), receipt: receiptShape });

/** Commands that start, answer or end a turn. */
export const TURN_COMMANDS = {
  send: command({
    summary: "Send an input, as `text` or as `parts`",
    body: z.strictObject({
      ...input,
      reply: z.boolean().optional(),
      to: z.enum(["staff", "agent"]).optional(),
      whenBusy: z.enum(["queue", "interrupt", "reject", "steer"]).optional(),
      whenCrashed: z.enum(["reject", "keep"]).optional(),
    }),
    answer: z.object({ messageId: z.string(), turnId: z.string().nullable() }),
    role: "writer",
    customer: true,
    admitAs: ({ reply, to }, { hold }) =>
      reply === false || to === "staff" || hold ? "store" : "send",
    drainsRun: (body) => body.whenBusy === "interrupt",
    keepsAnswer: true,
    rule: send,
  }),
  steer: command({
    summary: "Have the open turn take a queued input before its next model call",
    body: z.strictObject({ inputId: referenceSchema }),
    answer: emptyShape,
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: steer,
  }),
  edit: command({
    summary: "Replace an input, forget all after it, and answer the new one",
    body: z.strictObject({ messageId: referenceSchema, ...input, whenBusy }),
    answer: restarted,
    role: "owner",
    customer: false,
    admitAs: "edit",
    drainsRun: (body) => body.whenBusy === "interrupt",
    keepsAnswer: RESTARTED,
    rule: edit,
  }),
  regenerate: command({
    summary: "Forget a reply and all after it, and answer its input again",
    body: z.strictObject({ messageId: referenceSchema, metadata, whenBusy }),
    answer: restarted,
    role: "owner",
    customer: ({ messageId, turnId }) => ({
      messageId,
      turnId,
      receipt: {
        id: "",
        snapshotId: null,
        undoSnapshotId: null,
        reason: "edit" as const,
        discardedInputs: [],
        effects: [],
        files: [],
        hasMore: false,
      },
    }),
    admitAs: "regenerate",
    drainsRun: (body) => body.whenBusy === "interrupt",
    keepsAnswer: RESTARTED,
    rule: regenerate,
  }),
  stop: command({
    summary: "Stop a turn, or withdraw a queued one",
    body: z.strictObject({ turnId: referenceSchema.optional() }),
    answer: z.object({ stopped: z.boolean() }),
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: true,
    keepsAnswer: true,
    rule: stop,
  }),
  approve: command({
    summary: "Approve or deny a tool call; the first decision wins",
    body: z.strictObject({
      approvalId: referenceSchema,
      approved: z.boolean(),
      reason: z.string().max(FIXED_LIMITS.reasonChars).optional(),
    }),
    answer: emptyShape,
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: approve,
  }),
  "tool-result": command({
    summary: "Give a client tool's `output` or `errorText`",
    body: z.strictObject({
      toolCallId: referenceSchema,
      output: z.unknown().optional(),
      errorText: z.string().optional(),
    }),
    answer: emptyShape,
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: answerClientCall,
  }),
  "report-wait": command({
    summary:
      "Report a deferred job's `progress`, `output` or `errorText`, with the wait's token or as the owner",
    body: z.strictObject({
      waitId: referenceSchema,
      progress: z.unknown().optional(),
      output: z.unknown().optional(),
      errorText: z.string().optional(),
    }),
    answer: z.object({ status: z.enum(["accepted", "duplicate", "late"]) }),
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: false,
    rule: reportTask,
  }),
  "cancel-wait": command({
    summary: "Stop waiting for a deferred job or a child",
    body: z.strictObject({ waitId: referenceSchema }),
    answer: emptyShape,
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: cancelTaskOnRequest,
  }),
  "claim-call": command({
    summary: "Ask to be the one page that runs a client tool's call, for the next few seconds",
    body: z.strictObject({ toolCallId: referenceSchema }),
    answer: z.object({ claimed: z.boolean() }),
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: false,
    rule: claimCall,
  }),
};
