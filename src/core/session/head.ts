import type { FinishReason } from "ai";
import type { Limits } from "../protocol/limits.ts";
import type { Failure, ModelUse, Report } from "../protocol/reports.ts";
import type {
  Hold,
  Member,
  Role,
  Share,
  Status,
  TeamPlace,
  ToolCall,
  Usage,
  User,
} from "../protocol/types.ts";
import type { Given, Prompting, Trial } from "./context.ts";
import { emptyPrompting } from "./context.ts";

/** The options of `defineSession` that the rules depend on. */
export interface Settings {
  limits: Limits;
  initialState: unknown;
  autoContinue: boolean;
  /** The reply runs its tools without announcing them. */
  actsUnasked: boolean;
  snapshotEvery: number;
  watchIntervalMs: number;
  remote: { leaseMs: number; claimMs: number } | null;
  contextTokens: number;
  hasSummarizer: boolean;
  hasDirectory: boolean;
  hasTurnEndHook: boolean;
  hasEventHook: boolean;
  approvalTimeoutMs: number | null;
  retentionMs: number | null;
  /** What outside readers get besides the conversation (O1). */
  expose: ReadonlySet<string>;
  canApprove?(user: User, call: ToolCall): boolean;
  /** Absent unless teams are on. */
  placeOf?(user: User): TeamPlace;
  authorize?(user: User, command: { type: string; sessionId: string }, role: Role): boolean;
}

/** What the agent remembers: the last entry of a chain, and a version of the state. */
export interface Memory {
  position: number;
  stateId: number;
  /** The calls that, by this memory, still wait for a decision (O3). */
  pending?: PendingCall[];
}

export interface PendingCall {
  approvalId: string;
  tool: string;
}

export interface Membership extends Member {
  /** The last commit with something this member has not read, or 0. */
  unreadSeq: number;
  /** The commit that gave this role. A cursor from before it belongs to a view with another. */
  sinceSeq: number;
}

export interface Team {
  id: string | null;
  unreadSeq: number;
  /** In a fork: the customer whose conversation it holds. */
  customerId?: string;
  /** Everyone but the creator who has written here without being staff. */
  guestIds?: string[];
}

/** What a turn carries from one attempt to the next. */
export interface TurnProgress {
  id: string;
  /** Automatic continuations since the last finished step (C4). */
  retries: number;
  /** It called a tool without announcing it first, so it is never continued automatically (E1). */
  actedUnasked: boolean;
}

/** The turn that has an attempt under way. */
export interface OpenTurn extends TurnProgress {
  phase: "running" | "waiting";
  attempt: Attempt;
}

/** Why recovery is needed. There is no `turn` when a resident runner died while idle. */
export interface Crash {
  reason: string;
  turn: TurnProgress | null;
}

export interface Attempt {
  startedAt: number;
  usage: Usage;
  tools: NonNullable<Report<"append">["tools"]>;
  /** How often a call was answered "pending" because the same one is parked (O3). */
  pendingAnswers?: number;
  /** The announced calls that are running, whose time is not a stall (T6). */
  runningCalls: string[];
  /** The size of the files that its output has put in the store. */
  fileBytes?: number;
  /** Client tool calls that one page has claimed. */
  claims?: { toolCallId: string; until: number }[];
  finishReason?: FinishReason;
  /** The stream reported this error. The attempt fails with it when the stream ends. */
  failure?: Failure;
  /** A person answered a call during this run, so the model has yet to see the answer. */
  answered: boolean;
  given?: Given;
  /** What `turn.model` was given, if this attempt used it (M8). */
  model?: string;
  instructionsId?: string;
  /** Its run does not start until a summary is made, or until this time (M3). */
  summaryUntil?: number;
  /** The provider has refused this many prompts in a row, and none has been answered since (M2). */
  refused?: { tries: number; first?: Failure };
  trial?: Trial;
  /** Files that the runner could not send. They are left out for good if the model answers. */
  unread?: ModelUse["unread"];
  /** A refusal taught that the reply's own results must be clipped to this. */
  clipTokens?: number;
  /** The parts that the draft had when the run began, and when usage was last reported. */
  partsBeforeRun?: number;
  countedParts?: number;
}

export interface QueueItem {
  inputId: string;
  turnId: string;
  bytes: number;
  /** The queue was too heavy for a view to show it whole (F5). */
  isClipped?: boolean;
}

/** The right of a process outside the object to answer turns (A6). */
export interface Lease {
  token: string;
  /** Null until a runner claims with the token. */
  holder: { runnerId: string; resident: boolean; expiresAt: number } | null;
  /** The run that waits for a claim must get one by this time. */
  claimBy: number | null;
  /** The epoch that the holder last finished. A resident runner names it in idle heartbeats. */
  finishedEpoch: number;
  batch: number;
}

