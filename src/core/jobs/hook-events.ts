import type { ApprovalChanges } from "../commands/end-of-commit.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { HookEvent } from "../protocol/types.ts";
import type { Change } from "../session/change.ts";
import { addJob } from "./jobs.ts";

type Happening = Pick<HookEvent, "type" | "data">;

/** J3. With no hook, nothing is stored. */
export function addEventJobs(change: Change, { opened, closed }: ApprovalChanges): void {
  if (!change.settings.hasEventHook) return;
  const happenings: Happening[] = [
    ...change.events.flatMap((event) => happeningsOf(change, event)),
    ...opened.map(
      (approvalId): Happening => ({ type: "approval.requested", data: { approvalId } }),
    ),
    ...closed.map((id): Happening => ({ type: "approval.decided", data: decisionOn(change, id) })),
  ];
  for (const [index, happening] of happenings.entries()) addEventJob(change, happening, index);
}

export function addEventJob(change: Change, { type, data }: Happening, index = 0): void {
  const { head, seq, now, settings } = change;
  const event = { id: `${head.log}_${seq}_${index}`, type, sessionId: head.id, seq, at: now, data };
  if (settings.hasEventHook) addJob(change, `event:${event.id}`, { kind: "onEvent", event });
}

function happeningsOf({ records }: Change, event: SessionEvent): Happening[] {
  switch (event.type) {
    case "message": {
      const { id: messageId, role, author, to = null } = event.message;
      return [{ type: "message.created", data: { messageId, role, author, to } }];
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

/** An approval that closed with no decision, as by a revert, counts as denied by nobody. */
function decisionOn({ events, records }: Change, approvalId: string): HookEvent["data"] {
  const parked = records.approvals.get(approvalId)?.decision;
  let { approved = false, decidedBy = null }: { approved?: boolean; decidedBy?: string | null } =
    parked ?? {};
  for (const event of events) {
    if (event.type === "approval-decided" && event.approvalId === approvalId)
      ({ decidedBy } = event);
    for (const chunk of event.type === "output" ? event.chunks : []) {
      if (chunk.type === "tool-approval-response" && chunk.approvalId === approvalId)
        ({ approved } = chunk);
    }
  }
  return { approvalId, approved, decidedBy };
}
