import { fitStep } from "../context/fit.ts";
import { recordModelUse, usageSoFar } from "../context/model-use.ts";
import { tryAfterRefusal } from "../context/refusals.ts";
import { givenPrompt } from "../context/work.ts";
import { hasOutput } from "../fold/fold.ts";
import { markFilesSeen, tellChangedFiles } from "../memory/workspace-notes.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Failure, Report, StepAnswer } from "../protocol/reports.ts";
import type { StepAdmission, User } from "../protocol/types.ts";
import type { Change, SessionData } from "../session/change.ts";
import { isRunLive } from "../session/head.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { endTurn } from "./ending.ts";
import { backOff, retryWaitMs } from "./retries.ts";
import { takeSteers } from "./steers.ts";
import { replyBytesOf, restartRun } from "./turns.ts";

const GO = { action: "go" } as const;
const PAUSE = { action: "pause" } as const;
const END = { action: "end" } as const;

/**
 * Answers a runner that is about to call the model. This is the one place that decides whether a step
 * may start, and what its prompt holds. The report is safe to repeat.
 */
export function answerStep(change: Change, report: Report<"step">): StepAnswer {
  const { prompt = "memory", refused, failed, model } = report;
  const turn = openTurn(change);
  if (prompt === "aside") return GO;
  // Later changes of model come with the call's output, so that asking for a step writes nothing.
  if (model?.id && change.head.prompting.model === undefined) recordModelUse(change, model);
  if (refused) {
    if (!tryAfterRefusal(change, refused.about, refused.count)) return END;
    return turn.attempt.prompt.refusal?.trial ? { ...GO, given: givenPrompt(change) } : GO;
  }
  if (failed && turn.phase.name !== "retrying") backOff(change, failed, { keepsRun: true });
  if (!isRunLive(change.head)) return END;
  if (retryWaitMs(change) > 0) return PAUSE;
  if (turn.phase.name === "retrying") turn.phase = { name: "running" };
  if (failIfAtStepLimit(change)) return END;
  const isFromMemory = prompt === "memory" && !turn.attempt.prompt.refusal?.trial;
  if (isFromMemory) tellChangedFiles(change);
  markFilesSeen(change);
  return isFromMemory ? prepareStep(change, report.number) : GO;
}

function prepareStep(change: Change, number: number | undefined): StepAnswer {
  const { run } = openTurn(change);
  // One of the AI SDK's async tools may still be running, and must not be cut or parted from its call.
  if (run.runningCalls.length === 0) {
    takeSteers(change);
    // The runner keeps all of its run's steps in memory, even those cut from the prompt. A new run
    // frees them (R1).
    if (replyBytesOf(change) - run.firstBytes > FIXED_LIMITS.runBytes) {
      restartRun(change);
      return END;
    }
  }
  const fit = fitStep(change);
  if (fit === "wait") return PAUSE;
  if (fit === "same" && (number === undefined || number !== run.givenAt)) return GO;
  run.givenAt = number;
  return { ...GO, given: givenPrompt(change) };
}

/** Fails the turn if it has made all the steps that it may (R6). Returns whether it has. */
export function failIfAtStepLimit(change: Change): boolean {
  const failure = stepLimitFailure(change, openTurn(change).steps);
  if (failure) endTurn(change, "failed", failure);
  return failure !== undefined;
}

export function stepLimitFailure({ settings }: SessionData, made: number): Failure | undefined {
  const { steps } = settings.limits;
  return made < steps
    ? undefined
    : { code: "step_limit", message: `The turn reached its limit of ${steps} steps.` };
}

/** What `admitStep` is asked before the open turn's next model call (R7). */
export function nextStepOf(session: SessionData): { user: User; step: StepAdmission } {
  const { id: turnId, steps } = openTurn(session);
  const step = { sessionId: session.head.id, turnId, step: steps + 1, usage: usageSoFar(session) };
  return { user: turnRecord(session, turnId).user, step };
}

/**
 * Handles a refused prompt for a runner that sends no `step` reports, and so has ended its run. If that run
 * produced no output, a new run can try a smaller prompt (M2). Returns whether one should start.
 */
export function trySmallerPrompt(change: Change, failure: Failure): boolean {
  const { attempt, run } = openTurn(change);
  const { promptRefused } = failure;
  if (!promptRefused || hasOutput(change.draft?.parts.slice(run.firstPart) ?? [])) return false;
  const count = (attempt.prompt.refusal?.count ?? 0) + 1;
  return tryAfterRefusal(change, promptRefused === true ? "other" : promptRefused, count, failure);
}
