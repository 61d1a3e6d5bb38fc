import * as z from "zod";
import { giveFeedback } from "../access/feedback.ts";
import { handBack, takeOver } from "../access/takeover.ts";
import { eraseMessage } from "../archive/erase.ts";
import { withdrawApproval } from "../calls/approvals.ts";
import { referenceSchema, scheduleFields } from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { emptyShape, scheduleShape } from "../protocol/shapes.ts";
import { addSchedule, cancelSchedule } from "../schedules/schedules.ts";
import { schedulesOf } from "../view/read.ts";
import { SCHEDULED } from "./kept-answers.ts";
import { command } from "./row.ts";

/** Commands for staff and their customers, and for what happens with nobody watching. */
export const SUPPORT_COMMANDS = {
  takeover: command({
    summary: "Take the session over, so that inputs are stored and start nothing",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: true,
    keepsAnswer: true,
    rule: takeOver,
  }),
  handback: command({
    summary: "Hand the session back to the agent",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: handBack,
  }),
  "withdraw-approval": command({
    summary: "Withdraw an approval that your own input led to",
    body: z.strictObject({ approvalId: referenceSchema }),
    answer: emptyShape,
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: withdrawApproval,
  }),
  feedback: command({
    summary: "Rate a reply, or with null take the rating back",
    body: z.strictObject({
      messageId: referenceSchema,
      rating: z.enum(["up", "down"]).nullable(),
      comment: z.string().max(FIXED_LIMITS.reasonChars).optional(),
    }),
    answer: emptyShape,
    role: "writer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: false,
    rule: giveFeedback,
  }),
  erase: command({
    summary: "Erase a message for good: your own, or anyone's for the owner and operators",
    body: z.strictObject({ messageId: referenceSchema }),
    answer: emptyShape,
    role: "viewer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: false,
    rule: eraseMessage,
  }),
  schedule: command({
    summary: "Start a turn later: `at` a time, `inSeconds`, or by `cron`",
    body: z.strictObject(scheduleFields),
    answer: scheduleShape,
    role: "writer",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: SCHEDULED,
    rule: (change, body, { user }) => addSchedule(change, change.newId(), body, { user }),
  }),
  unschedule: command({
    summary: "Cancel a schedule: your own, or anyone's for the owner and operators",
    body: z.strictObject({ scheduleId: referenceSchema }),
    answer: z.object({ schedules: z.array(scheduleShape) }),
    role: "writer",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: {
      pack: () => ({}),
      unpack: (_, session) => ({ schedules: schedulesOf(session) }),
    },
    rule: cancelSchedule,
  }),
};
