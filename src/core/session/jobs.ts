import type { SessionSummary, TurnEnding } from "../protocol/types.ts";

/** What each kind of job needs to know. `engine/jobs.ts` says how each is run. */
export type JobContent =
  | { kind: "directory"; userId: string; sessionId: string; summary: SessionSummary | null }
  | { kind: "summary" }
  | { kind: "onTurnEnd"; ending: TurnEnding };

/** J1. Work that must happen later, stored with the commit that causes it. */
export type Job<Kind extends JobContent["kind"] = JobContent["kind"]> = {
  /** A newer job replaces one with the same key. */
  key: string;
  /** Grows with each job, so a receiver can ignore one that was overtaken. */
  number: number;
  dueAt: number;
  tries: number;
  /** When the first of its failures in a row began. */
  failingSince?: number;
} & Extract<JobContent, { kind: Kind }>;
