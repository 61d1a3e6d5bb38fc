import { abandonArchive } from "../core/archive/archive.ts";
import { expireIfIdle } from "../core/archive/lifecycle.ts";
import { expireWait } from "../core/calls/approvals.ts";
import { sweepFiles } from "../core/files/store.ts";
import { failJob, finishJob, startDueJobs, startJob } from "../core/jobs/jobs.ts";
import { Fault, StetError } from "../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../core/protocol/limits.ts";
import { removeSchedule } from "../core/schedules/schedules.ts";
import type { Change } from "../core/session/change.ts";
import type { Job } from "../core/session/jobs.ts";
import { turnSpans } from "../core/traces/trace.ts";
import { fireSchedule, firingId, readyToFire } from "../core/turns/firings.ts";
import { reportResults, userOfResult } from "../core/turns/results.ts";
import { sleep, withTimeLimit } from "../system/clock.ts";
import { causeOf } from "../system/log.ts";
import type { CommitPath } from "./commit-path.ts";
import type { Hooks } from "./configuration.ts";
import type { EngineAccess } from "./engine-access.ts";
import type { Platform } from "./platform.ts";
import { runSummary } from "./summaries.ts";
import type { Tree } from "./tree.ts";

/** What a job may reach. */
export interface JobContext {
  platform: Platform;
  hooks: Hooks;
  engine: EngineAccess;
  tree: Tree;
}

interface JobKind<Kind extends Job["kind"]> {
  /** A job may run more than once, so this must be safe to repeat. */
  run(job: Job<Kind>, context: JobContext): unknown;
  /** Whether it is dropped after failing for 30 days, as an application's hook is. */
  mayGiveUp: boolean;
  /** It waits this long before it runs. If newer jobs replace it meanwhile, only the newest runs. */
  delayMs?: number;
}

const JOB_KINDS: { [Kind in Job["kind"]]: JobKind<Kind> } = {
  // Changes come in bursts, such as a create and its first send. The list needs only the last.
  directory: {
    run: (job, { platform }) => platform.writeDirectory(job),
    mayGiveUp: false,
    delayMs: FIXED_LIMITS.listDelayMs,
  },
  summary: {
    run: (job, { engine, platform, hooks }) =>
      runSummary(job, { path: engine.path, platform, hooks }),
    mayGiveUp: true,
  },
  "back-off": { run() {}, mayGiveUp: false },
  onEvent: { run: ({ event }, { hooks }) => hooks.onEvent?.(event), mayGiveUp: true },
  schedule: {
    run: ({ scheduleId }, { engine }) => engine.enterInOrder(() => fire(engine, scheduleId)),
    mayGiveUp: false,
  },
  "wait-deadline": {
    run: ({ waitId }, { engine }) =>
      engine.enterInOrder(async () => engine.path.commit((change) => expireWait(change, waitId))),
    mayGiveUp: false,
  },
  result: {
    run: ({ waitId }, { engine }) => engine.enterInOrder(() => admitResults(engine, waitId)),
    mayGiveUp: false,
  },
  child: { run: (job, { tree }) => tree.sendOrder(job), mayGiveUp: false },
  "delete-child": { run: ({ childId }, { tree }) => tree.deleteChild(childId), mayGiveUp: false },
  cancellation: { run: (job, { tree }) => tree.tellCancellation(job), mayGiveUp: true },
  trace: {
    run({ turnId }, { engine, hooks }) {
      const { session } = engine.path;
      // A turn that is open again adds another job when it ends. Each child sends its own spans.
      const isFinished = session.head.life === "live" && session.head.turn?.id !== turnId;
      return isFinished && hooks.sendSpans?.(turnSpans(session, turnId));
    },
    mayGiveUp: true,
  },
  progress: {
    run: (_, { tree }) => tree.report(undefined, { hasProgress: true }),
    mayGiveUp: false,
    delayMs: FIXED_LIMITS.progressMs,
  },
  parent: { run: (_, { tree }) => tree.report(), mayGiveUp: false },
  expiry: {
    run: (_, { engine }) => engine.enterInOrder(async () => engine.path.commit(expireIfIdle)),
    mayGiveUp: false,
  },
  "sweep-files": { run: (_, { engine }) => engine.path.commit(sweepFiles), mayGiveUp: false },
  // A fork or an import that is still under way holds the queue, so this waits for it.
  "abandoned-archive": {
    run: (_, { engine }) => engine.enterInOrder(async () => engine.path.commit(abandonArchive)),
    mayGiveUp: false,
  },
  onTurnEnd: { run: ({ ending }, { hooks }) => hooks.onTurnEnd?.(ending), mayGiveUp: true },
};

