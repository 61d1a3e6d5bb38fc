import { endSummaryWait } from "../context/fit.ts";
import { workOf } from "../context/work.ts";
import { refuse } from "../protocol/errors.ts";
import type { Report, ReportResults } from "../protocol/reports.ts";
import type { Change, SessionData } from "../session/change.ts";
import { type Lease, liveEpoch } from "../session/head.ts";

/** Lets a remote runner claim the run that just started. A resident runner keeps its token. */
export function offerRun(change: Change): void {
  const { head, settings, now } = change;
  if (!settings.remote) {
    head.lease = null;
    return;
  }
  const token = `${head.runnerKey}.${change.newId()}`;
  const kept = head.lease ?? { token, holder: null, finishedEpoch: 0 };
  head.lease = { ...kept, claimBy: now + settings.remote.claimMs, batch: 0 };
}

/** A token ends with its run, unless a resident runner holds it (A6). */
export function releaseRun({ head }: Change): void {
  head.lease = head.lease?.holder?.resident ? { ...head.lease, claimBy: null } : null;
}

export function requireLease({ head }: SessionData, token: string): Lease {
  if (head.lease?.token === token) return head.lease;
  const wasIssued = head.runnerKey !== "" && token.startsWith(`${head.runnerKey}.`);
  if (wasIssued) refuse("fenced", "This token's turn is over.");
  return refuse("unauthenticated", "That is not a runner token for this session.");
}

export function claim(
  change: Change,
  lease: Lease,
  report: Report<"claim">,
): ReportResults["claim"] {
  const { runnerId, resident = false } = report;
  if (lease.holder && lease.holder.runnerId !== runnerId) {
    refuse("conflict", "Another runner holds the lease.");
  }
  const running = liveEpoch(change.head) !== null;
  // A claim is repeated when its answer was lost. After output, a repeat would double the reply.
  if (running && lease.batch > 0) refuse("conflict", "This turn is already being answered.");
  lease.holder = { runnerId, resident, expiresAt: 0 };
  const leaseMs = renew(change, lease);
  if (!running) {
    releaseRun(change);
    return null;
  }
  lease.claimBy = null;
  change.outputAt = change.now;
  endSummaryWait(change);
  return { ...workOf(change), leaseMs };
}

export function renew({ now, settings }: Change, lease: Lease): number {
  const { leaseMs } = settings.remote ?? refuse("fenced", "This session no longer uses runners.");
  if (lease.holder) lease.holder.expiresAt = now + leaseMs;
  return leaseMs;
}

/** True for the next batch and false for a repeat. A gap is refused. */
export function isNextBatch(lease: Lease, batch: number): boolean {
  if (batch <= lease.batch) return false;
  if (batch > lease.batch + 1)
    refuse("conflict", `Expected batch ${lease.batch + 1}, got ${batch}.`);
  lease.batch = batch;
  return true;
}
