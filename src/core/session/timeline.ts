import type { SessionEvent, StepReport } from "../protocol/events.ts";
import type { Activity, Chunk } from "../protocol/types.ts";

/** One thing that happened while a reply was written. It holds names and ids, and never text (X2). */
export type Mark = { at: number } & (
  | { type: "activity"; kind: Activity["kind"] }
  | { type: "step-start" }
  | ({ type: "step-end" } & StepReport)
  | { type: "call"; id: string; tool: string }
  | { type: "result"; id: string; outcome: "done" | "error" | "denied" }
  | { type: "approval"; id: string; approvalId: string }
  | { type: "decision"; approvalId: string; approved: boolean }
);

/** What a turn's record keeps of one reply's timeline. The marks are in the reply's entry if it has one. */
export interface Timeline {
  attempt: number;
  messageId: string;
  startedAt: number;
  endedAt: number;
  /** How the reply ended. `steered` if the turn went on in another. */
  outcome: "completed" | "stopped" | "failed" | "crashed" | "steered";
  marks?: Mark[];
  /** What its last step used, if that step was cut off and so has no `step-end`. */
  cutStep?: StepReport;
}

/**
 * The draft's marks after one event. They follow from the log as the draft does, so they outlive a
 * crash and cost no row. Like a draft, the list is never changed in place.
 */
export function reduceMarks(marks: Mark[], event: SessionEvent): Mark[] {
  if (event.type === "turn-started") return [];
  if (event.type === "status" && event.activity)
    return [...marks, { at: event.activity.since, type: "activity", kind: event.activity.kind }];
  if (event.type !== "output" || event.at === undefined) return marks;
  const { at, step } = event;
  const last = event.chunks.findLast(({ type }) => type === "finish-step");
  return [
    ...marks,
    ...event.chunks.flatMap((chunk) => markOf(chunk, at, chunk === last ? step : undefined) ?? []),
  ];
}

/** Whether an output event with this chunk needs a time. */
export function makesMark(chunk: Chunk): boolean {
  return markOf(chunk, 0) !== undefined;
}

function markOf(chunk: Chunk, at: number, step?: StepReport): Mark | undefined {
  switch (chunk.type) {
    case "start-step":
      return { at, type: "step-start" };
    case "finish-step":
      return { at, type: "step-end", ...step };
    // A call that is not valid has no such chunk, so a name that the model made up is never kept.
    case "tool-input-available":
      return { at, type: "call", id: chunk.toolCallId, tool: chunk.toolName };
    case "tool-output-available":
      return chunk.preliminary
        ? undefined
        : { at, type: "result", id: chunk.toolCallId, outcome: "done" };
    case "tool-output-error":
      return { at, type: "result", id: chunk.toolCallId, outcome: "error" };
    case "tool-output-denied":
      return { at, type: "result", id: chunk.toolCallId, outcome: "denied" };
    case "tool-approval-request":
      return { at, type: "approval", id: chunk.toolCallId, approvalId: chunk.approvalId };
    case "tool-approval-response":
      return { at, type: "decision", approvalId: chunk.approvalId, approved: chunk.approved };
    default:
      return undefined;
  }
}