/**
 * The small record that says where a session stands. It does not grow with history, and a commit
 * of deltas leaves it alone. Readers never see it whole: it holds tokens.
 */
export interface Head {
  id: string;
  log: string;
  life: "absent" | "live" | "deleted";
  /** What it was forked or imported from, so that a retry knows its own work (S6). */
  origin: string | null;
  /** Made from the first input. */
  title: string | null;
  /** Given by a person or an import. It is shown in place of `title`. */
  name: string | null;
  members: Membership[];
  shares: Share[];
  /** Null unless teams were on when it was made. Its operators share one unread mark. */
  team: Team | null;
  forkedFrom: string | null;
  hold: Hold | null;
  /** Approvals that outlived their turn, oldest first. A decided one waits for a turn of its own. */
  parked: { id: string; decided: boolean }[];
  /** Schedules whose time has come while the session could not start a turn. */
  dueSchedules: string[];
  /** Firings of schedules that tools made, since a person last wrote (J2). */
  unattendedFirings: number;
  /** The last turn, if it failed. */
  failedTurnId: string | null;
  needsAttention: boolean;

  memory: Memory;
  prompting: Prompting;
  /** A snapshot or a turn refers to the current state, so the next change needs a new version. */
  statePinned: boolean;
  stateBytes: number;
  base: Memory & { snapshotId: string };
  turnsSinceSnapshot: number;
  /** A revert came since the model was last told which effects it has forgotten (E3). */
  effectsUntold: boolean;
  /** The newest effects whose late result was noted, in a note that memory has since lost. */
  untoldResults: string[];
  /** The newest effects that turned out `done` late, each with the newest position at that time (E6). */
  doneLate?: { id: string; position: number }[];
  lastMessageId: string | null;
  counts: Record<
    "positions" | "states" | "turns" | "snapshots" | "named" | "reverts" | "jobs" | "effects",
    number
  >;

  turn: OpenTurn | null;
  queue: QueueItem[];
  /** Counts runs. Only the newest may write, and only while its turn is running (T5). */
  epoch: number;
  lease: Lease | null;
  /** Starts every runner token, which tells an outdated token from a false one. */
  runnerKey: string;
  crash: Crash | null;

  /** The last commit with an input, an effect or a revert, which `ifSeq` is held against (S4). */
  changedSeq: number;
  /** The last commit that changed who has access. Sockets are reviewed after it. */
  accessSeq: number;
  /** The last commit with an erasure. A fork or an export must not read across one (D1). */
  erasedSeq?: number;
  updatedAt: number;
  lastAssistantAt: number | null;
  jobsDueAt: number | null;
}

/** The head of a session that does not exist. It has no members, so everyone is a stranger. */
export function emptyHead(): Head {
  return {
    id: "",
    log: "",
    life: "absent",
    origin: null,
    title: null,
    name: null,
    members: [],
    shares: [],
    team: null,
    forkedFrom: null,
    hold: null,
    parked: [],
    dueSchedules: [],
    unattendedFirings: 0,
    failedTurnId: null,
    needsAttention: false,
    memory: { position: 0, stateId: 0 },
    prompting: emptyPrompting(),
    statePinned: true,
    stateBytes: 0,
    base: { position: 0, stateId: 0, snapshotId: "" },
    turnsSinceSnapshot: 0,
    effectsUntold: false,
    untoldResults: [],
    lastMessageId: null,
    counts: {
      positions: 0,
      states: 0,
      turns: 0,
      snapshots: 0,
      named: 0,
      reverts: 0,
      jobs: 0,
      effects: 0,
    },
    turn: null,
    queue: [],
    epoch: 0,
    lease: null,
    runnerKey: "",
    crash: null,
    changedSeq: 0,
    accessSeq: 0,
    updatedAt: 0,
    lastAssistantAt: null,
    jobsDueAt: null,
  };
}

export function statusOf(head: Head): Status {
  return head.crash ? "crashed" : (head.turn?.phase ?? "idle");
}

/** The turn that is open, or that `continue` would open again. */
export function unfinishedTurnId({ turn, crash }: Head): string | undefined {
  return (turn ?? crash?.turn)?.id;
}

/** The epoch that may write now, or null. */
export function liveEpoch(head: Head): number | null {
  return head.turn?.phase === "running" ? head.epoch : null;
}

export function isSameMemory(a: Memory, b: Memory): boolean {
  return a.position === b.position && a.stateId === b.stateId;
}
