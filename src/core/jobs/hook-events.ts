import type { SessionEvent } from "../protocol/events.ts";
import type { HookEvent } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { isOpen, type Wait } from "../session/waits.ts";
import { addJob } from "./jobs.ts";

type EventContent = Pick<HookEvent, "type" | "data">;

/** Adds a job for each thing in this commit that `onEvent` is told of (J3). With no hook, nothing is stored. */
export function addEventJobs(change: Change, approvals: Wait[]): void {
  addCancellationJobs(change, change.cancelledWaitIds);
  if (!change.settings.hasEventHook) return;
  const contents = [
    ...change.events.flatMap((event) => hookEventsOf(change, event)),
    ...approvals.map(hookEventOfApproval),
  ];
  for (const [index, content] of contents.entries()) addEventJob(change, content, index);
}

/** A child tells the root, and may do so twice. So each event's id is that of its wait. */
export function addCancellationJobs(change: Change, waitIds: string[]): void {
  const rootId = change.head.parent?.rootId;
  for (const waitId of waitIds) {
    if (rootId) addJob(change, `cancellation:${waitId}`, { kind: "cancellation", rootId, waitId });
    else putEventJob(change, `${waitId}_cancelled`, { type: "wait.cancelled", data: { waitId } });
  }
}

export function addEventJob(change: Change, content: EventContent, index = 0): void {
  putEventJob(change, `${change.head.log}_${change.seq}_${index}`, content);
}

function putEventJob(change: Change, id: string, { type, data }: EventContent): void {
  const { head, seq, now, settings } = change;
  const event = { id, type, sessionId: head.id, seq, at: now, data };
  if (settings.hasEventHook) addJob(change, `event:${id}`, { kind: "onEvent", event });
}

function hookEventsOf({ records }: Change, event: SessionEvent): EventContent[] {
  switch (event.type) {
    case "message": {
      const { id: messageId, role, author, to = null } = event.message;
      return [{ type: "message.created", data: { messageId, role, author, to } }];
    }
    case "reply-ended": {
      const { messageId } = event;
      return [
        { type: "message.created", data: { messageId, role: "assistant", author: null, to: null } },
      ];
    }
    case "turn-ended": {
      const { turnId, outcome, position, turn } = event;
      const messageId = position === null ? null : records.entries.link(position).messageId;
      const reply = { messageId, role: "assistant", author: null, to: null };
      const ended = { turnId, inputId: turn.inputId, messageId, outcome, attempt: turn.attempts };
      return [
        ...(messageId === null ? [] : [{ type: "message.created", data: reply } as const]),
        { type: "turn.ended", data: ended },
      ];
    }
    case "recovery-needed":
      return [{ type: "session.crashed", data: { turnId: event.turnId ?? null } }];
    case "reverted":
      return [
        {
          type: "session.reverted",
          data: { cause: event.cause, receiptId: event.receipt?.id ?? null },
        },
      ];
    case "hold":
      return event.hold ? [{ type: "session.held", data: { by: event.hold.by } }] : [];
    case "feedback": {
      const { messageId, by, feedback } = event;
      return [
        { type: "feedback.given", data: { messageId, by, rating: feedback?.rating ?? null } },
      ];
    }
    default:
      return [];
  }
}

/** An approval that was cancelled, as by a revert, counts as denied by nobody. */
function hookEventOfApproval(wait: Wait): EventContent {
  const { id: approvalId, decision } = wait;
  if (isOpen(wait)) return { type: "approval.requested", data: { approvalId } };
  const { approved = false, decidedBy = null } = decision ?? {};
  return { type: "approval.decided", data: { approvalId, approved, decidedBy } };
}
