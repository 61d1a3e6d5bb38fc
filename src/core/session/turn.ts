import type { FinishReason } from "ai";
import type { Failure, ModelUse, Refusal, Report } from "../protocol/reports.ts";
import type { Usage } from "../protocol/types.ts";
import type { Given, ReplyLimits, Trial } from "./context.ts";

/** What a turn carries from one attempt to the next. */
export interface TurnProgress {
  id: string;
  /** Automatic continuations since the last finished step (C4). */
  retries: number;
  /** It called a tool without announcing it first, so it is never continued automatically (E1). */
  hasUnannouncedCall: boolean;
}

/** The turn that is being answered. It has one attempt, and one more after each crash that is continued. */
export interface OpenTurn extends TurnProgress {
  phase: Phase;
  attempt: Attempt;
  /** The attempt's newest run. It has ended if the phase is `waiting`. */
  run: Run;
}

export type Phase =
  /** The run does not call `reply` until a summary is stored, or until this time (M3). */
  | { name: "summarizing"; until: number }
  | { name: "running" }
  /** No run is alive. The next one starts when no wait is blocking. */
  | { name: "waiting" };

/** One try at a turn. Its output is one message, the draft. */
export interface Attempt {
  startedAt: number;
  usage: Usage;
  /** How many parts the draft had when usage was last reported. */
  countedParts: number;
  /** The size of the files that its output has put in the file store. */
  fileBytes: number;
  tools: NonNullable<Report<"append">["tools"]>;
  /** How often the model asked again for a call that already waits in the background (O3). */
  repeatedRequests: number;
  prompt: AttemptPrompt;
}

/** What an attempt's model is given. */
export interface AttemptPrompt {
  given?: Given;
  /** What `turn.model` was given, if this attempt used it (M8). */
  model?: string;
  instructionsId?: string;
  /** What refusals have taught about the reply's own steps. */
  limits?: ReplyLimits;
  /** Set from a refusal until the model next says something (M2). */
  refusal?: OpenRefusal;
  /** Files that the runner could not send. They are left out for good if the model answers. */
  unread?: ModelUse["unread"];
}

export interface OpenRefusal {
  about: Refusal;
  /** How many prompts have been refused in a row. */
  count: number;
  /** The smaller prompt that is being tried. */
  trial?: Trial;
  /** Every smaller prompt was refused too. */
  isFinal?: true;
  /** The provider's first error, for a runner that ends its run on each refusal. */
  failure?: Failure;
}

/** One call of `reply`. An attempt has one run, and another after each wait. */
export interface Run {
  /** How many parts the draft had when it began. */
  firstPart: number;
  /** The announced calls that are running. Time inside one is not a stall (T6). */
  runningCalls: string[];
  /** A wait was answered during this run, so another run must give the model that answer. */
  hasUnreadAnswer: boolean;
  /** The size of the prompt that the runner has, so that a step measures only what is new. */
  promptSize: { memoryTokens: number; replyTokens: number; replyParts: number };
  finishReason?: FinishReason;
  /** The stream reported this error. The attempt fails with it when the stream ends. */
  failure?: Failure;
}

/** Why recovery is needed. There is no `turn` when a resident runner died while idle. */
export interface Crash {
  reason: string;
  turn: TurnProgress | null;
}
