import { effectRecord, keyStem, signaturesOfPart } from "../calls/ledger.ts";
import { putTask } from "../calls/task-records.ts";
import { deliverResult, fitsReply } from "../calls/task-results.ts";
import { requireTask } from "../calls/tasks.ts";
import { cancelWait, openWait } from "../calls/waits.ts";
import { REPEAT_WARNINGS } from "../calls/wording.ts";
import { patched } from "../fold/fold-part.ts";
import type { ToolPart } from "../fold/tool-parts.ts";
import { updateChild } from "../jobs/children.ts";
import type { Failure } from "../protocol/reports.ts";
import type { StepAdmission, User } from "../protocol/types.ts";
import { addUsage, addUsageByModel, subtractUsage } from "../protocol/usage.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Job } from "../session/jobs.ts";
import { turnRecord, userOfWait } from "../session/open-turn.ts";
import type { Spending } from "../session/tasks.ts";
import { type ChildWait, isChild, isOpen, openTasks, type Wait } from "../session/waits.ts";
import { addLateUsage } from "../turns/late-usage.ts";
import { nextStepOf, stepLimitFailure } from "../turns/steps.ts";
import { parkedApprovalOf } from "../view/read.ts";
import { abandonCutOffEffects, takeEffects } from "./ledger.ts";
import type { ChildReport, Order, ParentAnswer } from "./messages.ts";

// A session as the parent of others.

const TOO_LARGE = {
  status: "failed",
  errorText: "The agent's answer is too large to keep.",
} as const;

/** For the end of each commit. Starts the children that have room, and passes on changes of access. */
export function startAndUpdateChildren(change: Change): void {
  const { head, records, settings } = change;
  if (head.accessSeq === change.seq)
    for (const wait of records.waits.children()) updateChild(change, wait);
  if (!change.changedWaits.some(isChild)) return;
  const children = openTasks(records.waits).filter(isChild);
  let room =
    Math.max(1, settings.limits.children) -
    children.filter(({ task }) => task.child.isStarted).length;
  for (const { task, ...wait } of children) {
    if (task.child.isStarted || room-- <= 0) continue;
    const started = {
      ...wait,
      task: { ...task, child: { ...task.child, isStarted: true as const } },
    };
    records.waits.put(started);
    updateChild(change, started);
  }
}

/** What a child is to be told now, or null if it has been deleted. */
export function orderFor(
  session: SessionData,
  { childId, waitId, number }: Job<"child">,
): Order | null {
  const { head, records } = session;
  const wait = head.life === "live" ? records.waits.get(waitId) : undefined;
  if (!wait || !isChild(wait) || wait.task.child.isDeleted) return null;
  const { agent, input } = wait.task.child;
  const rootId = head.parent?.rootId ?? head.id;
  const decisions = approvalsOf(session, wait).flatMap(({ id, decision }) =>
    decision ? [[id, decision]] : [],
  );
  return {
    type: "work",
    childId,
    number,
    parent: { sessionId: head.id, rootId, agent, depth: (head.parent?.depth ?? 0) + 1, waitId },
    input,
    user: userOfWait(session, wait),
    isUnattended: head.turn?.id === wait.turnId && head.turn.isUnattended,
    access: { members: head.members, team: head.team },
    decisions: Object.fromEntries(decisions),
  };
}

/** For a child that has refused its order, which a retry would not change. */
export function failChild(change: Change, waitId: string, errorText: string): void {
  const wait = change.head.life === "live" ? change.records.waits.get(waitId) : undefined;
  if (wait && isChild(wait) && isOpen(wait))
    deliverResult(change, wait, { status: "failed", errorText });
}

/** Stores what a child reports, and says whether it may go on. */
export function takeReport(change: Change, report: ChildReport): ParentAnswer {
  const found = change.head.life === "live" ? change.records.waits.get(report.waitId) : undefined;
  if (!found || !isChild(found) || found.task.child.isDeleted) return { order: "delete" };
  if (report.number > found.task.child.counted.number) {
    const wait = withProgress(change, countSpending(change, found, report), report);
    change.records.waits.put(wait);
    takeEffects(change, wait, report);
    if (report.epoch > found.task.child.counted.epoch) abandonCutOffEffects(change, wait, report);
    if (isOpen(wait)) showApprovals(change, wait, report);
    const { result } = report;
    if (result && !wait.task.hasResult)
      deliverResult(change, wait, fitsReply(change, wait, result) ? result : TOO_LARGE);
  }
  // A result in a report that a newer one has overtaken was not taken, and does not end the work.
  return isOpen(requireTask(change, found.id)) ? {} : { order: "stop" };
}

