import type { ToolPart } from "../fold/tool-parts.ts";
import type { User } from "../protocol/types.ts";
import type { Child, Task } from "./tasks.ts";

/** What a tool call can wait for. Each kind has a row in `calls/wait-policies.ts`. */
export type WaitKind = "approval" | "client" | "deferred" | "child";

/**
 * Something that a tool call waits for.
 *
 * - `blocking`: the call is in the draft, and its turn cannot go on without the answer.
 * - `background`: its turn has ended, and the model was told that the call is pending.
 * - `answered`: the answer has come. One that was in the background then has an item in the inbox.
 * - `cancelled`: no answer is wanted any more.
 *
 * The record is deleted when the wait closes, unless its answer starts a turn. A regeneration of that
 * turn needs it again. A task's record always stays.
 */
export interface Wait {
  /** For an approval, the approval's id. */
  id: string;
  kind: WaitKind;
  status: "blocking" | "background" | "answered" | "cancelled";
  /** The turn and the reply that made the call. */
  turnId: string;
  messageId: string;
  toolCallId: string;
  /** Whose call it was. Set only if its turn has since been continued as someone else (R6). */
  user?: User;
  /** Set when it leaves the draft for the background. */
  saved?: SavedCall;
  decision?: Decision;
  /** Until this time, one page has the sole right to run the client's tool. */
  claimedUntil?: number;
  /** For a deferred job or a child. */
  task?: Task;
  /** For an approval that a child asks for: the wait for that child. Its decision is passed down (G4). */
  childWaitId?: string;
}

export type TaskWait = Wait & { kind: "deferred" | "child"; task: Task };
export type ChildWait = TaskWait & { task: { child: Child } };

export function isTask(wait: Wait): wait is TaskWait {
  return wait.task !== undefined;
}

export function isChild(wait: Wait): wait is ChildWait {
  return wait.task?.child !== undefined;
}

export function isOpen({ status }: Wait): boolean {
  return status === "blocking" || status === "background";
}

export function openTasks(waits: {
  withStatus(status: "blocking" | "background"): Wait[];
}): TaskWait[] {
  return [...waits.withStatus("blocking"), ...waits.withStatus("background")].filter(isTask);
}

/** What a later turn needs to make the call. */
export interface SavedCall {
  part: ToolPart;
  savedAt: number;
  /** The newest change to the workspace that the model knew of when it made the call (V2). */
  filesSeenThrough?: number;
  /** True if the runner announces calls to this tool. It does not mean that this call has been announced. */
  isAnnounced: boolean;
}

export interface Decision {
  approved: boolean;
  reason?: string;
  /** Absent if no person decided, as when the deadline passed. */
  decidedBy?: string;
}

/** Starts the id of a call that a turn makes from a saved one. */
export const RESUMED_CALL_PREFIX = "call_w";
