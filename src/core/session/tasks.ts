import type { InputPart } from "../protocol/fields.ts";
import type { Usage } from "../protocol/types.ts";
import type { UsageByModel } from "../protocol/usage.ts";

/** Work that a tool call has handed over, and that can outlive its run: a deferred job or a child session. */
export interface Task {
  effectId: string;
  /** The index of its call's step in the reply. Tasks from one step report together (W3). */
  step: number;
  deadline: number | null;
  progress?: unknown;
  /** A fingerprint of the token that may report on a deferred job. */
  token?: string;
  /** The JSON Schema that the job's result must meet. */
  outputSchema?: Record<string, unknown>;
  /** The tool asked for the background itself. */
  isBackground?: boolean;
  /** A crash moved it to the background. The next attempt waits for it again (G2). */
  wasCutOff?: boolean;
  /** A result has been delivered, in time or late. */
  hasResult?: true;
  /** What the model is to read in place of an output. The output itself is the effect's. */
  errorText?: string;
  /** What the model is to read after the result, such as why the call's own changes were not made. */
  note?: string;
  child?: Child;
}

/** What a parent keeps of a child session, for one wait. */
export interface Child {
  sessionId: string;
  agent: string;
  /** The child's input, until the wait closes. */
  input?: ChildInput;
  /** It is one of the `limits.children` that may run at once. */
  isStarted?: true;
  isDeleted?: true;
  /** What has been added to the parent's turn so far, and the number and the epoch of the report that said so. */
  counted: Spending & { number: number; epoch: number };
}

export interface ChildInput {
  text?: string;
  parts?: InputPart[];
  metadata?: unknown;
  traceparent: string;
}

export interface Spending {
  usage: Usage;
  usageByModel: UsageByModel;
  steps: number;
}

/** What a child session keeps of its parent. */
export interface Parent {
  sessionId: string;
  rootId: string;
  agent: string;
  /** 1 for a child of the root. */
  depth: number;
  /** The parent's wait that it works for, and the number of the newest order that it has had. */
  waitId: string;
  orderNumber: number;
  isCancelled: boolean;
  /** Only the turns after this number count towards that wait. */
  turnsBefore: number;
  /** The steps that it and its own children have made for that wait. */
  steps: number;
  /** Counts the reports that it has made to its parent. */
  reports: number;
  /** The effects that have changed since the parent last confirmed a report. */
  unreportedEffects: string[];
}
