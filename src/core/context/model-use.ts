import { hasOutput } from "../fold/fold.ts";
import { currentStep } from "../fold/fold-part.ts";
import { isToolPart } from "../fold/tool-parts.ts";
import { fingerprint } from "../protocol/fingerprint.ts";
import type { ModelUse } from "../protocol/reports.ts";
import type { Outcome, Usage } from "../protocol/types.ts";
import { addUsage, addUsageByModel } from "../protocol/usage.ts";
import type { Change, SessionData } from "../session/change.ts";
import { openTurn, turnRecord } from "../session/open-turn.ts";
import { RESUMED_CALL_PREFIX } from "../session/waits.ts";
import { partTokens, sum } from "./tokens.ts";
import { currentPlan, Window } from "./window.ts";

/**
 * The accepted ratios of counted to estimated tokens. A ratio outside them is more likely a server's
 * miscount.
 */
const RATIOS = { least: 0.5, most: 4 };

/**
 * A small prompt is mostly fixed costs, so it is no sample. A small change in the ratio would move the cut
 * for no gain.
 */
const MIN_SAMPLE_TOKENS = 500;
const MIN_CHANGE = 0.1;

/** Records what the runner reports of its model. An unchanged value causes no write (M4, M8). */
export function recordModelUse(change: Change, use: ModelUse): void {
  const { prompting } = change.head;
  const { id, answeredBy, instructions, overheadTokens, sample, unread } = use;
  if (id !== undefined && id !== prompting.model) {
    if (prompting.model !== undefined) Object.assign(prompting, { ratio: 1, learntTokens: null });
    prompting.model = id;
  }
  const given = openTurn(change).attempt.prompt;
  given.model = answeredBy ?? given.model ?? id;
  if (instructions !== undefined) {
    const instructionsId = fingerprint(instructions).slice(0, 32);
    if (instructionsId !== prompting.instructionsId) {
      const since = change.head.counts.positions;
      change.records.instructions.put({ id: instructionsId, text: instructions, since });
    }
    prompting.instructionsId = openTurn(change).attempt.prompt.instructionsId = instructionsId;
  }
  if (overheadTokens !== undefined) prompting.overhead = overheadTokens;
  if (unread) openTurn(change).attempt.prompt.unread = unread;
  if (!sample || sample.estimated < MIN_SAMPLE_TOKENS) return;
  const ratio = sample.counted / sample.estimated;
  const hasChanged = Math.abs(ratio / prompting.ratio - 1) > MIN_CHANGE;
  if (hasChanged && ratio >= RATIOS.least && ratio <= RATIOS.most) prompting.ratio = ratio;
}

/** Adds what no provider reported to an attempt that is ending: a cut step, and summaries (M7). */
export function completeUsage(change: Change, outcome: Outcome): void {
  const { attempt } = openTurn(change);
  const { prompting } = change.head;
  attempt.usage = addUsage(attempt.usage, prompting.uncounted);
  prompting.uncounted = {};
  // A call that failed with no output was turned down. One that was cut off has been read, and is billed.
  if (outcome !== "completed") countCutStep(change, outcome !== "failed" && awaitsModel(change));
}

/** Adds an estimate for a step that ended before its provider reported anything. */
export function countCutStep(change: Change, isCallUnderWay = false): void {
  const { attempt, run } = openTurn(change);
  const usage = cutStepUsage(change, isCallUnderWay);
  if (!usage.estimated) return;
  const { model } = attempt.prompt;
  attempt.usage = addUsage(attempt.usage, usage);
  run.stepUsage = addUsage(run.stepUsage, usage);
  if (model) attempt.usageByModel = addUsageByModel(attempt.usageByModel, { [model]: usage });
}

/** What the open turn has used so far, with the summaries that it has waited for. */
export function usageSoFar(session: SessionData): Usage {
  const { id, attempt } = openTurn(session);
  const earlier = addUsage(turnRecord(session, id).turn.usage, session.head.prompting.uncounted);
  return addUsage(earlier, attempt.usage);
}

/** Whether the run has most likely called the model, and had no usage for that call. Storing this would cost a row a step. */
function awaitsModel(session: SessionData): boolean {
  const { activity, run } = openTurn(session);
  const parts = session.draft?.parts ?? [];
  const step = parts.slice(Math.max(currentStep(parts), run.firstPart));
  const hasAnswered = run.stepUsage !== undefined || (hasOutput(step) && !step.some(isToolPart));
  return session.head.prompting.model !== undefined && activity?.kind === "model" && !hasAnswered;
}

function cutStepUsage(change: Change, isCallUnderWay: boolean): Usage {
  const parts = change.draft?.parts ?? [];
  const start = currentStep(parts);
  const step = parts.slice(start);
  // A reply that marks no steps may not come from a model at all.
  // A step that the session made from saved calls does not come from one either.
  const isSaved = step.some(
    (part) => isToolPart(part) && part.toolCallId.startsWith(RESUMED_CALL_PREFIX),
  );
  const hasUncounted = start > openTurn(change).attempt.countedParts && hasOutput(step) && !isSaved;
  if (!hasUncounted && !isCallUnderWay) return {};
  const { ratio, overhead } = change.head.prompting;
  const output = hasUncounted ? sum(step, partTokens) : 0;
  const input = new Window(change, currentPlan(change)).tokens + overhead - output;
  return {
    inputTokens: Math.ceil(Math.max(0, input) * ratio),
    outputTokens: Math.ceil(output * ratio),
    estimated: true,
  };
}
