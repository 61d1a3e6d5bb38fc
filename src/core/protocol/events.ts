import type { ErrorBody } from "./errors.ts";
import type {
  Activity,
  Approval,
  Chunk,
  Context,
  Effect,
  Feedback,
  Hold,
  Input,
  Message,
  Outcome,
  Part,
  Receipt,
  Schedule,
  SessionSummary,
  Snapshot,
  Status,
  ToolCall,
  Turn,
  Usage,
  View,
  Wait,
} from "./types.ts";
import type { FileUpdate, WorkspaceSummary } from "./workspace.ts";

/** One edit to the state, at a path of keys and indexes. */
export type StateEdit = { path: (string | number)[] } & (
  | { op: "set"; value: unknown }
  | { op: "remove" }
  /** In a string or an array, `value` takes the place of all from `start` up to `end`. */
  | { op: "splice"; start: number; end: number; value: string | unknown[] }
);

/** Which model made a step, and what that used. */
export interface StepReport {
  model?: string;
  usage?: Usage;
}

/** Everything that can happen to a session, as its readers see it. */
export type SessionEvent =
  | { type: "message"; message: Message }
  /** It replaces a queued input with the same id. */
  | { type: "queued"; input: Input }
  | { type: "dequeued"; inputId: string }
  | { type: "turn-started"; turn: Turn; draft: Message }
  /** It has `at` if a step or a call begins or ends in it, and `step` if a step ends. Outside readers get neither. */
  | { type: "output"; messageId: string; chunks: Chunk[]; at?: number; step?: StepReport }
  /** A steer has split the reply. The draft becomes a message, and `turn-started` brings the next draft. */
  | { type: "reply-ended"; messageId: string; position: number }
  | {
      type: "turn-ended";
      turnId: string;
      outcome: Outcome;
      turn: Turn;
      /**
       * The position of the message that the draft became, or null if it had no visible output and was
       * dropped.
       */
      position: number | null;
    }
  | { type: "approval-requested"; approvalId: string; call: ToolCall; canDecide: boolean }
  | { type: "approval-decided"; approvalId: string; decidedBy: string }
  /** With `partIndex`, that part of the draft belongs to the effect from now on. */
  | { type: "effect"; effect: Effect; partIndex?: number; replayed?: true }
  /** A call that was taken to be running had not started. */
  | { type: "effect-dropped"; effectId: string }
  | { type: "state"; state: unknown }
  | { type: "state-edited"; edits: StateEdit[] }
  | { type: "context"; context: Context }
  /** The status or the activity has changed. */
  | { type: "status"; status: Status; activity: Activity | null }
  /** With `outsideTitle`, outside readers get that as `title`, and nothing of the other. */
  | { type: "title"; title: string | null; outsideTitle?: string | null }
  | { type: "snapshot"; snapshot: Snapshot }
  | { type: "pruned"; snapshotIds: string[] }
  /** An outside reader gets none of its fields. */
  | { type: "recovery-needed"; reason?: string; snapshotId?: string; turnId?: string }
  | { type: "recovered" }
  | {
      type: "reverted";
      cause: "revert" | "edit";
      /** Memory is unchanged up to this position. Past it, only `restored` is remembered. */
      keptThrough: number;
      restored: [from: number, to: number][];
      /** Messages that an edit once replaced. These are forgotten by `edit`, whatever the cause. */
      replaced?: [from: number, to: number][];
      /** An outside reader gets none. */
      receipt?: Receipt;
    }
  /** A message has a new version, which is the last of these. `to` is the messages' own. */
  | { type: "versions"; messageIds: string[]; to?: Message["to"] }
  | { type: "access-changed" }
  /** An approval stays open though its turn ends. */
  | { type: "approval-parked"; approval: Approval }
  /** A parked approval was decided, withdrawn, voided or left to expire. */
  | { type: "approval-closed"; approvalId: string }
  /** A wait for a job or a child has opened or changed. Null if it has closed. */
  | { type: "wait"; waitId: string; wait: Wait | null }
  /** A child has used more, after the turn that started it had ended. */
  | { type: "turn-changed"; turn: Turn }
  | { type: "hold"; hold: Hold | null }
  | { type: "feedback"; messageId: string; by: string; feedback: Feedback | null }
  | { type: "schedule"; scheduleId: string; schedule: Schedule | null }
  /** No reader is sent this one. Each gets a whole view in its place. */
  | { type: "erased"; messageId?: string }
  /** Without `updates` there were too many, and a reader lists the files again. */
  | { type: "workspace"; workspace: WorkspaceSummary; updates?: FileUpdate[] }
  /** Outside readers get this in place of tool chunks: the draft's parts from `start` on. */
  | { type: "parts"; messageId: string; start: number; parts: Part[] };

export interface Commit {
  seq: number;
  events: SessionEvent[];
}

export type ServerFrame =
  | { type: "view"; view: View }
  | ({ type: "commit" } & Commit)
  | { type: "ready"; seq: number }
  | { type: "ack"; id: string; result: unknown }
  | { type: "error"; id?: string; error: ErrorBody };

/** Either socket may send one. A reader sends it back as it came, to show how far it has read (F5). */
export interface ProbeFrame {
  type: "probe";
  id: string;
}

/** How the text of a probe starts. */
export const PROBE_START = '{"type":"probe"';

/** What the directory's socket sends: the newest page first, then each change. */
export type DirectoryFrame =
  | { type: "sessions"; sessions: SessionSummary[]; hasMore: boolean; next?: string }
  | { type: "session"; session: SessionSummary }
  | { type: "removed"; id: string }
  | { type: "error"; error: ErrorBody };

export const SUBPROTOCOL = "stet.v1";
export const SHARE_TOKEN_PREFIX = "stet_share_";
export const WAIT_TOKEN_PREFIX = "stet_wait_";
export const CHILD_PREFIX = "child-";
export const TICKET_PREFIX = "stet_ticket_";

/**
 * Why the server closed a socket. An `error` frame goes first wherever there is a cause to give,
 * because a client that has sent nothing may see the close itself seconds late.
 */
export const CLOSE = { expired: 4401, withdrawn: 4404, behind: 4408 } as const;

/** A line for the operator's log. It holds ids, durations and causes, and never a message's text. */
export type LogLine = { event: string } & Record<string, unknown>;
