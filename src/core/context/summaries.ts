import { addJob, isCurrentJob, removeJob } from "../jobs/jobs.ts";
import { refuse } from "../protocol/errors.ts";
import type { Empty, Usage } from "../protocol/types.ts";
import { addUsage } from "../protocol/usage.ts";
import type { Change, SessionData } from "../session/change.ts";
import {
  type ContextPlan,
  isSummaryBehind,
  type ReplyLimits,
  SUMMARIZING_STEPS,
  type Summary,
  WHOLE,
} from "../session/context.ts";
import type { Job } from "../session/jobs.ts";
import { openTurn } from "../session/open-turn.ts";
import { clipText } from "./clipping.ts";
import { hiddenEffects } from "./hidden-effects.ts";
import { findContext, setCut, setPlan } from "./plan.ts";
import { movedCut, newestTurn, olderSteps, stepsOf, turnAt } from "./step-cuts.ts";
import { foldedCut, KEPT_STEPS_SHARE, type NextSummary } from "./summary-request.ts";
import { sum } from "./tokens.ts";
import { clipTokensOf, currentPlan, NO_FILES, roomOf, Window } from "./window.ts";

export const SUMMARY_JOB = "summary";

/** A summary begins when the prompt reaches `DUE_SHARE` of the budget. It leaves `KEPT_SHARE` word for word. */
export const DUE_SHARE = 0.85;
export const KEPT_SHARE = 0.2;

/** The most turns to wait before retrying a failed summary. The wait doubles with each failure. */
const MAX_RETRY_TURNS = 16;

/** A learnt budget grows by this with each answered turn. */
const REGROWTH = 1.01;

/** Records what the attempt is given, so that its prompt can be built again later (M8). */
export function recordGivenPrompt(change: Change): void {
  const { prompt } = openTurn(change).attempt;
  const position = prompt.given?.position ?? change.head.memory.position;
  prompt.given = { contextId: change.head.prompting.contextId, position };
}

/** Between turns: marks a reply that is too large to give whole, and starts a summary before it is needed. */
export function planAfterTurn(change: Change, isAnswered: boolean, limits?: ReplyLimits): void {
  const { prompting } = change.head;
  if (isAnswered && prompting.learntTokens !== null) {
    const grown = Math.ceil(prompting.learntTokens * REGROWTH);
    prompting.learntTokens = grown * prompting.ratio < change.settings.contextTokens ? grown : null;
  }
  const window = new Window(change, currentPlan(change)).trim();
  const reply = window.links.filter(({ role }) => role === "assistant").slice(-1);
  if (limits) window.clipTo(limits.clipTokens, reply);
  if (limits?.withoutFiles) for (const link of reply) window.omit(link, "refused", NO_FILES);
  setCut(change, window.cut);
  // A long turn's steps are summarised now, so that a later send does not wait for that.
  const own = window.links.slice(window.earlier.length).filter(({ size }) => size.hasSteps);
  const isLong = sum(own, (link) => window.tokensOf(link)) > clipTokensOf(roomOf(change));
  if (!isSummaryAllowed(change)) return;
  if (isLong) beginStepSummary(change);
  else catchUpOnSteps(change);
  const room = roomOf(change);
  if (isSummaryDue(change, window)) beginSummary(change, window, room * KEPT_SHARE);
}

function summarizeIfDue(change: Change, window: Window): void {
  if (isSummaryDue(change, window) && isSummaryAllowed(change))
    beginSummary(change, window, roomOf(change) * KEPT_SHARE);
}

function isSummaryDue(session: SessionData, window: Window): boolean {
  return window.tokens > roomOf(session) * DUE_SHARE || hasGap(session, window);
}

/** Summarises all but the newest turn. */
export function summarizeOnRequest(change: Change): Empty {
  if (!change.settings.hasSummarizer) refuse("failed_precondition", "There is no summariser.");
  beginSummary(change, new Window(change, currentPlan(change)), 0);
  return {};
}

export function isSummaryAllowed({ head, settings }: SessionData): boolean {
  const { summarizing, retryAtTurn } = head.prompting;
  return settings.hasSummarizer && summarizing === null && head.counts.turns >= retryAtTurn;
}

