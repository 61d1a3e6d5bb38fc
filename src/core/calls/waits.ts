import { isSettled, isToolPart, type ToolPart, toolCallOf } from "../fold/tool-parts.ts";
import { updateChild } from "../jobs/children.ts";
import { addJob, removeJob } from "../jobs/jobs.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Part, User } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { addToInbox, inboxItems, removeFromInbox } from "../session/inbox.ts";
import { findCall, openTurn, unsettledCalls } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import {
  type Decision,
  isOpen,
  isTask,
  type TaskWait,
  type Wait,
  type WaitKind,
} from "../session/waits.ts";
import { fitPage } from "../view/pages.ts";
import { closeTask } from "./task-records.ts";
import { WAIT_POLICIES } from "./wait-policies.ts";

/** Opens a wait for each call in the draft that needs one, and cancels those that are no longer needed. */
export function syncWaits(change: Change): void {
  const blocking = new Map(
    change.records.waits.withStatus("blocking").map((wait) => [wait.id, wait]),
  );
  const tasks = [...blocking.values()]
    .filter(isTask)
    .filter((wait) => !isSettled(partOfWait(change, wait)));
  const others = neededWaits(change, (id) => blocking.has(id)).filter(
    (wait) => !tasks.some(({ toolCallId }) => toolCallId === wait.toolCallId),
  );
  const needed = new Map([...tasks, ...others].map((wait) => [wait.id, wait]));
  for (const wait of blocking.values()) if (!needed.has(wait.id)) cancelWait(change, wait);
  for (const wait of needed.values()) if (!blocking.has(wait.id)) openWait(change, wait);
}

/** The blocking waits that the draft's calls need, by the policy of each kind. */
export function neededWaits(session: SessionData, isBlocking: (id: string) => boolean): Wait[] {
  return unsettledCalls(session).flatMap((part) =>
    Object.entries(WAIT_POLICIES).flatMap(([kind, { idFor }]) => {
      const id = idFor(session, part, isBlocking);
      return id === undefined ? [] : newWait(session, kind as WaitKind, id, part);
    }),
  );
}

/** A blocking wait for a call in the draft. It is not stored yet. */
export function newWait(session: SessionData, kind: WaitKind, id: string, part: ToolPart): Wait {
  const { id: messageId } = mustExist(session.draft, "the draft");
  const { toolCallId } = part;
  return { id, kind, status: "blocking", turnId: openTurn(session).id, messageId, toolCallId };
}

export function openWait(change: Change, wait: Wait): void {
  change.records.waits.put(wait);
  change.changedWaits.push(wait);
  const deadline = WAIT_POLICIES[wait.kind].deadline(change, wait);
  if (deadline !== null)
    addJob(change, deadlineJobKey(wait), { kind: "wait-deadline", waitId: wait.id }, deadline);
}

/**
 * Closes a wait with its answer. For a blocking wait, the caller writes that answer into the draft,
 * and the turn goes on once no wait is blocking (E5). One in the background gets a turn of its own.
 */
export function answerWait(change: Change, wait: Wait, decision?: Decision): void {
  const answered: Wait = { ...wait, status: "answered", decision };
  closeWait(change, answered, wait.status);
  if (wait.status === "blocking") openTurn(change).run.hasUnreadAnswer = true;
  else if (isTask(wait)) addToInbox(change.head, { kind: "result", waitId: wait.id });
  else if (wait.childWaitId) {
    change.records.waits.put(answered);
    updateChild(change, mustExist(change.records.waits.get(wait.childWaitId), "a child's wait"));
  } else queueAnsweredWait(change, answered);
}

export function queueAnsweredWait(change: Change, wait: Wait, crashedTurnId?: string): void {
  change.records.waits.put(wait);
  addToInbox(change.head, { kind: "wait", waitId: wait.id, crashedTurnId });
}

/** Cancels an open wait, or an answered one whose turn has not started. */
export function cancelWait(change: Change, wait: Wait): void {
  removeFromInbox(change.head, isTask(wait) ? "result" : "wait", wait.id);
  if (isOpen(wait)) closeWait(change, { ...wait, status: "cancelled" }, wait.status);
  else if (!isTask(wait)) change.records.waits.delete(wait.id);
}

function closeWait(change: Change, closed: Wait, was: Wait["status"]): void {
  change.changedWaits.push(closed);
  removeJob(change, deadlineJobKey(closed));
  if (isTask(closed)) {
    closeTask(change, closed);
    for (const wait of change.records.waits.withStatus("background"))
      if (wait.childWaitId === closed.id) cancelWait(change, wait);
    return;
  }
  change.records.waits.delete(closed.id);
  if (was === "background") change.emit({ type: "approval-closed", approvalId: closed.id });
}

function deadlineJobKey({ kind, id }: Wait): string {
  return `${kind}:${id}`;
}

/** The open wait with this id and kind, if there is one. */
export function findOpenWait(
  { records }: SessionData,
  kind: WaitKind,
  id: string,
): Wait | undefined {
  const wait = records.waits.get(id);
  return wait?.kind === kind && isOpen(wait) ? wait : undefined;
}

/** The waits whose turn has ended and whose outcome the model has yet to get: open ones, and those in the inbox. */
export function backgroundWaits({ head, records }: SessionData): Wait[] {
  const answered = [...inboxItems(head, "wait"), ...inboxItems(head, "result")].map(({ waitId }) =>
    mustExist(records.waits.get(waitId), "a wait"),
  );
  return [
    ...answered,
    ...records.waits.withStatus("background").filter(({ childWaitId }) => !childWaitId),
  ];
}

/** The tasks that were started in the same step as this one, itself among them. */
export function tasksOfStep({ records }: SessionData, { messageId, task }: TaskWait): TaskWait[] {
  return records.waits
    .ofReply(messageId)
    .filter(isTask)
    .filter((other) => other.task.step === task.step);
}

export function waitsForPerson({ records }: SessionData): boolean {
  return records.waits.openKinds().some((kind) => WAIT_POLICIES[kind].needsPerson);
}

/** The call that a wait is for: as it was saved, or as it is in the draft. */
export function partOfWait(session: SessionData, wait: Wait): ToolPart {
  return mustExist(wait.saved?.part ?? findCall(session, wait.toolCallId), "a waiting call");
}

export function mayAnswerWait(session: SessionData, wait: Wait, user: User): boolean {
  return WAIT_POLICIES[wait.kind].mayAnswer(session, user, toolCallOf(partOfWait(session, wait)));
}

/** Whether the draft or the last page of replies has such a call. It tells a late answer from a wrong id. */
export function hasRecentCall(session: SessionData, matches: (part: ToolPart) => boolean): boolean {
  const { entries } = session.records;
  const { pageMessages } = FIXED_LIMITS;
  const hasMatch = (parts: Part[] = []): boolean => parts.filter(isToolPart).some(matches);
  if (hasMatch(session.draft?.parts)) return true;
  const replies = entries
    .before(Number.MAX_SAFE_INTEGER, pageMessages)
    .filter(({ role }) => role === "assistant");
  return fitPage(replies, pageMessages).items.some(({ position }) =>
    hasMatch(entries.get(position).message?.parts),
  );
}
