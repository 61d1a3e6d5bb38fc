import type { ErrorBody } from "./errors.ts";
import type {
  Chunk,
  Context,
  Effect,
  Input,
  Message,
  Outcome,
  Receipt,
  SessionSummary,
  Snapshot,
  Status,
  ToolCall,
  Turn,
  View,
} from "./types.ts";

/** Everything that can happen to a session, as its readers see it. */
export type SessionEvent =
  | { type: "message"; message: Message }
  | { type: "queued"; input: Input }
  | { type: "dequeued"; inputId: string }
  | { type: "turn-started"; turn: Turn; draft: Message }
  | { type: "output"; messageId: string; chunks: Chunk[] }
  | {
      type: "turn-ended";
      turnId: string;
      outcome: Outcome;
      turn: Turn;
      /** Where the draft settled, or null if it had no visible output and is gone. */
      position: number | null;
    }
  | { type: "approval-requested"; approvalId: string; call: ToolCall; canDecide: boolean }
  | { type: "approval-decided"; approvalId: string; decidedBy: string }
  /** With `partIndex`, that part of the draft belongs to the effect from now on. */
  | { type: "effect"; effect: Effect; partIndex?: number }
  /** A call that was taken to be running had not started. */
  | { type: "effect-dropped"; effectId: string }
  | { type: "state"; state: unknown }
  | { type: "context"; context: Context }
  | { type: "status"; status: Status }
  | { type: "title"; title: string }
  | { type: "snapshot"; snapshot: Snapshot }
  | { type: "pruned"; snapshotIds: string[] }
  | { type: "recovery-needed"; reason: string; snapshotId: string; turnId?: string }
  | { type: "recovered" }
  | {
      type: "reverted";
      cause: "revert" | "edit";
      /** Memory is unchanged up to this position. Past it, only `restored` is remembered. */
      keptThrough: number;
      restored: [from: number, to: number][];
      receipt: Receipt;
    }
  | { type: "access-changed" };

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

/** What the directory's socket sends: the newest page first, then each change. */
export type DirectoryFrame =
  | { type: "sessions"; sessions: SessionSummary[]; hasMore: boolean; next?: string }
  | { type: "session"; session: SessionSummary }
  | { type: "removed"; id: string }
  | { type: "error"; error: ErrorBody };

export const SUBPROTOCOL = "stet.v1";
export const SHARE_TOKEN_PREFIX = "stet_share_";
export const TICKET_PREFIX = "stet_ticket_";

/**
 * Why the server closed a socket. An `error` frame goes first wherever there is a cause to give,
 * because a client that has sent nothing may see the close itself seconds late.
 */
export const CLOSE = { expired: 4401, withdrawn: 4404, behind: 4408 } as const;
