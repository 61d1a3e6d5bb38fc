import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Change, SessionData } from "../session/change.ts";
import { isSummaryBehind, SUMMARIZING_STEPS } from "../session/context.ts";
import { openTurn } from "../session/open-turn.ts";
import { setCut } from "./plan.ts";
import { dropOldestSteps } from "./step-cuts.ts";
import {
  beginStepSummary,
  beginSummary,
  catchUpOnSteps,
  DUE_SHARE,
  hasGap,
  isSummaryAllowed,
  KEPT_SHARE,
  postponeSummaries,
  recordGivenPrompt,
  uncoverRequest,
} from "./summaries.ts";
import { clipTokensOf, currentPlan, draftSizeOf, roomOf, Window } from "./window.ts";

// Fitting the open turn's prompt to the budget: when a run starts, and again before each step.

/**
 * Steps without a summary are cut down to this share of the budget, so that the next few prompts extend this
 * one.
 */
const KEPT_BY_STEP_CUT = 0.9;

/** Fits memory for a run that is starting, unless the run is to wait for a summary first (M3). */
export function planRun(change: Change): void {
  const { head, settings, now } = change;
  let window = windowOf(change);
  if (uncoverRequest(change, window.request)) window = windowOf(change);
  const room = roomOf(change);
  const needsCut = window.tokens > room || hasGap(change, window);
  if (needsCut && (isSummaryAllowed(change) || head.prompting.summarizing === SUMMARIZING_STEPS))
    beginSummary(change, window, room * KEPT_SHARE);
  if (needsCut && head.prompting.summarizing !== null) {
    const { remote, limits } = settings;
    const waitMs = Math.min(
      FIXED_LIMITS.summaryWaitMs,
      (remote?.claimMs ?? Infinity) / 2,
      limits.stallMs / 2,
    );
    openTurn(change).phase = { name: "summarizing", until: now + waitMs };
    recordGivenPrompt(change);
  } else recordRunPrompt(change, cutToFit(change, window));
}

/** How much longer the open run waits for a summary. */
export function summaryWaitMs({ head, now, settings }: SessionData): number {
  const phase = head.turn?.phase;
  if (phase?.name !== "summarizing" || head.prompting.summarizing === null) return 0;
  // The clock may have been set back.
  const longest = Math.max(FIXED_LIMITS.summaryWaitMs, settings.limits.retryMs);
  return Math.min(Math.max(0, phase.until - now), longest);
}

/** Lets a run start, with the summary if it has come and otherwise with a cut. */
export function endSummaryWait(change: Change): void {
  const turn = openTurn(change);
  if (turn.phase.name !== "summarizing") return;
  turn.phase = { name: "running" };
  if (change.head.prompting.summarizing !== null) postponeSummaries(change);
  recordRunPrompt(change, cutToFit(change, windowOf(change)));
}

/**
 * Fits the prompt to what the reply has added (R1, R2). Older turns and then older steps are
 * summarised before anything is cut. Returns whether the runner can keep its prompt, needs a new one,
 * or must wait for a summary first.
 */
export function fitStep(change: Change): "same" | "new" | "wait" {
  const turn = openTurn(change);
  const room = roomOf(change);
  const { version, memoryTokens } = turn.run.prompt;
  const { steps } = currentPlan(change);
  const draft = draftSizeOf(change, steps);
  const isBehind = steps !== undefined && isSummaryBehind(steps);
  const hasRoom =
    memoryTokens !== null &&
    memoryTokens + draft.tokens <= room * (draft.tokens > 0 ? DUE_SHARE : 1);
  const needsNoChange = hasRoom && draft.files.length === 0 && !(isBehind && maySummarize(change));
  if (needsNoChange && turn.phase.name === "running" && version === promptVersion(change))
    return "same";

  const window = windowOf(change);
  if (maySummarize(change) && (isBehind || window.tokens > room * DUE_SHARE))
    beginNextSummary(change, window);
  const isSummarizingSteps = change.head.prompting.summarizing === SUMMARIZING_STEPS;
  if ((window.tokens > room || (isBehind && isSummarizingSteps)) && waitsForSummary(change))
    return "wait";
  turn.phase = { name: "running" };
  recordRunPrompt(change, cutToFit(change, window));
  return turn.run.prompt.version === version ? "same" : "new";
}

function windowOf(session: SessionData): Window {
  return new Window(session, currentPlan(session)).trim();
}

function maySummarize(session: SessionData): boolean {
  const { steps, attempt } = openTurn(session);
  // A turn's first step follows what `planRun` decided.
  const hasStepped = steps > 0 || currentPlan(session).steps !== undefined;
  const isDue =
    attempt.summaryRetryStep === undefined ? hasStepped : steps >= attempt.summaryRetryStep;
  return session.settings.hasSummarizer && isDue;
}

function beginNextSummary(change: Change, window: Window): void {
  const { prompting } = change.head;
  const room = roomOf(change);
  const draftTokens = window.tokens - window.memoryTokens;
  // If the draft alone fills the share that is kept word for word, all older turns are summarised.
  const keptTokens = draftTokens > room * KEPT_SHARE ? 0 : room * KEPT_SHARE;
  catchUpOnSteps(change);
  if (prompting.summarizing === null) beginSummary(change, window, keptTokens);
  if (prompting.summarizing === null) beginStepSummary(change);
}

/** A step waits for `retryMs` at most, however many summaries it needs. */
function waitsForSummary(change: Change): boolean {
  const { head, now, settings } = change;
  const turn = openTurn(change);
  if (head.prompting.summarizing === null || !maySummarize(change)) return false;
  if (turn.phase.name !== "summarizing")
    turn.phase = { name: "summarizing", until: now + settings.limits.retryMs };
  if (summaryWaitMs(change) > 0) return true;
  postponeSummaries(change);
  return false;
}

/** Cuts older turns, then older steps, and last of all clips what is left. Returns the window that fits. */
function cutToFit(change: Change, given: Window): Window {
  const room = roomOf(change);
  setCut(change, given.fit(room).cut);
  if (given.tokens <= room) return given;
  dropOldestSteps(change, given.tokens - room * KEPT_BY_STEP_CUT);
  const window = windowOf(change);
  if (window.tokens > room) window.clipTo(clipTokensOf(room));
  setCut(change, window.cut);
  return window;
}

function recordRunPrompt(change: Change, { memoryTokens }: Window): void {
  openTurn(change).run.prompt = { version: promptVersion(change), memoryTokens };
  recordGivenPrompt(change);
}

/** A value that changes whenever the next prompt is not just the last one with new steps appended. */
function promptVersion(session: SessionData): string {
  const { prompting, memory, erasedSeq } = session.head;
  const { clippedSteps, droppedFiles } = draftSizeOf(session, currentPlan(session).steps);
  return [prompting.contextId, memory.position, erasedSeq, clippedSteps, droppedFiles].join();
}
