import { hasOutput } from "../fold/fold.ts";
import type { Failure, Report, ReportResults } from "../protocol/reports.ts";
import type { Change } from "../session/change.ts";
import { openTurn } from "../session/open-turn.ts";
import { fitContext, setCut } from "./plan.ts";
import { reductionsOf } from "./reductions.ts";
import { noteGiven } from "./summaries.ts";
import { currentPlan, Window } from "./window.ts";
import { givenPrompt } from "./work.ts";

/** M2. Gives a runner a smaller prompt to try, or null if there is none. It is safe to repeat. */
export function reducePrompt(change: Change, report: Report<"reduce">): ReportResults["reduce"] {
  const { attempt } = openTurn(change);
  if (report.refusal === undefined) {
    // M4. The reply itself has outgrown the budget. That is no guess, so the cut is kept at once.
    const { contextId } = change.head.prompting;
    if (!attempt.trial) fitContext(change);
    if (change.head.prompting.contextId === contextId) return { given: null };
    noteGiven(change);
    return { given: givenPrompt(change) };
  }
  attempt.trial = reductionsOf(change, report.refusal)[(report.try ?? 1) - 1];
  attempt.refused = { tries: Number.MAX_SAFE_INTEGER };
  return { given: attempt.trial ? givenPrompt(change) : null };
}

/**
 * M2, for a runner that can only end its run on a refusal. If the run said nothing, another one
 * starts: first with the same prompt, and then with each smaller one. Returns whether one is to.
 */
export function retriesRefusal(change: Change, failure: Failure): boolean {
  const { attempt } = openTurn(change);
  const { tries = 0, first = failure } = attempt.refused ?? {};
  const { promptRefused } = first;
  const spoke = hasOutput(change.draft?.parts.slice(attempt.partsBeforeRun) ?? []);
  if (!promptRefused || !failure.promptRefused || spoke) return false;
  const refusal = promptRefused === true ? "other" : promptRefused;
  attempt.trial = tries === 0 ? undefined : reductionsOf(change, refusal)[tries - 1];
  if (tries > 0 && !attempt.trial) return false;
  attempt.refused = { tries: tries + 1, first };
  attempt.failure = undefined;
  return true;
}

/** The model has answered, so the prompt that it was given is the session's from now on. */
export function keepTrial(change: Change): void {
  const { attempt } = openTurn(change);
  const { trial, unread = [] } = attempt;
  if (!attempt.refused && unread.length === 0) return;
  attempt.refused = attempt.trial = attempt.unread = undefined;
  if (trial) {
    setCut(change, trial.cut);
    change.head.prompting.learntTokens = trial.learntTokens;
    attempt.clipTokens = trial.clipTokens;
  }
  const window = new Window(change, currentPlan(change));
  for (const { messageId, reason, file } of unread) {
    const link = window.links.find((candidate) => candidate.messageId === messageId);
    if (link) window.omit(link, reason, { file });
  }
  if (unread.length > 0) setCut(change, window.cut);
  noteGiven(change);
}
