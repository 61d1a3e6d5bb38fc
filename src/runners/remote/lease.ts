import { prompt } from "../../core/context/prompt.ts";
import { StetError } from "../../core/protocol/errors.ts";
import { FIXED_LIMITS } from "../../core/protocol/limits.ts";
import type { ReportResults, Work } from "../../core/protocol/reports.ts";
import { systemClock } from "../../system/clock.ts";
import { logOf } from "../../system/log.ts";
import type { Dispatch } from "../dispatch.ts";
import { Run } from "../run.ts";
import type { Reply } from "../turn.ts";
import { ReportClient } from "./report-client.ts";

/** How one process answers turns. */
export interface RunnerSettings {
  runnerId: string;
  reply: Reply;
  env: unknown;
  residentMs: number;
  commitIntervalMs: number;
  closing: AbortSignal;
}

/** Several heartbeats in a row can be lost before the lease is. */
const HEARTBEATS_PER_LEASE = 4;

/** Answers every turn that one token is good for. It rejects if the lease is lost to a fault. */
export async function holdLease(dispatch: Dispatch, settings: RunnerSettings): Promise<void> {
  const reports = new ReportClient(dispatch);
  let stayUntil = Date.now() + settings.residentMs;
  let answeredEpoch = 0;
  try {
    for (;;) {
      const stayMs = settings.closing.aborted ? 0 : stayUntil - Date.now();
      const work = await claim(reports, settings, stayMs);
      if (work) {
        // The end of that run never arrived. Running it again could repeat what it did.
        if (work.epoch === answeredEpoch) return;
        answeredEpoch = work.epoch;
        await answer(reports, settings, work);
        stayUntil = Date.now() + settings.residentMs;
      }
      if (stayMs <= 0) return;
    }
  } catch (error) {
    // The turn is over, or another runner has it. Neither is a fault.
    if (!(error instanceof StetError && ["fenced", "conflict"].includes(error.code))) throw error;
  }
}

/** A claim that is not resident, and finds no work, gives the lease back. */
async function claim(
  reports: ReportClient,
  { runnerId, closing }: RunnerSettings,
  stayMs: number,
): Promise<ReportResults["claim"]> {
  if (stayMs <= 0) return reports.report({ type: "claim", runnerId });
  // A waiting claim can go on renewing the lease after this process has died, so it is kept short.
  const beatMs = reports.leaseMs / HEARTBEATS_PER_LEASE;
  const waitMs = Math.ceil(Math.min(stayMs, beatMs, FIXED_LIMITS.claimWaitMs));
  try {
    return await reports.report({ type: "claim", runnerId, resident: true, waitMs }, closing);
  } catch (error) {
    if (closing.aborted) return null;
    throw error;
  }
}

async function answer(reports: ReportClient, settings: RunnerSettings, work: Work): Promise<void> {
  const { epoch } = work;
  const run = new Run(epoch, {
    report: (report) => reports.report(report),
    intervalMs: () => settings.commitIntervalMs,
    clock: systemClock,
    log: logOf(settings.env),
  });
  const over = new AbortController();
  const beat = (): void => {
    reports.report({ type: "heartbeat", epoch }, over.signal).catch(() => run.abort());
  };
  const heart = setInterval(beat, reports.leaseMs / HEARTBEATS_PER_LEASE);
  // JSON has turned the URL objects in the claim's prompt into strings, which the AI SDK refuses.
  await run.play(settings.reply, () => ({ ...work, prompt: prompt(work.messages) }), settings.env);
  clearInterval(heart);
  over.abort();
}