/** Adds what the child has used since its last report to the turn that started it, even if that has ended (G5). */
function countSpending(change: Change, wait: ChildWait, report: ChildReport): ChildWait {
  const { head, records } = change;
  const { child } = wait.task;
  const { usage, usageByModel, steps, number, epoch } = report;
  const added = difference(report, child.counted);
  if (head.parent) head.parent.steps += added.steps;
  if (head.turn?.id === wait.turnId) {
    const { attempt } = head.turn;
    head.turn.steps += added.steps;
    attempt.usage = addUsage(attempt.usage, added.usage);
    if (Object.keys(usageByModel).length > 0)
      attempt.usageByModel = addUsageByModel(attempt.usageByModel, added.usageByModel);
  } else if (Object.keys(added.usage).length > 0) {
    const record = turnRecord(change, wait.turnId);
    const turn = {
      ...record.turn,
      usage: addUsage(record.turn.usage, added.usage),
      usageByModel: addUsageByModel(record.turn.usageByModel, added.usageByModel),
    };
    records.turns.put({ ...record, turn });
    addLateUsage(change, turn.id, added.usage);
    change.emit({ type: "turn-changed", turn });
  }
  return {
    ...wait,
    task: {
      ...wait.task,
      child: { ...child, counted: { usage, usageByModel, steps, number, epoch } },
    },
  };
}

function difference(now: Spending, before: Spending): Spending {
  const earlier = new Map(Object.entries(before.usageByModel));
  const byModel = Object.entries(now.usageByModel).map(([id, usage]) => [
    id,
    subtractUsage(usage, earlier.get(id)),
  ]);
  return {
    usage: subtractUsage(now.usage, before.usage),
    usageByModel: Object.fromEntries(byModel),
    steps: now.steps - before.steps,
  };
}

function withProgress(
  change: Change,
  wait: ChildWait,
  { progress, result }: ChildReport,
): ChildWait {
  const isSame = JSON.stringify(progress) === JSON.stringify(wait.task.progress);
  if (!progress || isSame || result || !isOpen(wait)) return wait;
  const shown = { ...wait, task: { ...wait.task, progress } };
  putTask(change, shown);
  return shown;
}

/** Shows a child's open approvals as parked approvals of this session. Decisions are passed back down (G4). */
function showApprovals(change: Change, parent: ChildWait, { approvals }: ChildReport): void {
  const { id: childWaitId, turnId, messageId } = parent;
  const asked = new Map(approvals.map((part) => [part.approval?.id ?? "", part]));
  for (const wait of approvalsOf(change, parent)) {
    if (asked.has(wait.id)) continue;
    if (isOpen(wait)) cancelWait(change, wait);
    else change.records.waits.delete(wait.id);
  }
  for (const [id, part] of asked) {
    if (change.records.waits.get(id)) continue;
    const saved = {
      part: withReplayWarning(change, parent, part),
      savedAt: change.now,
      isAnnounced: true,
    };
    const wait: Wait = {
      id,
      kind: "approval",
      status: "background",
      turnId,
      messageId,
      toolCallId: part.toolCallId,
      saved,
      childWaitId,
      user: parent.user,
    };
    openWait(change, wait);
    change.emit({ type: "approval-parked", approval: parkedApprovalOf(change, wait, false) });
  }
}

/** A child does not know what its siblings have done, so the root says that approving would only replay a result (E11). */
function withReplayWarning(session: SessionData, { turnId }: ChildWait, part: ToolPart): ToolPart {
  const { requestReason = "" } = part.approval ?? {};
  if (session.head.parent || part.effectId) return part;
  const { inputId } = turnRecord(session, turnId).turn;
  const call = signaturesOfPart(part);
  const earlier = session.records.effects.ofCallInInput(
    inputId,
    call,
    keyStem(session, inputId, call),
  );
  const isReplayed = earlier.some(
    ({ id, status }) => status === "done" && !effectRecord(session, id).effect.repeatable,
  );
  const approval = {
    ...part.approval,
    requestReason: `${REPEAT_WARNINGS.replay} ${requestReason}`.trim(),
  };
  return isReplayed ? patched(part, { approval }) : part;
}

function approvalsOf({ records }: SessionData, { id, messageId }: Wait): Wait[] {
  return records.waits.ofReply(messageId).filter(({ childWaitId }) => childWaitId === id);
}

/** What the root's `admitStep` is asked before a child's step, or why there is no need to ask (R7). */
export function childStepOf(
  session: SessionData,
  waitId: string,
): { user: User; step: StepAdmission } | { refusal: Failure } {
  const wait = session.records.waits.get(waitId) as ChildWait;
  const { turn } = turnRecord(session, wait.turnId);
  const user = userOfWait(session, wait);
  const isOwnTurn = session.head.turn?.id === turn.id;
  // The turn's step count ended with the turn, so a child in the background gets the whole limit.
  const step = {
    sessionId: session.head.id,
    turnId: turn.id,
    step: wait.task.child.counted.steps + 1,
    usage: turn.usage ?? {},
  };
  const next = isOwnTurn ? nextStepOf(session) : { user, step };
  const refusal = stepLimitFailure(session, next.step.step - 1);
  return refusal ? { refusal } : next;
}
