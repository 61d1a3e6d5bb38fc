import * as z from "zod";
import { removeFile, writeFile } from "../access/workspace-edits.ts";
import {
  authorizeWorkspace,
  fileHistory,
  filesOfTurn,
  findVersion,
  listFiles,
  wholeFile,
} from "../memory/workspace-reads.ts";
import { missing } from "../protocol/errors.ts";
import { referenceSchema } from "../protocol/fields.ts";
import { contentOf } from "../protocol/file-content.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { emptyShape, pathChangeFields, shapeOf, workspaceFileFields } from "../protocol/shapes.ts";
import {
  comparePaths,
  type FileChange,
  type FileDifference,
  type WorkspaceFile,
} from "../protocol/workspace.ts";
import { command, query } from "./row.ts";

const text = z.string();
const target = { path: text, ifVersion: referenceSchema.nullable().optional() };
const snapshotId = referenceSchema.optional();
const hasMore = z.boolean();
const difference = {
  ...pathChangeFields,
  version: text.nullable(),
  previousVersion: text.nullable(),
};

/** The workspace in JSON. `routes/workspace.ts` has the routes that take and give bytes. */
export const WORKSPACE_COMMANDS = {
  "write-file": command({
    summary: "Write a file of the workspace from `text`, `base64` or the `url` of an upload",
    body: z.strictObject({
      ...target,
      text: text.optional(),
      base64: text.optional(),
      url: referenceSchema.optional(),
    }),
    answer: z.object({ version: text }),
    role: "writer",
    customer: false,
    admitAs: "upload",
    drainsRun: false,
    keepsAnswer: true,
    rule: writeFile,
  }),
  "remove-file": command({
    summary: "Remove a file of the workspace or, with `erase`, every version of it",
    body: z.strictObject({ ...target, erase: z.boolean().optional() }),
    answer: emptyShape,
    role: ({ erase }) => (erase ? "owner" : "writer"),
    customer: false,
    admitAs: null,
    drainsRun: false,
    keepsAnswer: true,
    rule: removeFile,
  }),
};

export const WORKSPACE_QUERIES = {
  workspace: query({
    summary: "List the workspace's files by path; `after` is the last path of the page before",
    body: z.strictObject({
      snapshotId,
      folder: text.optional(),
      after: referenceSchema.optional(),
    }),
    answer: z.object({ files: z.array(shapeOf<WorkspaceFile>(workspaceFileFields)), hasMore }),
    role: "viewer",
    outside: null,
    exposedAs: "workspace",
    read(session, body, caller) {
      authorizeWorkspace(session, caller, body.snapshotId);
      return listFiles(session, body);
    },
  }),
  "read-file": query({
    summary: "Read a file of the workspace, as `text` if it is UTF-8 and otherwise as `base64`",
    body: z.strictObject({ path: text, snapshotId, version: referenceSchema.optional() }),
    answer: z.object({ version: text, text: text.optional(), base64: text.optional() }),
    role: "viewer",
    outside: null,
    exposedAs: "workspace",
    read(session, body, caller) {
      const version = findVersion(session, caller, body);
      return { version, ...contentOf(wholeFile(session, version)) };
    },
  }),
  "file-history": query({
    summary: "List the changes to one path on this branch, newest first",
    body: z.strictObject({ path: text, before: z.coerce.number<number>().int().min(1).optional() }),
    answer: z.object({
      changes: z.array(
        shapeOf<FileChange>({
          ...difference,
          id: z.number(),
          by: text.nullable(),
          turnId: text.nullable(),
          at: z.number(),
        }),
      ),
      hasMore,
    }),
    role: "viewer",
    outside: null,
    read: fileHistory,
  }),
  "turn-files": query({
    summary: "List the paths that a turn's tools changed",
    body: z.strictObject({ turnId: referenceSchema, after: referenceSchema.optional() }),
    answer: z.object({ files: z.array(shapeOf<FileDifference>(difference)), hasMore }),
    role: "viewer",
    outside: null,
    read(session, { turnId, after = "" }) {
      if (!session.records.turns.get(turnId)) missing("turn");
      const { workspacePageFiles: limit } = FIXED_LIMITS;
      const files = filesOfTurn(session, turnId).filter(
        ({ path }) => comparePaths(path, after) > 0,
      );
      return { files: files.slice(0, limit), hasMore: files.length > limit };
    },
  }),
};
