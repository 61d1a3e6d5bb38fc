import {
  type ErrorBody,
  Fault,
  RaisedError,
  StetError,
  toError,
} from "../../core/protocol/errors.ts";
import type { Report, ReportResults } from "../../core/protocol/reports.ts";
import { sleep, systemClock } from "../../system/clock.ts";
import type { Dispatch } from "../dispatch.ts";

const FIRST_RETRY_MS = 50;
const LONGEST_RETRY_MS = 500;
const REQUEST_TIMEOUT_MS = 30_000;

/** Stands in for the lease until a claim says how long that is. */
const ASSUMED_LEASE_MS = 10_000;

/** A runner's way to its session. Every report is safe to repeat, so each is retried. */
export class ReportClient {
  leaseMs = ASSUMED_LEASE_MS;
  readonly #dispatch: Dispatch;
  #answeredAt = Date.now();

  constructor(dispatch: Dispatch) {
    this.#dispatch = dispatch;
  }

  /**
   * Throws the session's refusal, or the last fault once a whole lease has passed with no answer.
   * By then the session has given this runner up, and may have handed the turn to another.
   */
  async report<R extends Report>(
    report: R,
    cancel?: AbortSignal,
  ): Promise<ReportResults[R["type"]]> {
    const { type, ...fields } = report;
    const body = JSON.stringify(fields);
    const waitMs = report.type === "claim" ? (report.waitMs ?? 0) : 0;
    const heldUntil = Date.now() + waitMs;
    for (let pauseMs = FIRST_RETRY_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_RETRY_MS)) {
      const timeout = AbortSignal.timeout(waitMs + REQUEST_TIMEOUT_MS);
      try {
        const signal = cancel ? AbortSignal.any([cancel, timeout]) : timeout;
        return (await this.#post(type, body, signal)) as ReportResults[R["type"]];
      } catch (error) {
        const lapsed = Date.now() > Math.max(this.#answeredAt, heldUntil) + this.leaseMs;
        if (error instanceof StetError || cancel?.aborted || lapsed) throw error;
      }
      await sleep(systemClock, pauseMs);
    }
  }

  /** Throws a `StetError` only for a refusal, which a retry would meet again. */
  async #post(type: string, body: string, signal: AbortSignal): Promise<unknown> {
    const { url, token } = this.#dispatch;
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/${type}`, { method: "POST", headers, body, signal });
    const { status } = response;
    const failure = `${url}/${type} answered ${status}.`;
    if (status >= 500 || status === 429) {
      await response.body?.cancel();
      throw new Fault(failure);
    }
    if (!response.ok) {
      // A proxy may have answered in Stet's place.
      const { error } = Object(await response.json().catch(() => null)) as { error?: ErrorBody };
      throw error?.code ? toError(error) : new RaisedError("unavailable", failure);
    }
    const answer = JSON.parse((await response.text()) || "null") as { leaseMs?: number } | null;
    this.leaseMs = answer?.leaseMs ?? this.leaseMs;
    this.#answeredAt = Date.now();
    return answer;
  }
}
