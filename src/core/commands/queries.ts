import * as z from "zod";
import { missing } from "../protocol/errors.ts";
import { referenceSchema } from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import {
  effectShape,
  memberShape,
  pageShape,
  receiptShape,
  shareShape,
  snapshotShape,
  viewShape,
} from "../protocol/shapes.ts";
import { effectsOf, pageOf, snapshotsOf, viewOf } from "../view/read.ts";
import { receiptPage } from "../view/receipts.ts";
import { CONTEXT_QUERIES } from "./context-commands.ts";
import { query } from "./row.ts";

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
    read: (session, body, caller) => pageOf(session, caller, body.before, body.limit),
  }),
  snapshots: query({
    summary: "List snapshots",
    body: z.strictObject({ before }),
    answer: z.object({ snapshots: z.array(snapshotShape), hasMore }),
    role: "viewer",
    read: (session, body) => snapshotsOf(session, body.before),
  }),
  receipt: query({
    summary: "Read a revert's receipt, or the rest of a long one",
    body: z.strictObject({ receiptId: referenceSchema, after: referenceSchema.optional() }),
    answer: receiptShape,
    role: "viewer",
    read: (session, { receiptId, after }) =>
      receiptPage(session, session.records.receipts.get(receiptId) ?? missing("receipt"), after),
  }),
  effects: query({
    summary: "List the tool calls that may have changed the world",
    body: z.strictObject({ before }),
    answer: z.object({ effects: z.array(effectShape), hasMore }),
    role: "viewer",
    read: (session, body) => effectsOf(session, body.before),
  }),
  ...CONTEXT_QUERIES,
  members: query({
    summary: "List members",
    body: z.strictObject({}),
    answer: z.object({ members: z.array(memberShape) }),
    role: "owner",
    read: ({ head }) => ({ members: head.members.map(({ userId, role }) => ({ userId, role })) }),
  }),
  shares: query({
    summary: "List the shares that have not expired",
    body: z.strictObject({}),
    answer: z.object({ shares: z.array(shareShape) }),
    role: "owner",
    read: ({ head, now }) => ({ shares: head.shares.filter(({ expiresAt }) => expiresAt > now) }),
  }),
};
