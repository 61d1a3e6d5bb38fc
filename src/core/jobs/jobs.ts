import { FIXED_LIMITS } from "../protocol/limits.ts";
import type { Change, SessionData } from "../session/change.ts";
import type { Job, JobContent } from "../session/jobs.ts";

const FIRST_RETRY_MS = 1_000;

/** Without `dueAt`, it starts as soon as the commit is stored. It cannot fail a turn (J1). */
export function addJob(change: Change, key: string, content: JobContent, dueAt?: number): void {
  const job = { key, number: ++change.head.counts.jobs, dueAt: dueAt ?? 0, tries: 0, ...content };
  change.startedJobs.delete(key);
  if (dueAt === undefined) startJob(change, job);
  else putJob(change, job);
}

/** Starts the jobs that are due. One that is still `running` is only looked at again later. */
export function startDueJobs(change: Change, running: ReadonlySet<number>): void {
  for (const job of change.records.jobs.due(change.now, FIXED_LIMITS.pageItems)) {
    if (running.has(job.number)) putJob(change, { ...job, dueAt: recheckAt(change) });
    else startJob(change, job);
  }
}

/** The retry is stored before the job starts, so one that dies with the object runs again. */
export function startJob(change: Change, job: Job): void {
  const started = { ...job, dueAt: recheckAt(change), tries: job.tries + 1 };
  putJob(change, started);
  change.startedJobs.set(job.key, started);
}

/** Does nothing if a newer job has taken this one's place. */
export function finishJob(change: Change, job: Job): void {
  if (isCurrentJob(change, job)) removeJob(change, job.key);
}

/** Backs off. A job that `mayGiveUp` is dropped once it has failed for long enough. */
export function failJob(change: Change, job: Job, mayGiveUp: boolean): void {
  // An erasure may have changed the job since it started, so the stored copy is the one that is retried.
  const current = change.records.jobs.get(job.key);
  if (current?.number !== job.number) return;
  const { kind, tries, failingSince = change.now } = current;
  if (mayGiveUp && change.now - failingSince >= FIXED_LIMITS.giveUpMs) {
    change.logLines.push({ event: "delivery-given-up", to: kind, tries });
    removeJob(change, job.key);
    return;
  }
  const waitMs = Math.min(FIRST_RETRY_MS * 2 ** (tries - 1), FIXED_LIMITS.maxRetryMs);
  putJob(change, { ...current, failingSince, dueAt: change.now + waitMs });
}

export function removeJob({ head, records, startedJobs }: Change, key: string): void {
  if (head.jobsDueAt === null) return;
  records.jobs.delete(key);
  startedJobs.delete(key);
  head.jobsDueAt = records.jobs.nextDueAt();
}

function putJob({ head, records }: Change, job: Job): void {
  records.jobs.put(job);
  head.jobsDueAt = records.jobs.nextDueAt();
}

export function isCurrentJob({ records }: SessionData, { key, number }: Job): boolean {
  return records.jobs.get(key)?.number === number;
}

function recheckAt({ now }: SessionData): number {
  return now + FIXED_LIMITS.jobCheckMs;
}
