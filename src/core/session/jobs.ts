import type { HookEvent, SessionSummary, TurnEnding } from "../protocol/types.ts";

/** Whose list of sessions it is. */
export type ListOwner = { userId: string; team?: never } | { team: string; userId?: never };

/** The kinds that tell someone else of the session, and so outlive it. */
export const NOTICE_KINDS: JobContent["kind"][] = [
  "directory",
  "onTurnEnd",
  "onEvent",
  "delete-child",
  "cancellation",
];

/** What each kind of job needs to know. `engine/jobs.ts` says how each is run. */
export type JobContent =
  /** It summarises older turns, or the older steps of the turn whose input is at `stepsFrom`. */
  | { kind: "summary"; stepsFrom?: number }
  | { kind: "back-off" }
  | ({ kind: "directory"; sessionId: string; summary: SessionSummary | null } & ListOwner)
  | { kind: "onEvent"; event: HookEvent }
  | { kind: "schedule"; scheduleId: string }
  | { kind: "wait-deadline"; waitId: string }
  | { kind: "result"; waitId: string }
  /** Until `mayActUntil`, a child that has not had this order could start an effect that is no longer wanted (G3). */
  | { kind: "child"; childId: string; waitId: string; mayActUntil?: number }
  | { kind: "delete-child"; childId: string; mayActUntil: number }
  | { kind: "cancellation"; rootId: string; waitId: string }
  | { kind: "parent" }
  | { kind: "progress" }
  | { kind: "trace"; turnId: string }
  | { kind: "expiry" }
  | { kind: "sweep-files" }
  | { kind: "abandoned-archive" }
  | { kind: "onTurnEnd"; ending: TurnEnding };

/** Work that must happen later, stored with the commit that causes it (J1). */
export type Job<Kind extends JobContent["kind"] = JobContent["kind"]> = {
  /** A newer job replaces one with the same key. */
  key: string;
  /** Grows with each job, so a receiver can ignore an older one that arrives late. */
  number: number;
  dueAt: number;
  tries: number;
  /** When the first of its failures in a row began. */
  failingSince?: number;
} & Extract<JobContent, { kind: Kind }>;
