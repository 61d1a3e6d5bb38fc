import type { CallPlan } from "../calls/repeats.ts";
import type { TaskResult } from "../calls/task-results.ts";
import type { ToolPart } from "../fold/tool-parts.ts";
import type { OtlpSpan } from "../protocol/otlp.ts";
import type { Failure, Report } from "../protocol/reports.ts";
import type { Effect, Part, User } from "../protocol/types.ts";
import type { Head } from "../session/head.ts";
import type { EffectRecord } from "../session/records.ts";
import type { ChildInput, Parent, Spending } from "../session/tasks.ts";
import type { Decision } from "../session/waits.ts";

// The messages between the sessions of a tree. A message can be lost, repeated or reordered. So each carries
// the sender's whole current state, and a number that lets the receiver ignore an older one.

export type TreeMessage = Order | ChildReport | Cancellation;

/** From any child, even a deleted one, to the root, whose `onEvent` is to hear of it (W4). */
export interface Cancellation {
  type: "cancelled";
  waitId: string;
}

/** From a parent to a child. */
export type Order =
  | { type: "delete"; childId: string }
  /** Asks for its spans in this trace. */
  | { type: "trace"; traceId: string }
  | {
      type: "work";
      childId: string;
      number: number;
      parent: Pick<Parent, "sessionId" | "rootId" | "agent" | "depth" | "waitId">;
      /** Absent once the wait has closed. The child must then stop. */
      input?: ChildInput;
      user: User;
      isUnattended: boolean;
      /** Who may read the root, and so the child (G6). */
      access: Pick<Head, "members" | "team">;
      /** What people have decided of the child's approvals. */
      decisions: Record<string, Decision>;
    };

/** From a child to its parent. */
export interface ChildReport extends Spending {
  type: "report";
  waitId: string;
  number: number;
  /** It grows with each run, so that the parent can tell which running effects were cut off. */
  epoch: number;
  runningEffectIds: string[];
  effects: ReportedEffect[];
  /** The calls that wait for an approval, in it or below it. */
  approvals: ToolPart[];
  /** Only the reports of the `progress` job have it, so that the view changes at most once a second (G6). */
  progress?: { steps: number; activity: string | null; tool?: string };
  result?: TaskResult;
  /** Each parent passes it on with a report of its own, until the root answers it. */
  question?: Question;
}

export type ReportedEffect = Pick<EffectRecord, "effect" | "rawSignature" | "outputForModel">;

export type Question = { about: "step" } | CallQuestion;

/** All that the root needs to decide on a child's call as it does on one of its own (G3). */
export interface CallQuestion {
  about: "call";
  sessionId: string;
  call: Report<"call">;
  part: ToolPart;
  messageId: string;
  earlierMessageIds: string[];
  /** The steps of the child's reply, and its calls to the same tool, without their values. */
  parts: Part[];
}

export interface ParentAnswer {
  /** The child must stop, or must delete itself. */
  order?: "stop" | "delete";
  /** To a question about a step: why it may not be made. */
  refusal?: Failure;
  /** To a question about a call: what to do, and the effect as it stood. */
  clearance?: Clearance;
  /** From a child, to a `trace` order. */
  spans?: OtlpSpan[];
}

export interface Clearance extends CallPlan {
  effect?: Effect;
}
