import type { FinishReason, ModelMessage, UIMessage, UIMessageChunk } from "ai";
import type { ErrorBody } from "./errors.ts";
import type { PathChange, WorkspaceSummary } from "./workspace.ts";

/** A part of an AI SDK message, with what the session adds to a tool part. */
export type Part<M extends UIMessage = UIMessage> = WithEffectId<M["parts"][number]>;
type WithEffectId<P> = P extends { toolCallId: string } ? P & EffectFields : P;

export interface EffectFields {
  /** The effect that this call made, or that it repeats. */
  effectId?: string;
  /** The call did not run. Its output is the stored result of the same call, done earlier (E11). */
  replayed?: true;
}

export type Chunk = UIMessageChunk;
export type Role = "owner" | "operator" | "writer" | "viewer" | "customer";
export type Status = "idle" | "running" | "waiting" | "crashed";
export type Outcome = "completed" | "stopped" | "failed" | "crashed";

/** The answer to a command that has nothing to say. */
export type Empty = Record<string, never>;

/** A verified caller. An `exp` claim, in seconds, ends the caller's sockets at that time. */
export interface User {
  id: string;
  [claim: string]: unknown;
}

/** An AI SDK `UIMessage`, with its place in the session. */
export type Message<M extends UIMessage = UIMessage> = Omit<M, "parts"> & {
  parts: Part<M>[];
  turnId: string | null;
  author: string | null;
  createdAt: number;
  /** Grows along the transcript, with gaps. A draft has 0 until it is stored as a message. */
  position: number;
  status: "draft" | "complete" | "interrupted";
  remembered: boolean;
  forgottenBy?: "revert" | "edit";
  /** The input that this one was written to replace. */
  editOf?: string;
  /** The ids of its versions, oldest first, itself among them. Absent if it has only one (B1). */
  versions?: string[];
  /** No outside reader gets such a message, and the model never gets one for the staff (O4). */
  to?: "staff" | "agent";
  /** Its content is gone for good, and this marker keeps its place (D1). */
  erased?: true;
  /** Its author was a guest: in a customer's session, neither the customer nor staff (O2). */
  guest?: true;
  /** An input that its turn took between two steps (R8). */
  steer?: true;
};

/** Cached tokens are among `inputTokens`, and reasoning among `outputTokens`. */
export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  /** A step was cut before its provider reported anything, so part of this is a guess. */
  estimated?: true;
}

export type LeftOutReason = "refused" | "filtered" | "unsupported" | "too_large";

/** What the model gets of what the agent remembers. */
export interface Context {
  /** The oldest message that it gets word for word, or null when nothing is cut. */
  firstMessageId: string | null;
  /** What it gets in place of the messages before that one. */
  summary: string | null;
  /** Messages that it does not get, wholly or in part: later ones, and those that the summary lacks. */
  leftOut: { messageId: string; reason: LeftOutReason }[];
  /** Something before `firstMessageId` is in no summary. */
  gap?: true;
}

export interface ContextDetail extends Context {
  prompt: ModelMessage[];
  /** An estimate of the prompt with its instructions and tools, and the most that it may take. */
  tokens: number;
  budgetTokens: number;
}

/** What one turn was given. `instructions` and `model` are known only from `turn.model`. */
export interface TurnContext extends ContextDetail {
  instructions: string | null;
  model: string | null;
}

export interface Turn {
  id: string;
  /** Counts the session's turns from 1. */
  number: number;
  /** The input it answers. A regenerated turn shares its input with the turn it replaces. */
  inputId: string;
  /** The last message of the transcript when it started: its input, unless it regenerates. */
  afterMessageId: string;
  outcome: Outcome | null;
  error?: ErrorBody;
  attempts: number;
  usage?: Usage;
  /** What each model behind `turn.model` used, by its id. */
  usageByModel?: Record<string, Usage>;
  /** The id of the model that answered last, of those that `turn.model` was given. */
  model?: string;
  /** Turns that were stored before format 3 have neither time. */
  startedAt?: number;
  endedAt?: number;
  /** Why the model stopped. `length` means that the reply was cut short. */
  finishReason?: FinishReason;
  /** How many paths of the workspace its tools wrote or removed, if any. */
  changedFiles?: number;
}

