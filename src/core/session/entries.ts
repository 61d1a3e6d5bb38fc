import type { Effect, Message, Outcome } from "../protocol/types.ts";
import type { Mark } from "./timeline.ts";

/** A fact that the model is told and the transcript does not show. Its wording is derived (P2). */
export type Note =
  | { kind: "interrupted"; outcome: Exclude<Outcome, "completed"> }
  | { kind: "forgotten-effects"; effects: Effect[]; omitted: number }
  | { kind: "late-result"; effect: Effect }
  /** The paths of the workspace that people have changed. */
  | { kind: "files"; paths: string[]; omitted: number }
  /** What became of a call that was running in the background. */
  | { kind: "task"; tool: string; outcome: "resumed" | "cancelled" }
  /** What became of a parked approval. */
  | { kind: "approval"; tool: string; outcome: "decided" | "withdrawn" };

/**
 * One link of memory. Entries form a tree through `parent`, and memory is the path from one entry
 * back to the root. So a snapshot is a position, and a revert moves a pointer.
 */
export type Entry = {
  position: number;
  /** The entry before it in memory, or 0. */
  parent: number;
  /** Set if it arrived from outside while that turn was open. The model gets it after the turn. */
  during?: string;
  /** For an input that a schedule sent: the date and time, as the model is told them. */
  firedAt?: string;
  /** For a reply: what happened while it was written. */
  marks?: Mark[];
} & ({ message: Message; note?: never } | { note: Note; turnId: string | null; message?: never });

/** What a cut is planned by, so that planning reads no body (M4). */
export interface Size {
  /** An estimate of its text. */
  tokens: number;
  /** The files that a model can take: the bytes of each, and the tokens of media and of text. */
  files?: { bytes: number[]; tokens: number; textTokens: number };
  /** It has a file that no model takes. */
  unsupported?: true;
  /** It has several steps, so its older ones can be summarised (R2). */
  hasSteps?: true;
  /** It has reasoning. */
  reasons?: true;
  during?: string;
  /** It is an input that starts no turn (R8). */
  steer?: true;
}
