import { Fault } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { failJob, finishJob, startDueJobs, startJob } from "../core/rules/jobs.ts";
import type { Change } from "../core/session/change.ts";
import type { Job } from "../core/session/jobs.ts";
import { withTimeLimit } from "../runners/clock.ts";
import { causeOf } from "../runners/log.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { Platform } from "./platform.ts";
import { runSummary } from "./summaries.ts";

/** What a job may reach. */
export interface JobContext {
  path: CommitPath;
  platform: Platform;
  hooks: Hooks;
}

interface JobKind<Kind extends Job["kind"]> {
  /** A job may run more than once, so this must be safe to repeat. */
  run(job: Job<Kind>, context: JobContext): unknown;
  /** Whether it is dropped after failing for 30 days, as an application's hook is. */
  mayGiveUp: boolean;
}

const JOB_KINDS: { [Kind in Job["kind"]]: JobKind<Kind> } = {
  directory: { run: (job, { platform }) => platform.writeDirectory(job), mayGiveUp: false },
  summary: { run: runSummary, mayGiveUp: true },
  onTurnEnd: { run: ({ ending }, { hooks }) => hooks.onTurnEnd?.(ending), mayGiveUp: true },
};

/** J1. Runs the jobs that commits have started, and stores how each went. */
export class Jobs {
  readonly #path: CommitPath;
  readonly #context: JobContext;
  /** By number. */
  readonly #running = new Set<number>();

  constructor(path: CommitPath, context: JobContext) {
    this.#path = path;
    this.#context = context;
  }

  get isBusy(): boolean {
    return this.#running.size > 0;
  }

  /** For the alarm. The commit hands the jobs to `run`. */
  startDue(): void {
    const { head, now } = this.#path.session;
    if (head.jobsDueAt === null || head.jobsDueAt > now) return;
    this.#path.commit((change) => startDueJobs(change, this.#running));
  }

  /** Starts a job that died with an earlier instance, without waiting for it to fall due. */
  revive(key: string): void {
    const job = this.#path.session.records.jobs.get(key);
    if (job && !this.#running.has(job.number)) this.#path.commit((change) => startJob(change, job));
  }

  /** Never rejects. */
  async run(job: Job): Promise<void> {
    const { platform } = this.#context;
    const { run, mayGiveUp } = JOB_KINDS[job.kind] as JobKind<Job["kind"]>;
    let end = (change: Change): void => finishJob(change, job);
    this.#running.add(job.number);
    try {
      // The commit that started it returns first.
      const work = Promise.resolve().then(() => run(job, this.#context));
      await withTimeLimit(platform, FIXED_LIMITS.jobMs, work, () => new Fault("It took too long."));
    } catch (error) {
      const line = {
        event: "delivery-failed",
        to: job.kind,
        tries: job.tries,
        cause: causeOf(error),
      };
      platform.log({ sessionId: this.#path.session.head.id, ...line });
      end = (change) => failJob(change, job, mayGiveUp);
    }
    this.#running.delete(job.number);
    try {
      this.#path.commit(end);
    } catch (error) {
      this.#path.fault(error);
    }
  }
}
