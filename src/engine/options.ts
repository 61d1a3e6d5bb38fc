import type { UIMessage } from "ai";
import * as z from "zod";
import type { Command } from "../core/commands/table.ts";
import type { DocumentReader } from "../core/files/documents.ts";
import { DEFAULT_LIMITS, type Limits } from "../core/protocol/limits.ts";
import { checkOptions } from "../core/protocol/parse.ts";
import type {
  HookEvent,
  Role,
  StepAdmission,
  TeamPlace,
  ToolCall,
  TurnEnding,
  User,
} from "../core/protocol/types.ts";
import type { TraceOptions } from "../runners/collector.ts";
import type { Fetcher } from "../runners/fetcher.ts";
import type { Model } from "../runners/model-types.ts";
import type { Reply, ReplyTurn } from "../runners/turn.ts";

/** Where turns go when a process outside the Worker answers them. */
export interface RemoteRunners<Env = unknown> {
  /** Gets a signed POST for each turn, until a runner claims it. */
  dispatchUrl: string;
  /** Signs dispatches, as Standard Webhooks describes. */
  secret: string;
  /** Where runners reach `sessionRoutes`, such as `https://chat.example.com/api`. */
  apiUrl: string;
  /** Gives what to send dispatches with, such as a service binding: `(env) => env.RUNNER`. */
  fetcher?: (env: Env) => Fetcher;
  /** How long a runner may be silent before it counts as crashed. 10,000 by default. */
  leaseMs?: number;
  /** How long a turn may stay unclaimed before it fails. 30,000 by default. */
  claimMs?: number;
}

const EXPOSABLE = [
  "reasoning",
  "metadata",
  "state",
  "usage",
  "errors",
  "denials",
  "effects",
  "schedules",
  "context",
  "workspace",
] as const;

export type Exposable = (typeof EXPOSABLE)[number] | `tool-${string}` | `data-${string}`;

/** What `admit` is asked about: whatever creates a session, starts an attempt or stores an input. */
export type Admission = {
  sessionId: string;
  /** Set on the `send` of a schedule that fires. */
  scheduleId?: string;
  /** Set on the `send` that stands for a result from the background. Its text is empty. */
  waitId?: string;
} & (
  | Command<"create" | "send" | "edit" | "regenerate" | "continue" | "fork" | "summarize">
  /** A send with `reply: false`. */
  | ({ type: "store" } & Omit<Command<"send">, "type">)
  | { type: "import" | "upload"; bytes: number }
);

export interface SessionOptions<Env = unknown, State = unknown, M extends UIMessage = UIMessage> {
  /** Produces each reply, inside the session's object. Give this or `runners`. */
  reply?: Reply<Env, State, M>;
  runners?: RemoteRunners<Env>;
  /** The agents that a tool can delegate to, by name. Each child is a session of its own, of this class. */
  agents?: Record<string, SubAgent<Env>>;
  /** The JSON state of a new session. `{}` by default. */
  initialState?: State;
  /** After a crash, wait for a person (the default), or start another attempt within a budget. */
  recovery?: "manual" | "continue";
  /** Turns between automatic snapshots. 1 by default, 0 for never. */
  snapshotEvery?: number;
  /** How long deltas are merged before they are stored and sent. 100 by default. */
  commitIntervalMs?: number;
  /** The same, while nobody is connected. 1,000 by default. */
  unwatchedCommitIntervalMs?: number;
  /** How often the alarm checks a running turn. 2,000 by default. */
  watchIntervalMs?: number;
  /** The most tokens that a prompt may have, instructions and tools included. 100,000 by default. */
  contextTokens?: number;
  /** The model that summarises old history. Without one, old history is cut, and shown as cut. */
  summarize?: Model | ((env: Env) => Model);
  /** Added to the summariser's own instructions, such as what it must keep. */
  summaryInstructions?: string;
  /** Gives the model the text of attachments that it cannot take: `officeReader` from `stet/office`. */
  documents?: DocumentReader;
  limits?: Partial<Limits>;
  /** Throw a `StetError` to refuse. A repeat of an accepted command is not asked about again. */
  admit?: (user: User, command: Admission, env: Env) => void | Promise<void>;
  /** Asked before each model call. Throw a `StetError` to end the turn as `over_budget`. */
  admitStep?: (user: User, step: StepAdmission, env: Env) => void | Promise<void>;
  /** Narrows which writers may decide an approval. */
  canApprove?: (user: User, call: ToolCall, env: Env) => boolean;
  /** Runs at least once for each attempt that ends. It is retried if it throws. */
  onTurnEnd?: (ending: TurnEnding, env: Env) => void | Promise<void>;
  /** Runs at least once for each event, in no fixed order. It is retried if it throws. */
  onEvent?: (event: HookEvent, env: Env) => void | Promise<void>;
  /** Sends each finished turn's trace to an OpenTelemetry collector. */
  traces?: TraceOptions;
  /** Turns teams on. It says, from a user's claims, which team they are in and whether as an operator. */
  teams?: (user: User, env: Env) => TeamPlace;
  /** Narrows what each role may do: return false, or throw a `StetError`, to refuse a command. */
  authorize?: (
    user: User,
    command: (Command | { type: "upload" }) & { sessionId: string },
    role: Role,
    env: Env,
  ) => boolean;
  /** What customers and shares get besides the conversation. Nothing by default. */
  expose?: Exposable[];
  /** How long an approval may stay open before it is denied. For ever by default. */
  approvalTimeoutMs?: number;
  /** How long a session may be idle before it is deleted. For ever by default. */
  retentionMs?: number;
  /** The binding of the `Directory` class, if users should have a list of their sessions. */
  directory?: (env: Env) => Namespace;
}

