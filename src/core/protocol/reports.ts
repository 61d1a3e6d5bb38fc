import type { ModelMessage, UIMessage } from "ai";
import * as z from "zod";
import { chunkSchema } from "./chunk-schema.ts";
import type { ErrorBody } from "./errors.ts";
import { idSchema, inputPartsSchema, scheduleFields } from "./fields.ts";
import { FIXED_LIMITS } from "./limits.ts";
import type { Schedule, User } from "./types.ts";
import { usageByModelSchema, usageSchema } from "./usage.ts";
import type { FileContent, WorkspaceFile } from "./workspace.ts";

const epoch = z.int().min(1);
const name = z.string().min(1).max(1_024);
const tokens = z.number().min(0).max(Number.MAX_SAFE_INTEGER);

/** What a refusal seems to be about. It only chooses what is tried first (M2). */
const refusal = z.enum(["too-long", "filtered", "files", "reasoning", "other"]);

export type Refusal = z.infer<typeof refusal>;

const modelUse = z
  .object({
    /** The first choice, whose window the budget is learnt from, and the model that answered. */
    id: name,
    answeredBy: name,
    instructions: z.string().max(FIXED_LIMITS.instructionsChars),
    /** An estimate of the instructions and the tools. */
    overheadTokens: tokens,
    /** One whole prompt, as estimated and as the provider counted it. */
    sample: z.object({ estimated: tokens, counted: tokens }),
    /** Files that could not be sent, each by its index among those of its message. */
    unread: z
      .array(
        z.object({
          messageId: name,
          file: z.int().min(0),
          reason: z.enum(["refused", "unsupported", "too_large"]),
        }),
      )
      .max(FIXED_LIMITS.pageItems),
  })
  .partial();

export type ModelUse = z.infer<typeof modelUse>;

/** What any report may add to the turn. */
const progress = {
  chunks: z.array(chunkSchema).optional(),
  state: z.unknown().optional(),
  /** Tokens used since the last report. */
  usage: usageSchema.optional(),
  /** The part of `usage` whose model is known. */
  usageByModel: usageByModelSchema.optional(),
  model: modelUse.optional(),
  /**
   * Tools whose calls the runner announces with `call`, and tools that a client answers. A call to any other
   * tool is unannounced, so it is recorded as an effect when its chunk arrives (E1).
   */
  tools: z
    .object({
      announced: z.array(name),
      client: z.array(name).max(1_000),
      /** The JSON Schema that each client tool's result must meet, if it has one. */
      outputSchemas: z.record(name, z.record(z.string(), z.unknown())).optional(),
    })
    .optional(),
};

/** The paths in a folder, or in all the workspace, that sort after `after`. */
const pathRange = { folder: z.string().optional(), after: z.string().optional() };

const failure = z.object({
  code: z.string().max(FIXED_LIMITS.idChars).optional(),
  message: z.string(),
  /** The provider turned down the prompt itself, so a smaller one may be answered (M2). */
  promptRefused: z.union([z.boolean(), refusal]).optional(),
  /** The same request may succeed later, and making it again repeats no work (R4, R10). */
  temporary: z.boolean().optional(),
  /** From the provider's `Retry-After`. */
  retryAfterMs: z.number().min(0).optional(),
  /** For the operator's log only. */
  cause: z.string().optional(),
});

