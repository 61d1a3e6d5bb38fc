import { summaryWaitMs } from "../core/context/fit.ts";
import { SUMMARY_JOB } from "../core/context/summaries.ts";
import { RaisedError, StetError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import type { Failure, StepAnswer } from "../core/protocol/reports.ts";
import type { SessionData } from "../core/session/change.ts";
import { liveEpoch } from "../core/session/head.ts";
import { endTurn } from "../core/turns/ending.ts";
import { retryWaitMs } from "../core/turns/retries.ts";
import { nextStepOf } from "../core/turns/steps.ts";
import { type Clock, withTimeLimit } from "../system/clock.ts";
import { causeOf } from "../system/log.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { Jobs } from "./jobs.ts";

/** What a step must await, whichever runner asks: a pause, and the application's `admitStep`. */
export class Steps {
  readonly #path: CommitPath;
  readonly #clock: Clock;
  readonly #hooks: Hooks;
  readonly #jobs: Jobs;
  /** The run that was admitted as it started, and has yet to make that first call. */
  #admittedEpoch: number | null = null;

  constructor(path: CommitPath, clock: Clock, hooks: Hooks, jobs: Jobs) {
    this.#path = path;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#jobs = jobs;
  }

  /** Takes the rules' answer to a `step` report, and gives the runner's. */
  async complete(epoch: number, answer: StepAnswer): Promise<StepAnswer> {
    if (answer.action === "pause") await this.waitOutPause();
    if (answer.action !== "go") return answer;
    const wasAdmitted = this.#admittedEpoch === epoch;
    this.#admittedEpoch = null;
    return wasAdmitted || (await this.#admit(epoch)) ? answer : { action: "end" };
  }

  /** Some runners ask for no steps, so each run's first call is admitted as the run starts (R7). */
  async admitRun(epoch: number): Promise<boolean> {
    const isAdmitted = await this.#admit(epoch);
    this.#admittedEpoch = epoch;
    return isAdmitted;
  }

  /** Resolves when the open run no longer waits for a summary or a retry, or before its runner could count as silent. */
  async waitOutPause(): Promise<void> {
    const path = this.#path;
    const { remote, limits } = path.session.settings;
    const waitMs = pauseMs(path.session);
    if (waitMs === 0) return;
    if (summaryWaitMs(path.session) > 0) this.#jobs.revive(SUMMARY_JOB);
    const longest = Math.min((remote?.leaseMs ?? Infinity) / 3, limits.stallMs / 2);
    await path.until(() => pauseMs(path.session) === 0, Math.min(waitMs, longest));
  }

  /** A refusal ends the turn, and so does a hook that fails: a cap must not open when its store is down. */
  async #admit(epoch: number): Promise<boolean> {
    const path = this.#path;
    const isLive = (): boolean => liveEpoch(path.session.head) === epoch;
    const { admitStep } = this.#hooks;
    if (!admitStep || !isLive()) return isLive();
    try {
      const { user, step } = nextStepOf(path.session);
      const late = (): Error => new RaisedError("unavailable", "admitStep took too long.");
      await withTimeLimit(this.#clock, FIXED_LIMITS.admitMs, admitStep(user, step), late);
    } catch (error) {
      if (isLive()) path.commit((change) => endTurn(change, "failed", failureOf(error)));
    }
    return isLive();
  }
}

function pauseMs(session: SessionData): number {
  return summaryWaitMs(session) + retryWaitMs(session);
}

function failureOf(error: unknown): Failure {
  if (error instanceof StetError && !(error instanceof RaisedError))
    return { code: "over_budget", message: error.message };
  const message = "The step could not be admitted. The server's log says why.";
  return { code: "runner_error", message, cause: causeOf(error) };
}