/** Whether something was cut that no summary covers. */
export function hasGap(session: SessionData, { links }: Window): boolean {
  return (links[0]?.parent ?? 0) > (currentPlan(session).summary?.through ?? 0);
}

export function beginSummary(change: Change, window: Window, keptTokens: number): void {
  const { prompting } = change.head;
  const target = window.links[window.boundary(keptTokens)]?.parent ?? 0;
  if (target <= (currentPlan(change).summary?.through ?? 0)) return;
  if (prompting.summarizing === null) addJob(change, SUMMARY_JOB, { kind: "summary" });
  prompting.summarizing = Math.max(target, prompting.summarizing ?? 0);
}

/** Whether no revert, erasure or delete has come since this job began. */
export function isSummaryWanted(session: SessionData, job: Job): boolean {
  return session.head.prompting.summarizing !== null && isCurrentJob(session, job);
}

interface MadeSummary {
  text: string;
  covers: NextSummary["covers"];
  usage: Usage;
  /** The smaller budget that the request was answered with, after one that was too long. */
  budget?: number;
}

/** Stores one call's summary. If the target is not reached yet, a new job continues. */
export function storeSummary(
  change: Change,
  job: Job<"summary">,
  { text: whole, covers, usage, budget }: MadeSummary,
): void {
  const { prompting } = change.head;
  if (change.head.life !== "live") return;
  prompting.uncounted = addUsage(prompting.uncounted, usage);
  if (!isSummaryWanted(change, job)) return;
  const text = clipText(whole, clipTokensOf(roomOf(change)));
  prompting.summaryTokens = budget ?? prompting.summaryTokens;
  prompting.failures = Math.max(0, prompting.failures - 1);
  if ("steps" in covers) storeStepSummary(change, job, text, covers);
  else storeTurnSummary(change, { ...covers, text });
}

function storeTurnSummary(change: Change, summary: Summary): void {
  const { prompting } = change.head;
  const plan = currentPlan(change);
  const { cut } = new Window(change, { ...plan, start: Math.max(plan.start, summary.through + 1) });
  const effects = cut.start === plan.start ? plan.effects : hiddenEffects(change, cut.start);
  const steps = plan.steps && plan.steps.from > summary.through ? plan.steps : undefined;
  setPlan(change, { ...cut, summary, effects, steps });
  delete prompting.folding;
  continueSummary(change);
}

/** A job that summarises turns keeps its step cut out of the plan, whose own cut may be in a later turn. */
function storeStepSummary(
  change: Change,
  job: Job<"summary">,
  text: string,
  { from, steps: through, partial }: Extract<NextSummary["covers"], { from: number }>,
): void {
  const plan = currentPlan(change);
  const turn = turnAt(from, job.stepsFrom ? plan.steps : foldedCut(change));
  const shown = [...stepsOf(change, from, turn.cut)];
  const last = shown.findIndex(
    ({ end }) => end.messageId === through.messageId && end.parts === through.parts,
  );
  const steps = movedCut(change, turn, shown.slice(0, last + 1), { text, through, partial });
  if (!job.stepsFrom) change.head.prompting.folding = steps;
  else if ((plan.steps?.from ?? 0) <= from) setPlan(change, { ...plan, steps });
  continueSummary(change);
}

/** After each call: goes on with the turns that were asked for, and then with the steps that are cut. */
function continueSummary(change: Change): void {
  const { prompting } = change.head;
  if ((prompting.summarizing ?? 0) > (currentPlan(change).summary?.through ?? 0)) {
    addJob(change, SUMMARY_JOB, { kind: "summary" });
    return;
  }
  prompting.summarizing = null;
  catchUpOnSteps(change);
}

/** Begins a summary of the steps that are cut and in none, unless another summary is being made. */
export function catchUpOnSteps(change: Change): void {
  const { steps } = currentPlan(change);
  const isFree = change.settings.hasSummarizer && change.head.prompting.summarizing === null;
  if (isFree && steps && isSummaryBehind(steps)) beginStepSummary(change);
}

/**
 * Begins a summary of the newest turn's older steps, if it has any that need one. A plan has one step cut, so
 * an earlier turn keeps its cut until that turn is in the summary of turns.
 */
