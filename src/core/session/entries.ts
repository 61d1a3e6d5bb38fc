import type { Effect, Message, Outcome } from "../protocol/types.ts";
import type { SessionData } from "./change.ts";

/** A fact that the model is told and the transcript does not show. Its wording is derived (P2). */
export type Note =
  | { kind: "interrupted"; outcome: Exclude<Outcome, "completed"> }
  | { kind: "forgotten-effects"; effects: Effect[]; omitted: number }
  | { kind: "late-result"; effect: Effect }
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
  /** The weight of all memory before it. */
  offset: number;
  /** Set if it arrived from outside while that turn was open. The model gets it after the turn. */
  during?: string;
} & ({ message: Message; note?: never } | { note: Note; turnId: string | null; message?: never });

/** What a cut is planned by, so that planning reads no body (M4). */
export interface Size {
  /** An estimate of its text. */
  tokens: number;
  /** The files that a model can take: the bytes of each, and the tokens of media and of text. */
  files?: { bytes: number[]; tokens: number; textTokens: number };
  /** It has a file that no model takes. */
  unsupported?: true;
  /** It has reasoning. */
  reasons?: true;
  during?: string;
}

/** A file costs a model far less than its base64, but must still count, to bound memory. */
const FILE_CHARS_PER_WEIGHT = 64;
const FILE_WEIGHT = 2_000;
const ENTRY_WEIGHT = 40;

/** About how many characters of prompt an entry takes. */
export function weigh({ message, note }: Entry): number {
  if (!message) return ENTRY_WEIGHT + JSON.stringify(note).length;
  return message.parts.reduce((sum, part) => {
    if (part.type === "text") return sum + part.text.length;
    if (part.type !== "file") return sum + JSON.stringify(part).length;
    const inlined = /^text\/|json|xml|yaml/i.test(part.mediaType);
    return sum + FILE_WEIGHT + Math.ceil(part.url.length / (inlined ? 1 : FILE_CHARS_PER_WEIGHT));
  }, ENTRY_WEIGHT);
}

/** The weight of the memory that ends at this position. */
export function weightAt({ records }: SessionData, position: number): number {
  return position === 0 ? 0 : records.entries.link(position).weight;
}
