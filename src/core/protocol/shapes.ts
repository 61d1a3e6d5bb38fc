import * as z from "zod";
import { finishReasonSchema } from "./chunk-schema.ts";
import type { ErrorBody } from "./errors.ts";
import type {
  Activity,
  Approval,
  Context,
  ContextDetail,
  Effect,
  EffectStatus,
  Feedback,
  Hold,
  Input,
  Member,
  Message,
  Page,
  ParkedDetails,
  Part,
  Receipt,
  Recovery,
  Schedule,
  SessionSummary,
  Share,
  Snapshot,
  ToolCall,
  Turn,
  TurnContext,
  View,
  Wait,
} from "./types.ts";
import { usageSchema } from "./usage.ts";
import type { PathChange, WorkspaceSummary } from "./workspace.ts";

/** A schema with exactly the fields of `T`, so that the two cannot drift apart. */
export function shapeOf<T>(fields: { [K in keyof Required<T>]: z.ZodType<T[K]> }): z.ZodType<T> {
  return z.object(fields as z.ZodRawShape) as z.ZodType as z.ZodType<T>;
}

// These describe answers for OpenAPI. Nothing is parsed with them.
const text = z.string();
const number = z.number();
const flag = z.boolean();
const json = z.unknown();
const role = z.enum(["owner", "operator", "writer", "viewer", "customer"]);
const addressed = { to: z.enum(["staff", "agent"]).optional(), erased: z.literal(true).optional() };
export const statusShape = z.enum(["idle", "running", "waiting", "crashed"]);
const parts = z.array(z.looseObject({ type: text })) as z.ZodType as z.ZodType<Part[]>;

export const emptyShape = z.strictObject({}) as z.ZodType<Record<string, never>>;

export const errorShape = shapeOf<ErrorBody>({
  code: text,
  message: text,
  retryAfterSeconds: number.optional(),
});

export const messageShape = shapeOf<Message>({
  id: text,
  role: z.enum(["user", "assistant", "system"]),
  parts,
  metadata: json.optional(),
  turnId: text.nullable(),
  author: text.nullable(),
  createdAt: number,
  position: number,
  status: z.enum(["draft", "complete", "interrupted"]),
  remembered: flag,
  forgottenBy: z.enum(["revert", "edit"]).optional(),
  editOf: text.optional(),
  versions: z.array(text).optional(),
  guest: z.literal(true).optional(),
  steer: z.literal(true).optional(),
  ...addressed,
});

const context = {
  firstMessageId: text.nullable(),
  summary: text.nullable(),
  leftOut: z.array(
    z.object({
      messageId: text,
      reason: z.enum(["refused", "filtered", "unsupported", "too_large"]),
    }),
  ),
  gap: z.literal(true).optional(),
};

const contextDetail = {
  ...context,
  prompt: z.array(z.looseObject({ role: text })) as z.ZodType as z.ZodType<ContextDetail["prompt"]>,
  tokens: number,
  budgetTokens: number,
};

export const contextDetailShape = shapeOf<ContextDetail>(contextDetail);

export const turnContextShape = shapeOf<TurnContext>({
  ...contextDetail,
  instructions: text.nullable(),
  model: text.nullable(),
});

export const turnShape = shapeOf<Turn>({
  id: text,
  number,
  inputId: text,
  afterMessageId: text,
  outcome: z.enum(["completed", "stopped", "failed", "crashed"]).nullable(),
  error: errorShape.optional(),
  attempts: number,
  usage: usageSchema.optional(),
  usageByModel: z.record(text, usageSchema).optional(),
  model: text.optional(),
  startedAt: number.optional(),
  endedAt: number.optional(),
  finishReason: finishReasonSchema,
  changedFiles: number.optional(),
});

export const snapshotShape = shapeOf<Snapshot>({
  id: text,
  number,
  name: text.nullable(),
  status: z.enum(["ready", "pruned"]),
  afterMessageId: text.nullable(),
  createdAt: number,
  undo: z.literal(true).optional(),
});

export const inputShape = shapeOf<Input>({
  id: text,
  turnId: text.nullable(),
  author: text,
  parts,
  metadata: json.optional(),
  clipped: z.literal(true).optional(),
  guest: z.literal(true).optional(),
  steer: z.literal(true).optional(),
  ...addressed,
});

