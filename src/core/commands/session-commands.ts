import * as z from "zod";
import { markRead, removeMember, setMember, share, unshare } from "../access/members.ts";
import { createSession, deleteSession, planFork } from "../archive/lifecycle.ts";
import {
  idSchema,
  referenceSchema,
  seqSchema,
  titleSchema,
  userIdSchema,
} from "../protocol/fields.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { emptyShape, memberShape, shareShape, viewShape } from "../protocol/shapes.ts";
import { setTitle } from "../view/title.ts";
import { command } from "./row.ts";

/** Commands about the session as a whole, and who is in it. */
export const SESSION_COMMANDS = {
  create: command({
    summary: "Create a session, or read it if it is yours",
    body: z.strictObject({}),
    answer: viewShape,
    role: (_, { life }) => (life === "absent" ? "anyone" : "owner"),
    customer: true,
    admitAs: (_, { life }) => (life === "absent" ? "create" : null),
    drainsRun: false,
    keepsAnswer: false,
    rule: (change, _, { sessionId, user }) => createSession(change, sessionId, user),
    answeredBy: "view",
  }),
  rename: command({
    summary: "Rename a session",
    body: z.strictObject({ title: titleSchema }),
    answer: z.object({ title: z.string() }),
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule(change, { title }) {
      setTitle(change, { name: title });
      return { title };
    },
  }),
  delete: command({
    summary: "Delete a session, and end its run and its sockets",
    body: z.strictObject({}),
    answer: emptyShape,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: deleteSession,
  }),
  fork: command({
    summary: "Copy a snapshot's memory to a new session",
    body: z.strictObject({ snapshotId: referenceSchema, sessionId: idSchema.optional() }),
    answer: viewShape,
    role: "owner",
    customer: false,
    admitAs: "fork",
    drainsRun: false,
    keepsAnswer: true,
    rule: planFork,
    answeredBy: "fork",
  }),
  "set-member": command({
    summary: "Add a member, or change a member's role",
    body: z.strictObject({ userId: userIdSchema, role: z.enum(["writer", "viewer"]) }),
    answer: memberShape,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: true,
    keepsAnswer: true,
    rule: setMember,
  }),
  "remove-member": command({
    summary: "Remove a member: yourself, or anyone for the owner and operators",
    body: z.strictObject({ userId: userIdSchema }),
    answer: emptyShape,
    role: "viewer",
    customer: true,
    admitAs: null,
    drainsRun: true,
    keepsAnswer: true,
    rule: removeMember,
  }),
  share: command({
    summary: "Make a viewer's bearer token that expires",
    body: z.strictObject({
      ttlSeconds: z.int().min(1).max(FIXED_LIMITS.maxShareSeconds).optional(),
    }),
    answer: shareShape,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: share,
  }),
  unshare: command({
    summary: "Revoke a share",
    body: z.strictObject({ shareId: referenceSchema }),
    answer: emptyShape,
    role: "owner",
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: unshare,
  }),
  read: command({
    summary: "Mark the session as read up to `seq`",
    body: z.strictObject({ seq: seqSchema }),
    answer: emptyShape,
    role: "viewer",
    customer: true,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: false,
    rule: markRead,
  }),
};
