import { summaryWaitMs } from "../core/context/fit.ts";
import { SUMMARY_JOB } from "../core/context/summaries.ts";
import type { Failure, StepAnswer } from "../core/protocol/reports.ts";
import type { SessionData } from "../core/session/change.ts";
import { liveEpoch } from "../core/session/head.ts";
import { endTurn } from "../core/turns/ending.ts";
import { retryWaitMs } from "../core/turns/retries.ts";
import { nextStepOf } from "../core/turns/steps.ts";
import type { Clock } from "../system/clock.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { Jobs } from "./jobs.ts";
import { failureOfAdmission, refusalOfStep } from "./step-admission.ts";
import type { Tree } from "./tree.ts";

const NOT_WANTED: Failure = {
  message: "The agent that delegated this work no longer waits for it.",
};

/** What a step must await, whichever runner asks: a pause, and the application's `admitStep`. */
export class Steps {
  readonly #path: CommitPath;
  readonly #clock: Clock;
  readonly #hooks: Hooks;
  readonly #jobs: Jobs;
  readonly #tree: Tree;
  /** The run that was admitted as it started, and has yet to make that first call. */
  #admittedEpoch: number | null = null;

  constructor(path: CommitPath, clock: Clock, hooks: Hooks, jobs: Jobs, tree: Tree) {
    this.#tree = tree;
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

  /** A refusal ends the turn. A child asks the root, which has the tree's usage and the hook (G5). */
  async #admit(epoch: number): Promise<boolean> {
    const path = this.#path;
    const isLive = (): boolean => liveEpoch(path.session.head) === epoch;
    const isChild = path.session.head.parent !== undefined;
    if (!isLive() || !(isChild || this.#hooks.admitStep)) return isLive();
    const refusal = isChild
      ? await this.#tree
          .ask(epoch, { about: "step" })
          .then(({ order, refusal }) => (order ? NOT_WANTED : refusal), failureOfAdmission)
      : await refusalOfStep(this.#hooks, this.#clock, nextStepOf(path.session));
    if (refusal && isLive()) path.commit((change) => endTurn(change, "failed", refusal));
    return isLive();
  }
}

function pauseMs(session: SessionData): number {
  return summaryWaitMs(session) + retryWaitMs(session);
}
