import { failSummary, isSummaryWanted, storeSummary } from "../core/context/summaries.ts";
import {
  nextStepSummary,
  nextSummary,
  SUMMARY_CALL_BYTES,
  type SummaryTrial,
  smallerSummary,
} from "../core/context/summary-request.ts";
import { MAX_CHARS_PER_TOKEN } from "../core/context/tokens.ts";
import { roomOf } from "../core/context/window.ts";
import { Fault } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Job } from "../core/session/jobs.ts";
import { refusalOf } from "../runners/provider-errors.ts";
import { withTimeLimit } from "../system/clock.ts";
import { causeOf } from "../system/log.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { Platform } from "./platform.ts";
import { PROMPT_COPIES } from "./run-files.ts";

/** A job that has died this often together with its object may be the cause of the crashes. */
const MAX_TRIES = 3;

interface SummaryContext {
  path: CommitPath;
  platform: Platform;
  hooks: Hooks;
}

/** Summarises one stretch of memory, and stores what came of it (M3). A later turn retries a failure. */
export async function runSummary(job: Job<"summary">, context: SummaryContext): Promise<void> {
  const { path, platform } = context;
  // workerd writes a commit only once the code yields. This try must be counted before it can kill the isolate.
  await platform.whenDurable();
  if (!isSummaryWanted(path.session, job)) return;
  const stop = new AbortController();
  let release = (): void => {};
  try {
    if (job.tries > MAX_TRIES) throw new Fault("The summary could not be begun.");
    const bytes = PROMPT_COPIES * MAX_CHARS_PER_TOKEN * roomOf(path.session) + SUMMARY_CALL_BYTES;
    release = await platform.heavyWork.reserve(platform, bytes, {
      waitMs: FIXED_LIMITS.heavyWaitMs,
    });
    let trial: SummaryTrial | null = {};
    while (trial && isSummaryWanted(path.session, job))
      trial = await trySummary(job, trial, context, stop.signal);
  } catch (error) {
    stop.abort();
    const sessionId = path.session.head.id;
    platform.log({ sessionId, event: "summary-failed", cause: causeOf(error) });
    path.commit((change) => failSummary(change, job));
  } finally {
    release();
  }
}

/** Makes one call to the summariser. Returns what to try next if it was refused, and null once it is stored. */
async function trySummary(
  job: Job<"summary">,
  trial: SummaryTrial,
  { path, platform, hooks }: SummaryContext,
  signal: AbortSignal,
): Promise<SummaryTrial | null> {
  const { session } = path;
  const next = job.stepsFrom
    ? nextStepSummary(session, job.stepsFrom, trial)
    : nextSummary(session, session.head.prompting.summarizing ?? 0, trial);
  if (!next || !hooks.summarize) throw new Fault("The summary could not be begun.");
  try {
    const { text, usage } = await withTimeLimit(
      platform,
      FIXED_LIMITS.summaryMs,
      hooks.summarize(next.request, signal),
      () => new Fault("The summariser took too long."),
    );
    path.commit((change) =>
      storeSummary(change, job, { text, covers: next.covers, usage, budget: trial.budget }),
    );
    return null;
  } catch (error) {
    const about = refusalOf(error);
    const smaller = about && smallerSummary(next, trial, about);
    if (smaller) return smaller;
    throw error;
  }
}