export const scheduleShape = shapeOf<Schedule>({
  id: text,
  author: text,
  text,
  nextAt: number,
  cron: text.optional(),
  timeZone: text.optional(),
});

const approvalShape = shapeOf<Approval>({
  id: text,
  canDecide: flag,
  decidedBy: text.nullable(),
  parked: shapeOf<Partial<ParkedDetails>>({
    call: shapeOf<ToolCall>({ toolCallId: text, toolName: text, input: json }).optional(),
    requestReason: text.optional(),
    messageId: text.optional(),
    askedBy: text.optional(),
    parkedAt: number.optional(),
    waitId: text.optional(),
  }).optional(),
});

const feedbackShape = shapeOf<Feedback>({
  messageId: text,
  by: text,
  rating: z.enum(["up", "down"]),
  comment: text.optional(),
});

const effectStatus = {
  id: text,
  status: z.enum(["running", "done", "failed", "unknown"]),
  settledBy: text.optional(),
};

export const effectShape = shapeOf<Effect>({
  ...effectStatus,
  turnId: text,
  tool: text,
  input: json,
  output: json.optional(),
  repeatable: z.literal(true).optional(),
  times: number.optional(),
  sessionId: text.optional(),
});

export const pathChangeFields = { path: text, change: z.enum(["added", "changed", "removed"]) };

export const workspaceFileFields = {
  path: text,
  bytes: number,
  version: text,
  by: text.nullable(),
};

export const receiptFields = {
  id: text,
  snapshotId: text.nullable(),
  afterMessageId: text.optional(),
  undoSnapshotId: text.nullable(),
  undone: z.literal(true).optional(),
  reason: z.enum(["revert", "edit", "switch"]),
  discardedInputs: z.array(inputShape),
  effects: z.array(effectShape),
  files: z.array(shapeOf<PathChange>(pathChangeFields)),
  hasMore: flag,
  next: text.optional(),
};

export const receiptShape = shapeOf<Receipt>(receiptFields);

const page = {
  messages: z.array(messageShape),
  turns: z.array(turnShape),
  snapshots: z.array(snapshotShape),
  approvals: z.array(approvalShape),
  feedback: z.array(feedbackShape),
  effects: z.array(shapeOf<EffectStatus>(effectStatus)),
  hasMore: flag,
};

export const pageShape = shapeOf<Page>(page);

export const viewShape = shapeOf<View>({
  ...page,
  id: text,
  log: text,
  seq: number,
  title: text.nullable(),
  role,
  status: statusShape,
  activity: shapeOf<Activity>({
    kind: z.enum(["model", "tool", "summary", "retry", "memory", "wait"]),
    since: number,
    until: number.optional(),
  }).nullable(),
  hold: shapeOf<Hold>({ by: text.nullable() }).nullable(),
  schedules: z.array(scheduleShape),
  forkedFrom: text.nullable(),
  workspace: shapeOf<WorkspaceSummary>({
    revision: number,
    files: number,
    bytes: number,
  }).optional(),
  waits: z.array(
    shapeOf<Wait>({
      id: text,
      toolCallId: text,
      background: flag,
      kind: z.enum(["deferred", "child"]).optional(),
      deadline: number.nullable().optional(),
      progress: json.optional(),
      sessionId: text.optional(),
    }),
  ),
  queue: z.array(inputShape),
  state: json,
  baseSnapshotId: text,
  context: shapeOf<Context>(context),
  recovery: shapeOf<Recovery>({
    needed: flag,
    reason: text.optional(),
    snapshotId: text.optional(),
    turnId: text.optional(),
    lastRevert: receiptShape.optional(),
  }),
});

export const memberShape = shapeOf<Member>({ userId: text, role });
export const shareShape = shapeOf<Share>({ id: text, token: text, expiresAt: number });

export const summaryShape = shapeOf<SessionSummary>({
  id: text,
  title: text.nullable(),
  status: statusShape,
  role,
  unread: flag,
  needsAttention: flag,
  user: text.optional(),
  updatedAt: number,
  lastAssistantAt: number.nullable(),
});
