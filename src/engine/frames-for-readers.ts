import type { Commit, ServerFrame, SessionEvent } from "../core/protocol/events.ts";
import type { Message, ToolCall } from "../core/protocol/types.ts";
import { type Caller, mayDecide } from "../core/session/access.ts";
import type { SessionData } from "../core/session/change.ts";
import type { ReaderKind } from "../core/session/head.ts";
import { outsiderOf } from "../core/view/outside.ts";
import { outsideEvents } from "../core/view/outside-events.ts";
import { viewOf } from "../core/view/read.ts";

/** A stored commit, with the frame that was logged and the draft from before it. */
export interface Published extends Commit {
  frame: string;
  draft: Message | null;
}

export function commitFrame({ seq, events }: Commit): string {
  return JSON.stringify({ type: "commit", seq, events } satisfies ServerFrame);
}

/** The cursor comes first, where the route for server-sent events reads it. */
export function viewFrame(session: SessionData, caller: Caller): string {
  const { log, seq, ...rest } = viewOf(session, caller);
  return JSON.stringify({ type: "view", view: { log, seq, ...rest } } satisfies ServerFrame);
}

/**
 * Returns a function that gives each reader its frame for one commit. Readers differ only in their
 * kind and in which of its approvals they may decide, so each such frame is serialised once.
 */
export function framesOf(
  session: SessionData,
  commit: Published,
): (caller: Caller, kind: ReaderKind) => string {
  const { seq, events, draft } = commit;
  const calls = events.flatMap((event) => callAskedBy(event) ?? []);
  const made = new Map<string, string>(calls.length === 0 ? [["full", commit.frame]] : []);
  return (caller, kind) => {
    const mayDecideEach = calls.map((call) => mayDecide(session, caller, call));
    const key = kind + mayDecideEach.join();
    const known = made.get(key);
    if (known !== undefined) return known;
    const own = events.map((event) =>
      callAskedBy(event) ? withCanDecide(event, mayDecideEach.shift() === true) : event,
    );
    const outsider = outsiderOf(session, kind);
    const frame = commitFrame({
      seq,
      events: outsider ? outsideEvents(draft, own, outsider) : own,
    });
    made.set(key, frame);
    return frame;
  };
}

function callAskedBy(event: SessionEvent): ToolCall | undefined {
  if (event.type === "approval-parked") return event.approval.parked?.call;
  return event.type === "approval-requested" ? event.call : undefined;
}

function withCanDecide(event: SessionEvent, canDecide: boolean): SessionEvent {
  if (event.type === "approval-parked")
    return { ...event, approval: { ...event.approval, canDecide } };
  return event.type === "approval-requested" ? { ...event, canDecide } : event;
}
