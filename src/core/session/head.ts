import type { Limits } from "../protocol/limits.ts";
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
import { emptyPrompting, type Prompting } from "./context.ts";
import type { InboxItem } from "./inbox.ts";
import type { Parent } from "./tasks.ts";
import type { Crash, OpenTurn } from "./turn.ts";
import type { WorkspaceTotals } from "./workspace.ts";

/** The options of `defineSession` that the rules depend on. */
export interface Settings {
  limits: Limits;
  initialState: unknown;
  autoContinue: boolean;
  /**
   * The reply runs its tools without announcing them, as an outside agent does. This is not about approvals.
   */
  actsUnasked: boolean;
  snapshotEvery: number;
  watchIntervalMs: number;
  remote: { leaseMs: number; claimMs: number } | null;
  contextTokens: number;
  hasSummarizer: boolean;
  /** The names of the agents that a tool can delegate to. */
  agents: string[];
  hasDirectory: boolean;
  hasTurnEndHook: boolean;
  hasEventHook: boolean;
  hasCollector: boolean;
  tracesIncludeText: boolean;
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
  /** The calls that the model believes are still waiting for a decision or a task's result (O3). */
  pending?: PendingCall[];
  /** The last change to the workspace. Absent if there is none (V1). */
  workspace?: number;
  /** The id of a workspace change. The model has not been told what people changed after it (V4). */
  untoldAfter?: number;
}

export interface PendingCall {
  /** The id of its wait. */
  approvalId: string;
  tool: string;
  /** Set if it waits for a job or a child, and not for a decision. */
  effectId?: string;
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

/** The right of a process outside the object to answer turns (A6). */
export interface Lease {
  token: string;
  /** Null until a runner claims with the token. */
  holder: { runnerId: string; resident: boolean; expiresAt: number } | null;
  /** A runner must claim the new run by this time. Null if no run is waiting for one. */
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
  /**
   * What it was forked or imported from, so that a retried fork or import recognises the session that
   * it made (S6).
   */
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
  /** Set in a child session. */
  parent?: Parent;
  /** For each user, what children have used after their turn had ended, and the last such turn (G5). */
  lateUsages?: { userId: string; turnId: string; usage: Usage }[];
  /** Set during a takeover, and while one is asked for. */
  hold: Hold | null;
  /** A customer has written during the takeover, and staff have not replied since. */
  hasUnansweredCustomer?: true;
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
  /** Absent until the session has had a file. */
  workspace?: WorkspaceTotals;
  base: Memory & { snapshotId: string };
  turnsSinceSnapshot: number;
  /** The snapshot that undoes the latest revert, if a writer could have made that revert (B2). */
  writerUndoId?: string;
  /** A revert came since the model was last told which effects it has forgotten (E3). */
  needsEffectsNote: boolean;
  /** The newest effects whose `late-result` note was forgotten in a revert. The model must be told again. */
  untoldResults: string[];
  /** The newest effects that turned out `done` late, each with the newest position at that time (E6). */
  lateCompletions?: { id: string; position: number }[];
  lastMessageId: string | null;
  counts: Record<
    | "positions"
    | "states"
    | "turns"
    | "snapshots"
    | "named"
    | "reverts"
    | "jobs"
    | "effects"
    | "fileChanges",
    number
  >;

  turn: OpenTurn | null;
  /** What can start a turn, in the order that it will. */
  inbox: InboxItem[];
  /** Counts runs. Only the newest may write, and only while its turn is running (T5). */
  epoch: number;
  lease: Lease | null;
  /** The prefix of every runner token. It tells an outdated token from one that was never issued. */
  runnerKey: string;
  /** Set while recovery is needed: a turn crashed, or an idle resident runner died. */
  crash: Crash | null;

  /** The last commit with an input, an effect or a revert, which `ifSeq` is compared with (S4). */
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
    unattendedFirings: 0,
    failedTurnId: null,
    needsAttention: false,
    memory: { position: 0, stateId: 0 },
    prompting: emptyPrompting(),
    statePinned: true,
    stateBytes: 0,
    base: { position: 0, stateId: 0, snapshotId: "" },
    turnsSinceSnapshot: 0,
    needsEffectsNote: false,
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
      fileChanges: 0,
    },
    turn: null,
    inbox: [],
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
  if (head.crash) return "crashed";
  if (!head.turn) return "idle";
  return isWaiting(head) ? "waiting" : "running";
}

/** Whether the open turn has a run that has not ended. */
export function isRunLive({ turn }: Head): boolean {
  return turn !== null && turn.phase.name !== "waiting" && turn.phase.name !== "backing-off";
}

/** Whether the open turn cannot go on until a wait is answered. */
export function isWaiting({ turn }: Head): boolean {
  return turn?.phase.name === "waiting";
}

/** The turn that is open, or that `continue` would open again. */
export function unfinishedTurnId({ turn, crash }: Head): string | undefined {
  return (turn ?? crash?.turn)?.id;
}

/** The epoch that may write now, or null. */
export function liveEpoch(head: Head): number | null {
  return isRunLive(head) ? head.epoch : null;
}

export function isSameMemory(a: Memory, b: Memory): boolean {
  return a.position === b.position && a.stateId === b.stateId;
}

/**
 * Which view of the session a caller gets. All but `full` get the outside one (O1). A guest is a
 * member of a customer's session who is not staff.
 */
export type ReaderKind = "full" | "customer" | "guest" | "share";
