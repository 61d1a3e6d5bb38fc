import type { Failure, Refusal } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import { openTurn } from "../session/open-turn.ts";
import { setCut } from "./plan.ts";
import { reductionsOf } from "./reductions.ts";
import { recordGivenPrompt } from "./summaries.ts";
import { currentPlan, Window } from "./window.ts";

/**
 * Chooses the next prompt after the provider has refused `count` in a row (M2). The first retry has
 * the same prompt, and each later one a smaller trial. Returns false if nothing is left to try.
 */
export function tryAfterRefusal(
  change: Change,
  about: Refusal,
  count: number,
  failure?: Failure,
): boolean {
  const { attempt, run } = openTurn(change);
  // The first error is the most informative, so its `about` and `failure` are kept.
  const first = attempt.prompt.refusal ?? { about, failure };
  if (attempt.prompt.refusal?.isFinal) return false;
  const trial = count > 1 ? reductionsOf(change, first.about)[count - 2] : undefined;
  attempt.prompt.refusal = { about: first.about, failure: first.failure, count, trial };
  if (trial) run.prompt = { version: "trial", memoryTokens: null };
  if (count === 1 || trial) return true;
  attempt.prompt.refusal.isFinal = true;
  return false;
}

/** The model has answered, so the prompt that it was given is the session's from now on. */
export function keepTrial(change: Change): void {
  const { prompt } = openTurn(change).attempt;
  const { refusal, unread = [] } = prompt;
  if (!refusal && unread.length === 0) return;
  prompt.refusal = prompt.unread = undefined;
  if (refusal?.trial) {
    setCut(change, refusal.trial.cut);
    const { learntTokens, limits } = refusal.trial;
    // With a budget that fits, later steps are summarised and need not be clipped (R2).
    const hasLearnt = learntTokens !== change.head.prompting.learntTokens;
    change.head.prompting.learntTokens = learntTokens;
    prompt.limits = hasLearnt ? { ...limits, forAllSteps: undefined } : limits;
  }
  const window = new Window(change, currentPlan(change));
  for (const { messageId, reason, file } of unread) {
    const link = window.links.find((candidate) => candidate.messageId === messageId);
    if (link) window.omit(link, reason, { file });
  }
  if (unread.length > 0) setCut(change, window.cut);
  recordGivenPrompt(change);
}
