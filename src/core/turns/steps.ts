import { fitContext } from "../context/plan.ts";
import { tryAfterRefusal } from "../context/refusals.ts";
import { noteGiven } from "../context/summaries.ts";
import { partTokens, sizeOfParts, sum } from "../context/tokens.ts";
import { roomOf, Window } from "../context/window.ts";
import { givenPrompt, planInUse, replyLimitsOf } from "../context/work.ts";
import { hasOutput } from "../fold/fold.ts";
import type { Failure, Report, StepAnswer } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import { openTurn } from "../session/open-turn.ts";

/**
 * Answers a runner that is about to call the model, or whose last call was refused. This is the one
 * place that decides what a step's prompt may hold. The report is safe to repeat.
 */
export function answerStep(change: Change, { refused }: Report<"step">): StepAnswer {
  if (refused) {
    const mayTry = tryAfterRefusal(change, refused.about, refused.count);
    if (!mayTry) return { action: "end" };
    return openTurn(change).attempt.prompt.refusal?.trial
      ? goWithNewPrompt(change)
      : { action: "go" };
  }
  return fitStep(change) ? goWithNewPrompt(change) : { action: "go" };
}

/**
 * For a runner that asks for no steps, and so can only end its run when the prompt is refused. If the
 * run said nothing, another one can try the next prompt (M2). Returns whether one should start.
 */
export function retriesRefusedRun(change: Change, failure: Failure): boolean {
  const { attempt, run } = openTurn(change);
  const { promptRefused } = failure;
  if (!promptRefused || hasOutput(change.draft?.parts.slice(run.firstPart) ?? [])) return false;
  const count = (attempt.prompt.refusal?.count ?? 0) + 1;
  return tryAfterRefusal(change, promptRefused === true ? "other" : promptRefused, count, failure);
}

/** Fits the context to what the reply has added. Returns whether the runner's prompt must change (M4). */
function fitStep(change: Change): boolean {
  const { attempt, run } = openTurn(change);
  const { memoryTokens, replyTokens, replyParts } = run.promptSize;
  const added = sizeOfParts(change.draft?.parts.slice(replyParts) ?? []);
  if (added.tokens === 0 && !added.files) return false;
  const { clipTokens, withoutFiles } = replyLimitsOf(change);
  const reply = replyTokens + added.tokens;
  const mustClip = reply > clipTokens || (withoutFiles === true && added.files !== undefined);
  const total = memoryTokens + Math.min(reply, clipTokens) + (added.files?.tokens ?? 0);
  if (total <= roomOf(change) || attempt.prompt.refusal?.trial) return mustClip;
  const before = attempt.prompt.given?.contextId;
  fitContext(change);
  noteGiven(change);
  return mustClip || attempt.prompt.given?.contextId !== before;
}

function goWithNewPrompt(change: Change): StepAnswer {
  const given = givenPrompt(change);
  const reply = given.messages.find(({ id }) => id === change.draft?.id);
  openTurn(change).run.promptSize = {
    memoryTokens: new Window(change, planInUse(change)).memoryTokens,
    replyTokens: sum(reply?.parts ?? [], partTokens),
    replyParts: change.draft?.parts.length ?? 0,
  };
  return { action: "go", given };
}
