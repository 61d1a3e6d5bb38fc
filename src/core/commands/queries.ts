import * as z from "zod";
import { missing } from "../protocol/errors.ts";
import { referenceSchema } from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { type Trace, traceOf } from "../protocol/otlp.ts";
import {
  effectShape,
  inputShape,
  memberShape,
  messageShape,
  pageShape,
  receiptShape,
  scheduleShape,
  shapeOf,
  shareShape,
  snapshotShape,
  statusShape,
  turnShape,
  viewShape,
} from "../protocol/shapes.ts";
import type { TurnAnswer } from "../protocol/types.ts";
import { turnSpans } from "../traces/trace.ts";
import {
  isShown,
  outsideInput,
  outsideMessage,
  outsidePage,
  outsideTurn,
  pick,
} from "../view/outside.ts";
import { queuedInputOf } from "../view/queue.ts";
import { effectsOf, pageOf, schedulesOf, snapshotsOf, turnAnswerOf, viewOf } from "../view/read.ts";
import { receiptPage, receiptsOf } from "../view/receipts.ts";
import { search } from "../view/search.ts";
import { isUnderWay } from "../view/waits.ts";
import { CONTEXT_QUERIES } from "./context-commands.ts";
import { query } from "./row.ts";
import { WORKSPACE_QUERIES } from "./workspace-commands.ts";

const before = referenceSchema.optional();
const hasMore = z.boolean();

/**
 * Every read. None costs more for a longer session (L6). A list holds its newest page, oldest
 * first, and `before` takes the id of a page's first item.
 */
export const QUERIES = {
  view: query({
    summary: "Read a session, with its newest page of messages",
    body: z.strictObject({}),
    answer: viewShape,
    role: "viewer",
    // `viewOf` has made it the outside one.
    outside: (view) => view,
    read: (session, _, caller) => viewOf(session, caller),
  }),
  messages: query({
    summary: "Page back through the transcript",
    body: z.strictObject({
      before,
      limit: z.coerce.number<number>().int().min(1).max(FIXED_LIMITS.maxPageMessages).optional(),
    }),
    answer: pageShape,
    role: "viewer",
    outside: outsidePage,
    read: (session, body, caller) => pageOf(session, caller, body.before, body.limit),
  }),
  "queued-input": query({
    summary: "Read the whole of a queued input, which a view may have clipped",
    body: z.strictObject({ inputId: referenceSchema }),
    answer: inputShape,
    role: "viewer",
    outside: (input, outsider) =>
      input.to ? missing("queued input") : outsideInput(input, outsider),
    read: (session, { inputId }) => queuedInputOf(session, inputId),
  }),
  snapshots: query({
    summary: "List snapshots",
    body: z.strictObject({ before }),
    answer: z.object({ snapshots: z.array(snapshotShape), hasMore }),
    role: "viewer",
    outside: null,
    read: (session, body) => snapshotsOf(session, body.before),
  }),
  receipt: query({
    summary: "Read a revert's receipt, or the rest of a long one",
    body: z.strictObject({ receiptId: referenceSchema, after: referenceSchema.optional() }),
    answer: receiptShape,
    role: "viewer",
    outside: null,
    read: (session, { receiptId, after }) =>
      receiptPage(session, session.records.receipts.get(receiptId) ?? missing("receipt"), after),
  }),
  effects: query({
    summary: "List the tool calls that may have changed the world",
    body: z.strictObject({ before }),
    answer: z.object({ effects: z.array(effectShape), hasMore }),
    role: "viewer",
    outside: null,
    read: (session, body) => effectsOf(session, body.before),
  }),
  ...CONTEXT_QUERIES,
  ...WORKSPACE_QUERIES,
  receipts: query({
    summary: "List the receipts, each with its start",
    body: z.strictObject({ before }),
    answer: z.object({ receipts: z.array(receiptShape), hasMore }),
    role: "viewer",
    outside: null,
    read: (session, body) => receiptsOf(session, body.before),
  }),
  turn: query({
    summary: "Read a turn and its reply. With `waitMs`, wait until it ends or waits for a person.",
    body: z.strictObject({
      turnId: referenceSchema,
      waitMs: z.coerce.number<number>().int().min(0).max(FIXED_LIMITS.turnWaitMs).optional(),
    }),
    answer: shapeOf<TurnAnswer>({
      turn: turnShape.nullable(),
      message: messageShape.nullable(),
      status: statusShape,
      working: z.literal(true).optional(),
    }),
    role: "viewer",
    outside: ({ turn, message, ...standing }, outsider) => ({
      turn: turn && outsideTurn(turn, outsider),
      message: message && isShown(message, outsider) ? outsideMessage(message, outsider) : null,
      ...pick(standing, "status", "working"),
    }),
    isPending: isUnderWay,
    read: (session, { turnId }) => turnAnswerOf(session, turnId),
  }),
  trace: query({
    summary: "Read a turn's trace, with its children's, as OTLP's JSON",
    body: z.strictObject({ turnId: referenceSchema }),
    answer: z.object({
      resourceSpans: z.array(z.looseObject({})),
    }) as z.ZodType as z.ZodType<Trace>,
    role: "viewer",
    outside: null,
    // The engine adds the children's spans, which it must await.
    read: (session, { turnId }) => traceOf(turnSpans(session, turnId)),
  }),
  search: query({
    summary: "Find the messages that hold some text, newest first",
    body: z.strictObject({
      q: z.string().trim().min(1).max(FIXED_LIMITS.searchChars),
      before,
      limit: z.coerce.number<number>().int().min(1).max(FIXED_LIMITS.searchHits).optional(),
    }),
    answer: z.object({
      hits: z.array(z.object({ messageId: z.string(), snippet: z.string() })),
      hasMore,
    }),
    role: "viewer",
    // `search` has read only the words of messages that this caller may see.
    outside: (answer) => answer,
    read: search,
  }),
  schedules: query({
    summary: "List the schedules, soonest first",
    body: z.strictObject({}),
    answer: z.object({ schedules: z.array(scheduleShape) }),
    role: "viewer",
    outside: null,
    exposedAs: "schedules",
    read: (session) => ({ schedules: schedulesOf(session) }),
  }),
  members: query({
    summary: "List members",
    body: z.strictObject({}),
    answer: z.object({ members: z.array(memberShape) }),
    role: "owner",
    outside: null,
    read: ({ head }) => ({ members: head.members.map(({ userId, role }) => ({ userId, role })) }),
  }),
  shares: query({
    summary: "List the shares that have not expired",
    body: z.strictObject({}),
    answer: z.object({ shares: z.array(shareShape) }),
    role: "owner",
    outside: null,
    read: ({ head, now }) => ({ shares: head.shares.filter(({ expiresAt }) => expiresAt > now) }),
  }),
};