export interface Snapshot {
  id: string;
  /** Counts the session's snapshots from 1. */
  number: number;
  name: string | null;
  status: "ready" | "pruned";
  /** The last message that it remembers. */
  afterMessageId: string | null;
  createdAt: number;
  /** It holds what a revert left. A view lists it only while it is the base (B2). */
  undo?: true;
}

export interface Input {
  id: string;
  turnId: string | null;
  author: string;
  parts: Part[];
  metadata?: unknown;
  to?: "staff" | "agent";
  erased?: true;
  /** In a view's queue: `parts` is only the start of its text. The `queued-input` query has it all. */
  clipped?: true;
  guest?: true;
  /** In a view's queue: the open turn takes it before its next model call, if it makes one (R8). */
  steer?: true;
}

/** What the open turn is doing (X1). `until` is when a retry is due, or a summary is no longer waited for. */
export interface Activity {
  kind: "model" | "tool" | "summary" | "retry" | "memory" | "wait";
  since: number;
  until?: number;
}

/** What `admitStep` is asked about (R7). */
export interface StepAdmission {
  sessionId: string;
  turnId: string;
  /** The number of the step that is about to start, from 1. */
  step: number;
  /** What the whole turn has used so far. */
  usage: Usage;
}

/** A tool call that may have changed the world outside the session. */
export interface Effect {
  /** Also the tool's idempotency key. */
  id: string;
  /** The turn that ran it last. */
  turnId: string;
  tool: string;
  input: unknown;
  status: "running" | "done" | "failed" | "unknown";
  output?: unknown;
  /** The user whose verdict the status is. Absent if the tool itself reported it. */
  settledBy?: string;
  /** Its tool is safe to run again under the same key. */
  repeatable?: true;
  /** How often it has been done under this key, if more than once. `output` is the newest (E11). */
  times?: number;
  /** The child session that made the call (G3). */
  sessionId?: string;
}

/** A tool call that waits for a deferred job or for a child session (W1, G1). */
export interface Wait {
  id: string;
  toolCallId: string;
  /** Its turn has gone on without it. Its result will start a turn of its own (W3). */
  background: boolean;
  /** An outside reader gets none of the fields from here on. */
  kind?: "deferred" | "child";
  deadline?: number | null;
  /** What the job last reported. For a child, `{ steps, activity, tool }`. */
  progress?: unknown;
  /** The child's. */
  sessionId?: string;
}

/** How an effect stands now, which may not be what its tool part was told at the time. */
export type EffectStatus = Pick<Effect, "id" | "status" | "settledBy">;

/** What a revert cost. Effects are listed before inputs, so the first page hides none of them. */
export interface Receipt {
  id: string;
  snapshotId: string | null;
  /** The last message of the transcript when it was made. */
  afterMessageId?: string;
  /** Revert to this snapshot to undo it. Null if an earlier release made the receipt (B2). */
  undoSnapshotId: string | null;
  undone?: true;
  /** A regeneration counts as an `edit`. */
  reason: "revert" | "edit" | "switch";
  discardedInputs: Input[];
  effects: Effect[];
  /** The paths of the workspace that it changes. They are listed last (V5). */
  files: PathChange[];
  hasMore: boolean;
  /** With `hasMore`: the `after` that fetches the next page. */
  next?: string;
}

export interface Approval {
  id: string;
  /** True while it is open and this reader may answer it. */
  canDecide: boolean;
  decidedBy: string | null;
  /** Present while it is open though its turn has ended (O3). An outside reader gets it empty. */
  parked?: Partial<ParkedDetails>;
}

export interface ParkedDetails {
  call: ToolCall;
  requestReason?: string;
  /** The reply that asked. */
  messageId: string;
  /** Whose input that reply answered. */
  askedBy: string;
  parkedAt: number;
  /** Set if a child asks: the wait for that child (G4). */
  waitId?: string;
}

