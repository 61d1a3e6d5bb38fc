import { abandonRunningCalls, endOpenText } from "../calls/closing.ts";
import { countCutStep } from "../context/model-use.ts";
import { currentStep } from "../fold/fold-part.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { addJob, removeJob } from "../jobs/jobs.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import { redact } from "../protocol/redact.ts";
import type { Failure } from "../protocol/reports.ts";
import type { Part } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { inboxItems } from "../session/inbox.ts";
import { announcesTool, emitOutput, openTurn } from "../session/open-turn.ts";
import { mustExist } from "../session/records.ts";
import { endTurn } from "./ending.ts";
import { releaseRun } from "./lease.ts";
import { startRun } from "./turns.ts";

// Making a step again after a temporary failure (R4, R10).

const FIRST_WAIT_MS = 1_000;

/** The back-off doubles up to this share of the time that a step may be retried for. */
const LONGEST_WAIT_SHARE = 1 / 12;

const BACK_OFF_JOB = "back-off";

/**
 * Sets the time of the next try, or fails the turn if none is left. With `keepsRun`, the live run stays alive
 * through a short wait.
 */
export function backOff(change: Change, given: Failure, { keepsRun }: { keepsRun: boolean }): void {
  const { now } = change;
  const turn = openTurn(change);
  const failure = {
    ...given,
    message: redact(given.message),
    cause: given.cause && redact(given.cause),
  };
  const { since = now, count = 0 } = turn.attempt.retry ?? {};
  turn.attempt.retry = { since, count: count + 1, failure };
  const longest = Math.max(FIRST_WAIT_MS, retryBudgetMs(change) * LONGEST_WAIT_SHARE - 1);
  const waitMs = Math.ceil(
    Math.max(Math.min(FIRST_WAIT_MS * 2 ** count, longest), failure.retryAfterMs ?? 0),
  );
  const until = now + waitMs;
  if (failIfPastRetryBudget(change, until)) return;
  change.logLines.push({ event: "step-retry", turnId: turn.id, waitMs, cause: failure.cause });
  if (keepsRun && (waitMs < FIXED_LIMITS.pauseMs || turn.run.runningCalls.length > 0)) {
    turn.phase = { name: "retrying", until };
    return;
  }
  turn.phase = { name: "backing-off", until };
  releaseRun(change);
  // The job does nothing. The commit that starts it ends by resuming the turn.
  addJob(change, BACK_OFF_JOB, { kind: "back-off" }, until);
}

/** Runs at the end of each commit while the turn backs off. Starts the next run once `until` has come. */
export function resumeAfterBackOff(change: Change, until: number): void {
  const isDue = change.now >= until;
  if (!isDue && !failIfPastRetryBudget(change, until)) return;
  removeJob(change, BACK_OFF_JOB);
  if (isDue) startRun(change);
}

/** How much longer the live run waits before its next try. */
export function retryWaitMs({ head, now }: SessionData): number {
  const phase = head.turn?.phase;
  return phase?.name === "retrying" ? Math.max(0, phase.until - now) : 0;
}

function failIfPastRetryBudget(change: Change, until: number): boolean {
  const { since, failure } = mustExist(openTurn(change).attempt.retry, "a retry");
  if (until <= since + retryBudgetMs(change)) return false;
  endTurn(change, "failed", failure);
  return true;
}

/**
 * An unattended turn gets the shorter limit once an input is queued, because a person is then waiting for it.
 */
function retryBudgetMs(session: SessionData): number {
  const { retryMs, unattendedRetryMs } = session.settings.limits;
  const isAwaited = !openTurn(session).isUnattended || inboxItems(session.head, "input").length > 0;
  return isAwaited ? retryMs : unattendedRetryMs;
}

/**
 * Retries a run that a temporary failure ended, or fails the turn if time is up. Returns false if the step is
 * not safe to retry, or the failure is not temporary.
 */
export function tryRetryFailedRun(change: Change, failure: Failure): boolean {
  const { settings, draft } = change;
  const { run, isUnattended } = openTurn(change);
  if (!failure.temporary) return false;
  const parts = draft?.parts ?? [];
  const start = run.isInStep ? currentStep(parts) : parts.length;
  const step = parts.slice(settings.actsUnasked ? run.firstPart : start);
  const showsText = step.some((part) => part.type === "text" && part.text !== "");
  if (step.some((part) => mayHaveActed(change, part))) return false;
  if (showsText && !settings.autoContinue && !isUnattended) return false;
  countCutStep(change);
  abandonRunningCalls(change);
  if (showsText) endOpenText(change);
  else if (run.isInStep) emitOutput(change, [{ type: "reset-step" }]);
  openTurn(change).attempt.countedParts = change.draft?.parts.length ?? 0;
  backOff(change, failure, { keepsRun: false });
  return true;
}

/** Whether making this part's step again could repeat a call that the session cannot block (R10). */
function mayHaveActed(session: SessionData, part: Part): boolean {
  if (session.settings.actsUnasked) return true;
  if (!isToolPart(part)) return false;
  return (
    part.providerExecuted === true ||
    (part.state !== "input-streaming" && !announcesTool(session, part))
  );
}
