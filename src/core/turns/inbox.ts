import { moveTaskToBackground } from "../calls/tasks.ts";
import { trackUnannouncedCall } from "../calls/unannounced.ts";
import { WAIT_POLICIES } from "../calls/wait-policies.ts";
import { mayAnswerWait } from "../calls/waits.ts";
import { addScheduleJob, scheduleJob } from "../schedules/schedules.ts";
import type { Change } from "../session/change.ts";
import { hasItemsAhead, type InboxItem, inboxItems, removeFromInbox } from "../session/inbox.ts";
import { toolPartsOf } from "../session/open-turn.ts";
import { mustExist, type QueuedInput } from "../session/records.ts";
import { isTask, type Wait } from "../session/waits.ts";
import { waitsOnlyForTasks } from "../view/waits.ts";
import { interruptTurn } from "./ending.ts";
import { enqueue, queuedInput, storeQueuedInputs, withdrawInput } from "./queue.ts";
import { addResultJob, resultJobKey, resultsToReport } from "./results.ts";
import { resumeAfterBackOff } from "./retries.ts";
import { steerableTurnId } from "./steers.ts";
import { startRun, startTurn, startWaitTurn } from "./turns.ts";

export type WhenBusy = "queue" | "interrupt" | "reject" | "steer";

/**
 * Starts or resumes whatever is next. It runs at the end of every commit, so a rule only has to add
 * to the inbox, answer a wait or end a turn.
 */
export function takeNext(change: Change): void {
  const { head } = change;
  if (head.hold) storeQueuedInputs(change);
  const phase = head.turn?.phase;
  if (phase?.name === "waiting") resumeOrYield(change);
  if (phase?.name === "backing-off") resumeAfterBackOff(change, phase.until);
  if (head.turn || head.crash) return;
  const item = head.inbox.find((candidate) => mayStart(change, candidate));
  if (item) start(change, item);
}

/** Starts a new input's turn if nothing is ahead of it, and otherwise queues it (T1). */
export function submitInput(change: Change, queued: QueuedInput, whenBusy: WhenBusy): void {
  const { head } = change;
  if (whenBusy !== "interrupt" && !head.turn && hasItemsAhead(head)) takeNext(change);
  // An input that starts at once is never written as queued, which saves rows on every ordinary turn.
  if (head.turn)
    enqueue(
      change,
      queued,
      whenBusy === "steer" ? steerableTurnId(change, queued.user) : undefined,
    );
  else startTurn(change, queued);
}

/** A waiting turn runs again once no wait is blocking (E5). To take a steer, it leaves its tasks in the background (G6). */
function resumeOrYield(change: Change): void {
  const blocking = change.records.waits.withStatus("blocking");
  const isSteered = inboxItems(change.head, "input").some(
    ({ steersTurnId }) => steersTurnId === change.head.turn?.id,
  );
  if (blocking.length === 0 || (isSteered && blocking.every(isTask))) {
    for (const wait of blocking.filter(isTask)) moveTaskToBackground(change, wait);
    resumeTurn(change);
  } else if (mustYieldToInbox(change, blocking)) interruptTurn(change, null);
}

function resumeTurn(change: Change): void {
  startRun(change);
  for (const { state, toolCallId } of toolPartsOf(change)) {
    if (state === "approval-responded") trackUnannouncedCall(change, toolCallId);
  }
}

/**
 * Whether a waiting turn must end, with its waits in the background, so that the next item in the inbox can
 * start (O3, W3).
 */
function mustYieldToInbox(change: Change, blocking: Wait[]): boolean {
  const [next] = change.head.inbox;
  const policies = blocking.map(({ kind }) => WAIT_POLICIES[kind]);
  if (policies.some(({ onInterrupt }) => onInterrupt === "cancel")) return false;
  if (next?.kind !== "input") return next?.kind === "wait";
  // An input waits for children, unless one of them waits for a person (G6).
  if (blocking.every(isTask))
    return policies.some(({ yieldsToInput }) => yieldsToInput) || !waitsOnlyForTasks(change);
  const { user, input } = queuedInput(change, next.inputId);
  return input.to === "agent" || !blocking.some((wait) => mayAnswerWait(change, wait, user));
}

function mayStart(change: Change, item: InboxItem): boolean {
  const { head, records } = change;
  // During a takeover, only a person's decision can start a turn (O5).
  if (head.hold) {
    return (
      item.kind === "wait" && records.waits.get(item.waitId)?.decision?.decidedBy !== undefined
    );
  }
  // A firing or a result that `admit` has refused backs off by itself, and must not hold up the others.
  if (item.kind === "result") {
    const [first] = resultsToReport(change, item.waitId);
    return (
      first?.id === item.waitId &&
      records.jobs.get(resultJobKey(item.waitId))?.failingSince === undefined
    );
  }
  return (
    item.kind !== "schedule" ||
    scheduleJob({ records }, item.scheduleId)?.failingSince === undefined
  );
}

function start(change: Change, item: InboxItem): void {
  switch (item.kind) {
    case "wait":
      removeFromInbox(change.head, "wait", item.waitId);
      startWaitTurn(change, mustExist(change.records.waits.get(item.waitId), "a wait"));
      break;
    case "input": {
      const queued = queuedInput(change, item.inputId);
      withdrawInput(change, item.inputId);
      startTurn(change, queued);
      break;
    }
    case "result":
      addResultJob(change, item.waitId);
      break;
    case "schedule":
      // A firing must first pass `admit`, which awaits. So a job starts its turn, and removes the item.
      if (!scheduleJob(change, item.scheduleId)) addScheduleJob(change, item.scheduleId);
      break;
    default:
      item satisfies never;
  }
}
