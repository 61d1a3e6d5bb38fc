import { nextSummary } from "../core/prompt/summary-request.ts";
import { MAX_CHARS_PER_TOKEN } from "../core/prompt/tokens.ts";
import { roomOf } from "../core/prompt/window.ts";
import { Fault } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { failSummary, isSummaryWanted, storeSummary } from "../core/rules/summaries.ts";
import type { Job } from "../core/session/jobs.ts";
import { withTimeLimit } from "../runners/clock.ts";
import { causeOf } from "../runners/log.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { Platform } from "./platform.ts";
import { PROMPT_COPIES } from "./run-files.ts";

/** A job that has died this often with its object may be what kills it. */
const MAX_TRIES = 3;

/** M3. Makes one call to the summariser, and stores what came of it. A failure is not retried here. */
export async function runSummary(
  job: Job,
  { path, platform, hooks }: { path: CommitPath; platform: Platform; hooks: Hooks },
): Promise<void> {
  if (!isSummaryWanted(path.session, job)) return;
  const stop = new AbortController();
  let release = (): void => {};
  try {
    // F4. A call is given up to a prompt's worth of text.
    const bytes = PROMPT_COPIES * MAX_CHARS_PER_TOKEN * roomOf(path.session);
    release = await platform.heavyWork.claim(platform, bytes, { waitMs: FIXED_LIMITS.heavyWaitMs });
    const { session } = path;
    if (!isSummaryWanted(session, job)) return;
    const target = session.head.prompting.summarizing ?? 0;
    const next = job.tries > MAX_TRIES ? null : nextSummary(session, target);
    if (!next || !hooks.summarize) throw new Fault("The summary could not be begun.");
    const { text, usage } = await withTimeLimit(
      platform,
      FIXED_LIMITS.summaryMs,
      hooks.summarize(next.request, stop.signal),
      () => new Fault("The summariser took too long."),
    );
    path.commit((change) => storeSummary(change, job, { ...next.covers, text }, usage));
  } catch (error) {
    stop.abort();
    const sessionId = path.session.head.id;
    platform.log({ sessionId, event: "summary-failed", cause: causeOf(error) });
    path.commit((change) => failSummary(change, job));
  } finally {
    release();
  }
}