/** Who has taken the session over. `by` is null while a tool has asked and nobody has come (O5). */
export interface Hold {
  by: string | null;
}

/** What one person thought of one reply. The model never gets it. */
export interface Feedback {
  messageId: string;
  by: string;
  rating: "up" | "down";
  comment?: string;
}

/** A turn that will start by itself (J2). */
export interface Schedule {
  id: string;
  author: string;
  text: string;
  nextAt: number;
  cron?: string;
  timeZone?: string;
}

/** What `onEvent` is told (J3). `data` holds ids, and never text. */
export interface HookEvent {
  /** The same each time that this event is delivered. */
  id: string;
  type:
    | "message.created"
    | "turn.ended"
    | "approval.requested"
    | "approval.decided"
    | "wait.cancelled"
    | "session.crashed"
    | "session.reverted"
    | "session.held"
    | "session.deleted"
    | "feedback.given";
  sessionId: string;
  seq: number;
  at: number;
  data: Record<string, string | number | boolean | null>;
}

/** How a turn stands. `turn` is null while it is queued, and `status` is the session's. */
export interface TurnAnswer<M extends UIMessage = UIMessage> {
  turn: Turn | null;
  message: Message<M> | null;
  status: Status;
  /** The session waits for jobs or children, and for no person. So the turn goes on by itself (W5). */
  working?: true;
}

/** A user's place in a team, by their claims (O2). */
export interface TeamPlace {
  team: string | null;
  operator: boolean;
}

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
}

export interface Recovery {
  needed: boolean;
  reason?: string;
  /** Where a revert that names no snapshot goes. */
  snapshotId?: string;
  /** The turn that `continue` would resume. Absent when a resident runner died while idle. */
  turnId?: string;
  /** As much of its receipt as keeps the view small, which may be nothing but `hasMore`. */
  lastRevert?: Receipt;
}

/** A stretch of the transcript, oldest first, with the turns and snapshots that belong to it. */
export interface Page<M extends UIMessage = UIMessage> {
  messages: Message<M>[];
  turns: Turn[];
  snapshots: Snapshot[];
  approvals: Approval[];
  /** The effects that these messages' tool parts name. */
  effects: EffectStatus[];
  feedback: Feedback[];
  hasMore: boolean;
}

/** All that a client needs to draw a session. The draft, if any, is the last message. */
export interface View<State = unknown, M extends UIMessage = UIMessage> extends Page<M> {
  id: string;
  log: string;
  seq: number;
  title: string | null;
  role: Role;
  status: Status;
  /** Null unless a turn is open. */
  activity: Activity | null;
  waits: Wait[];
  queue: Input[];
  state: State;
  baseSnapshotId: string;
  recovery: Recovery;
  context: Context;
  hold: Hold | null;
  schedules: Schedule[];
  /** The id of the session that this one is a fork of. */
  forkedFrom: string | null;
  /** Absent until the session has had a file. */
  workspace?: WorkspaceSummary;
}

export interface Member {
  userId: string;
  role: Role;
}

export interface Share {
  id: string;
  token: string;
  expiresAt: number;
}

/** One line of a user's list of sessions. */
export interface SessionSummary {
  id: string;
  title: string | null;
  status: Status;
  role: Role;
  unread: boolean;
  needsAttention: boolean;
  /** In a team's list: who created it. */
  user?: string;
  updatedAt: number;
  lastAssistantAt: number | null;
}

/** What `onTurnEnd` is told. `turn.id`, `turn.attempts` and `late` together identify the ending. */
export interface TurnEnding {
  sessionId: string;
  turn: Turn;
  /** The assistant message, or null if the attempt had no visible output. */
  messageId: string | null;
  /** What this attempt used. `turn.usage` is the sum over all attempts so far. */
  usage: Usage;
  user: User;
  metadata: unknown;
  /** The session is being deleted, and `usage` is what this user's children used after their turns had ended. */
  late?: true;
}