/** What a runner tells the session, whether it runs inside the object or elsewhere. */
export const REPORTS = {
  claim: {
    summary: "Take the lease on a turn, or wait for one as a resident runner",
    body: z.strictObject({
      runnerId: idSchema,
      resident: z.boolean().optional(),
      waitMs: z.int().min(0).max(FIXED_LIMITS.claimWaitMs).optional(),
    }),
  },
  append: {
    summary: "Add a batch of output; batches count from 1",
    body: z.strictObject({ epoch, batch: z.int().min(1), ...progress }),
  },
  heartbeat: { summary: "Renew the lease", body: z.strictObject({ epoch }) },
  step: {
    summary: "Ask before each call to the model, and again after a `pause`, a refusal or a failure",
    body: z.strictObject({
      epoch,
      /** Counts the run's `step` reports from 1, so that a repeat gets its prompt again. */
      number: z.int().min(1).optional(),
      /**
       * What the call is given. `memory`, the default, is the session's prompt. `own` is a prompt that
       * the runner made. `aside` is a call outside the main loop, such as a tool's.
       */
      prompt: z.enum(["memory", "own", "aside"]).optional(),
      /** The last try failed before any output, and may succeed later. */
      failed: failure.optional(),
      /** `count` is how many prompts the provider has refused in a row. */
      refused: z.strictObject({ about: refusal, count: z.int().min(1) }).optional(),
      /** The model that is about to be called. With it, a call that is cut before any output is estimated (M7). */
      model: modelUse.pick({ id: true, overheadTokens: true }).optional(),
    }),
  },
  call: {
    summary: "Store a tool call before running it; run the tool only if the verdict is `run`",
    body: z.object({
      epoch,
      toolCallId: name,
      toolName: name,
      input: z.unknown(),
      /** The input as the model wrote it, if the tool's schema changed it. */
      rawInput: z.unknown().optional(),
      kind: z.enum(["effect", "repeatable", "pure"]),
      /** The call inside which this one is made, as by a tool's own model. The main model never sees it. */
      parentToolCallId: name.optional(),
    }),
  },
  result: {
    summary: "Store a tool's result",
    body: z.strictObject({
      epoch,
      toolCallId: name,
      key: name,
      status: z.enum(["done", "failed", "unknown"]),
      output: z.unknown().optional(),
      /** What the tool's `toModelOutput` made of the output. */
      modelOutput: z.unknown().optional(),
      errorText: z.string().optional(),
      state: z.unknown().optional(),
      /** In place of `state`: why the call's change of state could not be made. */
      stateError: z.string().optional(),
      /** With `done` and no output: the call has made its `defer` report, and its work has been started. */
      deferred: z.boolean().optional(),
      /** Changes to the workspace. One with neither `text` nor `base64` removes its path. */
      writes: z
        .array(
          z.strictObject({
            path: z.string(),
            text: z.string().optional(),
            base64: z.string().optional(),
          }),
        )
        .optional(),
      /** This run reports each `step`. Otherwise a step is taken to end with its last result (V2). */
      reportsSteps: z.boolean().optional(),
    }),
  },
  defer: {
    summary:
      "Open a wait for a running call: for a job that reports by token, or for a child session",
    body: z.strictObject({
      epoch,
      toolCallId: name,
      timeoutMs: z.number().positive().max(FIXED_LIMITS.deferMs).optional(),
      outputSchema: z.record(z.string(), z.unknown()).optional(),
      background: z.boolean().optional(),
      delegate: z
        .strictObject({
          agent: name,
          text: z.string().optional(),
          parts: inputPartsSchema.optional(),
          metadata: z.unknown().optional(),
        })
        .optional(),
    }),
  },
  schedule: {
    summary:
      "Make a schedule from inside a call that runs under `key`; `number` counts them from 1",
    body: z.strictObject({ epoch, key: name, number: z.int().min(1), ...scheduleFields }),
  },
  workspace: {
    summary: "Read the workspace: give one of `read`, `stat`, `list` and `search`",
    body: z.strictObject({
      epoch,
      read: z.strictObject({ path: z.string() }).optional(),
      stat: z.strictObject({ path: z.string() }).optional(),
      list: z.strictObject(pathRange).optional(),
      search: z
        .strictObject({ ...pathRange, text: z.string(), caseSensitive: z.boolean().optional() })
        .optional(),
    }),
  },
  "ask-for-human": {
    summary: "Hold the session for an operator, who is shown the reason",
    body: z.strictObject({ epoch, reason: z.string() }),
  },
  finish: {
    summary: "End the run, with an `error` if it failed, or with `again` if it needs another",
    body: z.strictObject({
      epoch,
      error: z.union([z.string(), failure]).nullish(),
      again: z.boolean().optional(),
      ...progress,
    }),
  },
};

export type ReportType = keyof typeof REPORTS;
export type Report<T extends ReportType = ReportType> = {
  [K in T]: { type: K } & z.infer<(typeof REPORTS)[K]["body"]>;
}[T];
export type Failure = z.infer<typeof failure>;

export const INCOMPLETE: Failure = {
  code: "stream_incomplete",
  message: "The reply's stream ended before it was finished.",
};

/** Memory as the model is to get it. */
export interface GivenPrompt {
  messages: UIMessage[];
  prompt: ModelMessage[];
}

/**
 * `go` allows one model call, and `given` then replaces the runner's prompt. After `pause`, ask again
 * at once: the session holds each answer back while it waits. After `end`, make no call.
 */
export type StepAnswer =
  { action: "go"; given?: GivenPrompt } | { action: "pause" | "end"; given?: never };

/** One run of one attempt: all that a runner needs to produce a reply. */
export interface Work extends GivenPrompt {
  epoch: number;
  sessionId: string;
  /** The session's id, until memory first goes back. It is new after each revert or edit. */
  threadId: string;
  turnId: string;
  inputId: string;
  messageId: string;
  attempt: number;
  user: User;
  metadata: unknown;
  state: unknown;
  /** How many steps earlier runs of this turn made. */
  steps: number;
  stallMs: number;
  toolMs: number;
}

/** Whether an announced call may run. `key` is its idempotency key. */
export type CallVerdict =
  | { verdict: "run"; key: string }
  /** `state` is the session's, if the call had changed it. `note` is for the model (E11). */
  | { verdict: "done"; key: string; output: unknown; state?: unknown; note?: string }
  /** With `approvalId`, the call waits for a person: finish the run, and report no result (E6). */
  | { verdict: "blocked"; key: string; approvalId?: string };

/** `next` is the `after` that goes on with a list or a search. */
export interface WorkspaceAnswer {
  content?: FileContent | null;
  files?: WorkspaceFile[];
  matches?: { path: string; line: number; text: string }[];
  next?: string;
  error?: ErrorBody;
}

export interface ReportResults {
  /** Null when there is no work. */
  claim: (Work & { leaseMs: number }) | null;
  append: { batch: number };
  heartbeat: { leaseMs: number };
  step: StepAnswer;
  call: CallVerdict;
  /**
   * Holds what was stored in place of the result, if that was an error or too large. The model is to
   * read a `note` after the result. `state` is the session's, if the reported one was not taken.
   * With `waiting`, the call has no result yet: finish the run after this step.
   */
  result: { waiting?: true; errorText?: string; output?: unknown; note?: string; state?: unknown };
  /** A refusal is an answer here, so that it fails only the tool and not the run. */
  schedule: { schedule: Schedule } | { error: ErrorBody };
  defer: { id: string; token: string } | { error: ErrorBody };
  "ask-for-human": Record<string, never>;
  /** A refusal is an answer here too. */
  workspace: WorkspaceAnswer;
  finish: Record<string, never>;
}
