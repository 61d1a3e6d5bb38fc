import { addJob, isCurrentJob, removeJob } from "../jobs/jobs.ts";
import { refuse } from "../protocol/errors.ts";
import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Empty, Usage } from "../protocol/types.ts";
import { addUsage } from "../protocol/usage.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { ContextPlan, ReplyLimits, Summary } from "../session/context.ts";
import type { Job } from "../session/jobs.ts";
import { openTurn } from "../session/open-turn.ts";
import type { Run } from "../session/turn.ts";
import { clipText } from "./clipping.ts";
import { hiddenEffects } from "./hidden-effects.ts";
import { findContext, setCut, setPlan } from "./plan.ts";
import { clipTokensOf, currentPlan, NO_FILES, roomOf, Window } from "./window.ts";

export const SUMMARY_JOB = "summary";

/** A summary is begun at this share of the budget, and leaves that one word for word. */
const DUE_SHARE = 0.85;
const KEPT_SHARE = 0.2;

/** After failures, turns go by before the next try: twice as many each time, up to this. */
const MAX_RETRY_TURNS = 16;

/** A learnt budget grows by this with each answered turn. */
const REGROWTH = 1.01;

/** Fits memory for a run that is starting, unless the run is to wait for a summary first (M3). */
export function planRun(change: Change): void {
  const { head, settings, now } = change;
  const turn = openTurn(change);
  const window = new Window(change, currentPlan(change)).trim();
  const room = roomOf(change);
  const wouldLose = window.tokens > room || hasGap(change, window);
  if (wouldLose && isSummaryAllowed(change)) beginSummary(change, window, room * KEPT_SHARE);
  if (wouldLose && head.prompting.summarizing !== null) {
    const { remote, limits } = settings;
    const waitMs = Math.min(
      FIXED_LIMITS.summaryWaitMs,
      (remote?.claimMs ?? Infinity) / 2,
      limits.stallMs / 2,
    );
    turn.phase = { name: "summarizing", until: now + waitMs };
    noteGiven(change);
  } else giveWindow(change, window);
}

/** How much longer the open run waits for a summary. */
export function summaryWaitMs({ head, now }: SessionData): number {
  const phase = head.turn?.phase;
  if (phase?.name !== "summarizing" || head.prompting.summarizing === null) return 0;
  return Math.min(Math.max(0, phase.until - now), FIXED_LIMITS.summaryWaitMs);
}

/** Lets the run go on, with the summary if it has come and otherwise with a cut. */
export function endSummaryWait(change: Change): void {
  const turn = openTurn(change);
  if (turn.phase.name !== "summarizing") return;
  turn.phase = { name: "running" };
  giveWindow(change, new Window(change, currentPlan(change)).trim());
}

function giveWindow(change: Change, window: Window): void {
  setCut(change, window.fit(roomOf(change)).cut);
  openTurn(change).run.promptSize = unclippedPromptSize(window);
  noteGiven(change);
}

/** The size of a prompt in which the reply's own parts have not been measured yet. */
export function unclippedPromptSize({ memoryTokens }: Window): Run["promptSize"] {
  return { memoryTokens, replyTokens: 0, replyParts: 0 };
}

/** Records what the attempt is given, so that its prompt can be built again later (M8). */
export function noteGiven(change: Change): void {
  const { prompt } = openTurn(change).attempt;
  const position = prompt.given?.position ?? change.head.memory.position;
  prompt.given = { contextId: change.head.prompting.contextId, position };
}

/** Between turns: marks a reply that is too large to give whole, and summarises ahead of need. */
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
  summarizeIfDue(change, window);
}

function summarizeIfDue(change: Change, window: Window): void {
  const room = roomOf(change);
  const isDue = window.tokens > room * DUE_SHARE || hasGap(change, window);
  if (isDue && isSummaryAllowed(change)) beginSummary(change, window, room * KEPT_SHARE);
}

/** Summarises all but the newest turn. */
export function summarizeOnRequest(change: Change): Empty {
  if (!change.settings.hasSummarizer) refuse("failed_precondition", "There is no summariser.");
  beginSummary(change, new Window(change, currentPlan(change)), 0);
  return {};
}

function isSummaryAllowed({ head, settings }: SessionData): boolean {
  const { summarizing, retryAtTurn } = head.prompting;
  return settings.hasSummarizer && summarizing === null && head.counts.turns >= retryAtTurn;
}

/** Whether something was cut that no summary covers. */
function hasGap(session: SessionData, { links }: Window): boolean {
  return (links[0]?.parent ?? 0) > (currentPlan(session).summary?.through ?? 0);
}

function beginSummary(change: Change, window: Window, keptTokens: number): void {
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
  summary: Summary;
  usage: Usage;
  /** The smaller budget that the request was answered with, after one that was too long. */
  budget?: number;
}

/** Stores one call's summary. The job goes on, as a new one, until it has reached its target. */
export function storeSummary(
  change: Change,
  job: Job,
  { summary, usage, budget }: MadeSummary,
): void {
  const { prompting } = change.head;
  if (change.head.life !== "live") return;
  prompting.uncounted = addUsage(prompting.uncounted, usage);
  if (!isSummaryWanted(change, job)) return;
  const plan = currentPlan(change);
  const { cut } = new Window(change, { ...plan, start: Math.max(plan.start, summary.through + 1) });
  const text = clipText(summary.text, clipTokensOf(roomOf(change)));
  const effects = cut.start === plan.start ? plan.effects : hiddenEffects(change, cut.start);
  setPlan(change, { ...cut, summary: { ...summary, text }, effects });
  prompting.summaryTokens = budget ?? prompting.summaryTokens;
  prompting.failures = Math.max(0, prompting.failures - 1);
  if (summary.through < (prompting.summarizing ?? 0))
    addJob(change, SUMMARY_JOB, { kind: "summary" });
  else prompting.summarizing = null;
}

/** Turns go on with a cut, and a later one tries again. */
export function failSummary(change: Change, job: Job): void {
  if (!isSummaryWanted(change, job)) return;
  const { prompting, counts } = change.head;
  prompting.summarizing = null;
  prompting.retryAtTurn = counts.turns + Math.min(2 ** prompting.failures++, MAX_RETRY_TURNS);
}

/** After a revert. A summary that is being made may cover what is now forgotten, so it is dropped. */
export function moveContext(change: Change): void {
  cancelSummary(change);
  findContext(change);
}

/**
 * Drops every summary that could cover the erased message at this position (D1). The session goes back
 * to the last summary that ends before it, and starts to summarise the rest again. If the message is
 * not `inMemory`, only other branches can hold it.
 */
export function dropSummariesFrom(change: Change, position: number, inMemory: boolean): void {
  const { head, records } = change;
  const { prompting } = head;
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
  if (!inMemory) return;
  const wasSummarizing = prompting.summarizing !== null;
  cancelSummary(change);
  prompting.retryAtTurn = 0;
  if (covers(plan, position)) setPlan(change, { ...plan, summary: earlier });
  if (wasSummarizing || covers(plan, position))
    summarizeIfDue(change, new Window(change, currentPlan(change)));
}

function covers({ summary }: ContextPlan, position: number): boolean {
  return summary !== null && summary.through >= position;
}

function cancelSummary(change: Change): void {
  if (change.head.prompting.summarizing === null) return;
  change.head.prompting.summarizing = null;
  removeJob(change, SUMMARY_JOB);
}