/** An agent that works in child sessions. It has the root's budget, summariser and limits unless it sets its own. */
export interface SubAgent<Env = unknown>
  extends Pick<SessionOptions<Env>, "contextTokens" | "summarize" | "initialState" | "limits"> {
  // A method, so that it may be written for a type of state of its own.
  reply(turn: ReplyTurn<Env>): ReturnType<Reply>;
}

/** The binding of a Durable Object class. */
export interface Namespace {
  getByName(name: string): unknown;
}

/** Options, or a function that makes them from the environment. */
export type SessionDefinition<Env, State, M extends UIMessage> =
  SessionOptions<Env, State, M> | ((env: Env) => SessionOptions<Env, State, M>);

const positive = z.int().min(1);

export const callbackSchema = z.custom(
  (value) => typeof value === "function",
  "Expected a function",
);

export const limitsSchema = z.strictObject(
  Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((name) => [name, z.int().min(0).optional()])),
);

const summarizerSchema = z.custom(
  (value) => typeof value === "function" || typeof Object(value).doStream === "function",
  "Expected a language model, or a function that returns one",
);

const optionsSchema = z
  .strictObject({
    reply: callbackSchema,
    runners: z.strictObject({
      dispatchUrl: z.url(),
      secret: z.string().min(1),
      apiUrl: z.url(),
      fetcher: callbackSchema.optional(),
      leaseMs: positive.optional(),
      claimMs: positive.optional(),
    }),
    agents: z.record(
      z.string().min(1),
      z.strictObject({
        reply: callbackSchema,
        contextTokens: positive.optional(),
        summarize: summarizerSchema.optional(),
        initialState: z.unknown().optional(),
        limits: limitsSchema.optional(),
      }),
    ),
    initialState: z.unknown(),
    recovery: z.enum(["manual", "continue"]),
    snapshotEvery: z.int().min(0),
    commitIntervalMs: z.int().min(0),
    unwatchedCommitIntervalMs: z.int().min(0),
    watchIntervalMs: positive,
    contextTokens: positive,
    summarize: summarizerSchema,
    documents: z.looseObject({ accepts: callbackSchema, read: callbackSchema }),
    limits: limitsSchema,
    summaryInstructions: z.string(),
    admit: callbackSchema,
    admitStep: callbackSchema,
    canApprove: callbackSchema,
    onTurnEnd: callbackSchema,
    onEvent: callbackSchema,
    traces: z
      .strictObject({
        url: z.url({ protocol: /^https?$/ }),
        headers: z.record(z.string(), z.string()),
        includeText: z.boolean(),
      })
      .partial(),
    teams: callbackSchema,
    authorize: callbackSchema,
    expose: z.array(
      z.union(
        [z.enum(EXPOSABLE), z.string().regex(/^(tool|data)-./)],
        `Expected tool-<name>, data-<name> or one of ${EXPOSABLE.join(", ")}`,
      ),
    ),
    approvalTimeoutMs: z.number().positive(),
    retentionMs: z.number().positive(),
    directory: callbackSchema,
  })
  .partial()
  .refine(({ reply, runners }) => !reply !== !runners, "Give either reply or runners");

export function checkSessionOptions(options: unknown): void {
  checkOptions("defineSession", optionsSchema, options);
}

export function withDefaultLimits(limits: Partial<Limits> = {}): Limits {
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };
}
