import { StetError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { prompt } from "../../core/prompt/prompt.ts";
import type { ReportResults, Work } from "../../core/reports.ts";
import type { Dispatch } from "../dispatch.ts";
import { logOf } from "../log.ts";
import { Run } from "../run.ts";
import type { Reply } from "../turn.ts";
import { Uplink } from "./uplink.ts";

/** How one process answers turns. */
export interface Terms {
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
export async function holdLease(dispatch: Dispatch, terms: Terms): Promise<void> {
  const uplink = new Uplink(dispatch);
  let stayUntil = Date.now() + terms.residentMs;
  let answeredEpoch = 0;
  try {
    for (;;) {
      const stayMs = terms.closing.aborted ? 0 : stayUntil - Date.now();
      const work = await claim(uplink, terms, stayMs);
      if (work) {
        // The end of that run never arrived. Running it again could repeat what it did.
        if (work.epoch === answeredEpoch) return;
        answeredEpoch = work.epoch;
        await answer(uplink, terms, work);
        stayUntil = Date.now() + terms.residentMs;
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
  uplink: Uplink,
  { runnerId, closing }: Terms,
  stayMs: number,
): Promise<ReportResults["claim"]> {
  if (stayMs <= 0) return uplink.report({ type: "claim", runnerId });
  // A waiting claim can go on renewing the lease after this process has died, so it is kept short.
  const beatMs = uplink.leaseMs / HEARTBEATS_PER_LEASE;
  const waitMs = Math.ceil(Math.min(stayMs, beatMs, FIXED_LIMITS.claimWaitMs));
  try {
    return await uplink.report({ type: "claim", runnerId, resident: true, waitMs }, closing);
  } catch (error) {
    if (closing.aborted) return null;
    throw error;
  }
}

async function answer(uplink: Uplink, terms: Terms, work: Work): Promise<void> {
  const { epoch } = work;
  const run = new Run(epoch, {
    report: (report) => uplink.report(report),
    intervalMs: () => terms.commitIntervalMs,
    log: logOf(terms.env),
  });
  const over = new AbortController();
  const beat = (): void => {
    uplink.report({ type: "heartbeat", epoch }, over.signal).catch(() => run.abort());
  };
  const heart = setInterval(beat, uplink.leaseMs / HEARTBEATS_PER_LEASE);
  // JSON has turned the URL objects in the claim's prompt into strings, which the AI SDK refuses.
  await run.play(terms.reply, () => ({ ...work, prompt: prompt(work.messages) }), terms.env);
  clearInterval(heart);
  over.abort();
}