export function beginStepSummary(change: Change): void {
  const { steps } = currentPlan(change);
  const { from, cut } = steps ? turnAt(steps.from, steps) : newestTurn(change);
  const older = olderSteps([...stepsOf(change, from, cut)], roomOf(change) * KEPT_STEPS_SHARE);
  if (older.length === 0 && !(cut && isSummaryBehind(cut))) return;
  change.head.prompting.summarizing = SUMMARIZING_STEPS;
  addJob(change, SUMMARY_JOB, { kind: "summary", stepsFrom: from });
}

/** The open turn goes on without a summary, for twice as many steps after each failure. */
export function postponeSummaries({ head }: Change): void {
  const { turn, prompting } = head;
  if (turn)
    turn.attempt.summaryRetryStep = turn.steps + Math.min(2 ** prompting.failures, MAX_RETRY_TURNS);
}

/** Records a failed summary. Turns continue with a cut, and a later turn tries again. */
export function failSummary(change: Change, job: Job): void {
  if (!isSummaryWanted(change, job)) return;
  const { prompting, counts } = change.head;
  prompting.summarizing = null;
  postponeSummaries(change);
  prompting.retryAtTurn = counts.turns + Math.min(2 ** prompting.failures++, MAX_RETRY_TURNS);
}

/** After a revert. A summary that is being made may cover what is now forgotten, so it is dropped. */
export function moveContext(change: Change): void {
  cancelSummary(change);
  findContext(change);
}

/**
 * A turn that is continued may have been cut or summarised since it ended. The session then goes back to the
 * newest plan that gives its request word for word (R2). Returns whether the plan changed.
 */
export function uncoverRequest(change: Change, request: number): boolean {
  if (request === 0) return false;
  const { contexts, entries } = change.records;
  const hides = (plan: ContextPlan): boolean => plan.start > request || covers(plan, request);
  if ((change.head.prompting.summarizing ?? 0) >= request) cancelSummary(change);
  if (!hides(currentPlan(change))) return false;
  const forgotten = entries.forgotten();
  let earlier = { ...WHOLE, at: 0 };
  for (const record of contexts.from(0))
    if (record.at >= earlier.at && !forgotten.has(record.at) && !hides(record)) earlier = record;
  setPlan(change, earlier);
  return true;
}

/**
 * Drops every summary that could cover the erased message at this position (D1). The session goes back
 * to the last summary that ends before it, and starts to summarise the rest again. If the message is
 * not `inMemory`, only other branches can hold it.
 */
export function dropSummariesFrom(change: Change, position: number, inMemory: boolean): void {
  const { head, records } = change;
  const { prompting } = head;
  dropStepSummariesOf(change, position);
  const plan = currentPlan(change);
  const forgotten = records.entries.forgotten();
  let earlier: Summary | null = null;
  for (const record of records.contexts.from(0)) {
    const { summary, at } = record;
    if (!summary) continue;
    if (!covers(record, position)) {
      if (!forgotten.has(at) && summary.through >= (earlier?.through ?? 0)) earlier = summary;
    } else if (inMemory || forgotten.has(at)) {
      prompting.erasedThrough = Math.max(prompting.erasedThrough ?? 0, summary.through);
      records.contexts.put({ ...record, summary: null });
    }
  }
  if (inMemory) {
    const wasSummarizing = prompting.summarizing !== null;
    cancelSummary(change);
    prompting.retryAtTurn = 0;
    if (covers(plan, position)) setPlan(change, { ...plan, summary: earlier });
    if (wasSummarizing || covers(plan, position))
      summarizeIfDue(change, new Window(change, currentPlan(change)));
  }
  catchUpOnSteps(change);
}

/** A summary of steps is made from its own turn alone, so an erasure in another turn leaves it. */
function dropStepSummariesOf({ records }: Change, position: number): void {
  for (const record of records.contexts.from(0)) {
    const { steps } = record;
    if (!steps?.summary || steps.from > position) continue;
    if ((records.entries.find(steps.messageId) ?? Infinity) >= position)
      records.contexts.put({ ...record, steps: { ...steps, summary: null } });
  }
}

function covers({ summary }: ContextPlan, position: number): boolean {
  return summary !== null && summary.through >= position;
}

function cancelSummary(change: Change): void {
  delete change.head.prompting.folding;
  if (change.head.prompting.summarizing === null) return;
  change.head.prompting.summarizing = null;
  removeJob(change, SUMMARY_JOB);
}
