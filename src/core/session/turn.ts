import type { FinishReason } from "ai";
import type { Failure, ModelUse, Refusal, Report } from "../protocol/reports.ts";
import type { Activity, Usage } from "../protocol/types.ts";
import type { UsageByModel } from "../protocol/usage.ts";
import type { Given, ReplyLimits, Trial } from "./context.ts";

/** What a turn carries from one attempt to the next. */
export interface TurnCarryOver {
  id: string;
  /**
   * Automatic continuations after a crash since the last finished step. `limits.retries` caps this, and
   * `limits.attempts` caps all of a turn's attempts (C4).
   */
  retries: number;
  /** It called a tool without announcing it first, so it is never continued automatically (E1). */
  hasUnannouncedCall: boolean;
  /** No person started it, so it is retried for longer and continues by itself after a crash (R4, R9). */
  isUnattended: boolean;
  /** The steps that it has finished since it began, or since a person last continued it (R6). */
  steps: number;
  /** The last call that ran, if it was an effect, and how often in a row it has (R7). */
  repeated?: { signature: string; count: number };
}

export function newCarryOver(id: string, isUnattended: boolean): TurnCarryOver {
  return { id, retries: 0, hasUnannouncedCall: false, isUnattended, steps: 0 };
}

/** The turn that is being answered. It has one attempt, and one more after each crash that is continued. */
export interface OpenTurn extends TurnCarryOver {
  phase: Phase;
  /** What readers were last told of the phase and the run. The end of each commit sets it. */
  activity?: Activity;
  attempt: Attempt;
  /** The attempt's newest run. It has ended if the phase is `backing-off` or `waiting`. */
  run: Run;
}

export type Phase =
  | { name: "running" }
  /** The run waits until a summary is stored, or until this time (M3, R2). */
  | { name: "summarizing"; until: number }
  /** The run waits for room in the isolate's memory budget (F4). */
  | { name: "loading" }
  /** The run waits until this time before it calls the model again (R4). */
  | { name: "retrying"; until: number }
  /** Like `retrying`, but for so long that no run is alive meanwhile. */
  | { name: "backing-off"; until: number }
  /** No run is alive. The next one starts when no wait is blocking. */
  | { name: "waiting" };

/** One try at a turn. Its output is one message, and one more after each steer. */
export interface Attempt {
  startedAt: number;
  usage: Usage;
  usageByModel?: UsageByModel;
  /** Its messages before the draft. */
  earlierMessageIds?: string[];
  /** Set from a step's first temporary failure until a step is finished (R4). */
  retry?: { since: number; count: number; failure: Failure };
  /** A summary has failed or come too late, so none is waited for until the turn has made this many steps. */
  summaryRetryStep?: number;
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
  /** The model that answered last, if this attempt used `turn.model` (M8). */
  model?: string;
  instructionsId?: string;
  /** Limits on the reply's own steps, learnt from refused prompts. */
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

/** One call of `reply`. An attempt has another run after a wait or a long back-off, and when one has grown large. */
export interface Run {
  /** How many parts the draft had when it began. */
  firstPart: number;
  /** The announced calls that are running. Time inside one is not a stall (T6). */
  runningCalls: string[];
  /** A wait was answered during this run, so another run must give the model that answer. */
  hasUnreadAnswer: boolean;
  /** The size of the reply, with its files, when the run began. */
  firstBytes: number;
  /** What has been used since the last step ended. */
  stepUsage?: Usage;
  /** A step has begun and not finished. */
  isInStep?: boolean;
  /**
   * The prompt that the runner has. It needs a new one when `version` changes. `memoryTokens` is the
   * size of all but the draft, and null if that is not known.
   */
  prompt: { version: string; memoryTokens: number | null };
  /** The number of the last `step` report that was given a prompt. */
  givenAt?: number;
  finishReason?: FinishReason;
  /** The stream reported this error. The attempt fails with it when the stream ends. */
  failure?: Failure;
}

/** Why recovery is needed. There is no `turn` when a resident runner died while idle. */
export interface Crash {
  reason: string;
  turn: TurnCarryOver | null;
}
