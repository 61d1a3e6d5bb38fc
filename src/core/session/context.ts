import type { Context, Effect, LeftOutReason, Usage } from "../protocol/types.ts";

/**
 * One thing that the model does not get of a message. If no optional field is set, it is a file of a type
 * that no model takes.
 */
export interface Omission {
  position: number;
  messageId: string;
  reason: LeftOutReason;
  whole?: true;
  reasoning?: true;
  /** Its text is clipped to this. */
  tokens?: number;
  /** Only the newest of its files that fit in this many bytes, and are this many, are given. */
  files?: { bytes: number; count: number };
  /** The file with this index among the message's is not given. */
  file?: number;
}

/** Where word-for-word history starts, and what is missing from it. */
export interface Cut {
  /** The first position that is given, or 0 if that is the start of memory. */
  start: number;
  firstMessageId: string | null;
  omissions: Omission[];
}

export interface Summary {
  text: string;
  /** The position of the last entry that it covers. */
  through: number;
  /** It says nothing of some entries: those of a backlog that was too long, or those in `leftOut`. */
  partial?: true;
  /** The newest messages that it lacks because a provider refused them. */
  leftOut?: Context["leftOut"];
}

/** A place between two steps: after this many parts of this reply. */
export interface StepPlace {
  messageId: string;
  parts: number;
}

/** One turn's older steps, which the model no longer gets. Its inputs stay word for word (R2). */
export interface StepCut extends StepPlace {
  /** The position of the input. The replies between it and this place are left out. */
  from: number;
  /** The tokens and the number of files in the parts of `messageId` that are left out. */
  tokens: number;
  files: number;
  /** It may end before the cut, if the summariser has yet to catch up. */
  summary: { text: string; through: StepPlace; partial?: true } | null;
  /** The newest effects among the steps that are left out, abridged. */
  effects: Effect[];
}

/** Whether some step is left out and is in no summary that has been made or tried. */
export function isSummaryBehind({ summary, messageId, parts }: StepCut): boolean {
  return summary?.through.messageId !== messageId || summary.through.parts < parts;
}

/** What the model gets of memory (M1). */
export interface ContextPlan extends Cut {
  summary: Summary | null;
  /** The newest effects that the cut hides, abridged. They are fixed here so that prompts stay cached. */
  effects: Effect[];
  steps?: StepCut;
}

/**
 * A plan as it is stored. It refers only to the memory that ends at `at`, which is a message, so it
 * fits any memory that holds that message. The newest one that fits is the session's.
 */
export interface ContextRecord extends ContextPlan {
  id: number;
  at: number;
}

export const WHOLE: ContextPlan = {
  start: 0,
  firstMessageId: null,
  omissions: [],
  summary: null,
  effects: [],
};

/** What is needed to build a turn's prompt again (M8). */
export interface Given {
  contextId: number;
  /** The end of memory when its last attempt began. */
  position: number;
  instructionsId?: string;
}

/** What `turn.model` saw as instructions. The id is their hash, so that turns share one copy (M8). */
export interface InstructionsRecord {
  id: string;
  text: string;
  /** The session's newest position when they were first seen. */
  since: number;
}

/** What a session knows of its model. Only `contextId` is memory; a revert leaves the rest. */
export interface Prompting {
  /** 0 if there is no record, and the model gets all. */
  contextId: number;
  /** The tokens that the provider counts for one estimated token (M4). */
  ratio: number;
  /** The estimated tokens of instructions and tools. */
  overhead: number;
  /** The budget, in estimated tokens, that was learnt from a refused prompt (M2). */
  learntTokens: number | null;
  model?: string;
  instructionsId?: string;
  /**
   * The position up to which a job is summarising turns, `SUMMARIZING_STEPS`, or null if there is no such
   * job.
   */
  summarizing: number | null;
  /** Summaries that failed in a row, and the turn from which one is tried again. */
  failures: number;
  retryAtTurn: number;
  /** The most tokens that the summariser takes, if that was learnt from a refused request. */
  summaryTokens?: number;
  /** A summary reached this position until an erasure dropped it. All up to here is summarised again. */
  erasedThrough?: number;
  /** How far the steps of the long turn that is next to join the summary are summarised. No prompt uses it. */
  folding?: StepCut;
  /** What summaries have used since an attempt last ended. The next one to end counts it. */
  uncounted: Usage;
}

/** The value of `Prompting.summarizing` while a job summarises one turn's steps. */
export const SUMMARIZING_STEPS = 0;

export function emptyPrompting(): Prompting {
  return {
    contextId: 0,
    ratio: 1,
    overhead: 0,
    learntTokens: null,
    summarizing: null,
    failures: 0,
    retryAtTurn: 0,
    uncounted: {},
  };
}

/** A smaller prompt that is being tried. It is kept only if the model answers it (M2). */
export interface Trial {
  cut: Cut;
  limits: ReplyLimits;
  learntTokens: number | null;
}

/** How much the model gets of the steps of the reply that it is writing. */
export interface ReplyLimits {
  /** The most of one step. */
  clipTokens: number;
  /** A provider has refused more, so `clipTokens` is the most of all steps together. */
  forAllSteps?: true;
  withoutFiles?: true;
}
