import { askForHuman } from "../access/takeover.ts";
import { copyEffect } from "../agents/ledger.ts";
import type { Clearance } from "../agents/messages.ts";
import { announceCall } from "../calls/announce.ts";
import { loopFailure } from "../calls/loops.ts";
import { effectRunBy, storeLateResult, storeResult } from "../calls/results.ts";
import { openTask } from "../calls/task-opening.ts";
import { answerWorkspace } from "../calls/workspace-calls.ts";
import { keepTrial } from "../context/refusals.ts";

import { refuse } from "../protocol/errors.ts";
import type { Report, ReportResults, ReportType } from "../protocol/reports.ts";
import { scheduleForTool } from "../schedules/schedules.ts";
import type { Change } from "../session/change.ts";
import { liveEpoch } from "../session/head.ts";
import { endTurn } from "../turns/ending.ts";
import { finishRun } from "../turns/finish.ts";
import { claim, isNextBatch, renew, requireLease } from "../turns/lease.ts";
import { append } from "../turns/output.ts";
import { answerStep } from "../turns/steps.ts";

/**
 * Applies a runner's report. `token` is null for the runner inside the object. `clearance` is the root's
 * answer about a child's call.
 */
export function applyReport(
  change: Change,
  token: string | null,
  report: Report,
  clearance?: Clearance,
): ReportResults[ReportType] {
  // A tool's own result is taken even when its run, and so its token, is over (E9).
  if (report.type === "result" && report.epoch !== liveEpoch(change.head)) {
    const record = effectRunBy(change, token, report);
    if (record) return storeLateResult(change, record, report);
  }
  const lease = token === null ? null : requireLease(change, token);
  if (report.type === "claim") {
    return claim(change, lease ?? refuse("invalid", "Only a remote runner claims."), report);
  }
  const leaseMs = lease ? renew(change, lease) : 0;
  const isLive = report.epoch === liveEpoch(change.head) && (lease?.claimBy ?? null) === null;
  if (!isLive) {
    const finished = report.epoch === lease?.finishedEpoch;
    if (report.type === "heartbeat" && finished) return { leaseMs };
    if (report.type === "finish" && finished) return {};
    refuse("fenced", "This run was stopped, reverted or given up as crashed.");
  }

  if (report.type !== "heartbeat") change.outputAt = change.now;
  switch (report.type) {
    case "append":
      if (!lease || isNextBatch(lease, report.batch)) append(change, report);
      return { batch: report.batch };
    case "heartbeat":
      return { leaseMs };
    case "step":
      return answerStep(change, report);
    case "workspace":
      return answerWorkspace(change, report);
    case "call": {
      keepTrial(change);
      if (clearance) copyEffect(change, clearance);
      const verdict = announceCall(change, report, token, clearance);
      const loop = loopFailure(change);
      if (loop) endTurn(change, "failed", loop);
      return verdict;
    }
    case "result":
      return storeResult(change, report);
    case "defer":
      return openTask(change, report, token);
    case "schedule":
      if (change.head.parent)
        return {
          error: { code: "failed_precondition", message: "A sub-agent cannot make a schedule." },
        };
      return scheduleForTool(change, report);
    case "ask-for-human":
      // Nobody would see a takeover request in a child, so its parent must ask.
      return change.head.parent ? {} : askForHuman(change, report.reason);
    case "finish":
      if (lease) lease.finishedEpoch = report.epoch;
      finishRun(change, report);
      return {};
  }
}