/** If `admit` says that the author has no access, the schedule ends. Any other refusal is tried again (J2). */
async function fire(engine: JobContext["engine"], scheduleId: string): Promise<void> {
  const { path } = engine;
  const record = path.commit((change) => readyToFire(change, scheduleId));
  if (!record) return;
  const { schedule, user } = record;
  const sessionId = path.session.head.id;
  try {
    await engine.admit(user, {
      type: "send",
      id: firingId(schedule),
      text: schedule.text,
      to: "agent",
      sessionId,
      scheduleId,
    });
  } catch (error) {
    if (!isLossOfAccess(error)) throw error;
    return path.commit((change) => {
      if (change.head.life !== "live") return;
      change.logLines.push({ event: "schedule-ended", scheduleId, why: error.code });
      removeSchedule(change, scheduleId);
    });
  }
  engine.enter(() => path.commit((change) => fireSchedule(change, scheduleId)));
}

/** Like a firing, a result from the background is shown to `admit` as a send (W3). */
async function admitResults(engine: JobContext["engine"], waitId: string): Promise<void> {
  const { path } = engine;
  const user = userOfResult(path.session, waitId);
  if (!user) return;
  const isAdmitted = await engine
    .admit(user, {
      type: "send",
      id: waitId,
      text: "",
      to: "agent",
      sessionId: path.session.head.id,
      waitId,
    })
    .then(
      () => true,
      (error: unknown) => (isLossOfAccess(error) ? false : Promise.reject(error)),
    );
  engine.enter(() => path.commit((change) => reportResults(change, waitId, isAdmitted)));
}

function isLossOfAccess(error: unknown): error is StetError {
  return error instanceof StetError && ["forbidden", "unauthenticated"].includes(error.code);
}

/** Runs the jobs that commits have started, and stores how each went (J1). */
export class Jobs {
  readonly #path: CommitPath;
  readonly #context: JobContext;
  /** By number. */
  readonly #running = new Set<number>();
  /** The keys of the jobs that are waiting out their `delayMs`. */
  readonly #delayed = new Set<string>();

  constructor(path: CommitPath, context: JobContext) {
    this.#path = path;
    this.#context = context;
  }

  get isBusy(): boolean {
    return this.#running.size + this.#delayed.size > 0;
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
    const { delayMs } = JOB_KINDS[job.kind];
    if (delayMs === undefined) return this.#run(job);
    if (this.#delayed.has(job.key)) return;
    this.#delayed.add(job.key);
    await sleep(this.#context.platform, delayMs);
    this.#delayed.delete(job.key);
    try {
      const newest = this.#path.session.records.jobs.get(job.key);
      if (newest) await this.#run(newest);
    } catch (error) {
      this.#path.fault(error);
    }
  }

  async #run(job: Job): Promise<void> {
    const { platform } = this.#context;
    const { run, mayGiveUp } = JOB_KINDS[job.kind] as JobKind<Job["kind"]>;
    let end = (change: Change): void => finishJob(change, job);
    this.#running.add(job.number);
    try {
      // The commit that started it returns first.
      await undefined;
      const work = run(job, this.#context);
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
