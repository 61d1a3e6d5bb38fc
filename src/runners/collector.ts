import { Fault } from "../core/protocol/errors.ts";
import { type OtlpSpan, traceOf } from "../core/protocol/otlp.ts";

/** Where finished traces are sent, as OTLP's JSON over HTTP (X3). */
export interface TraceOptions {
  /** The collector's address for traces, which usually ends with `/v1/traces`. Without it nothing is sent. */
  url?: string;
  headers?: Record<string, string>;
  /** Adds inputs, replies, and tools' arguments and results to spans. False by default. */
  includeText?: boolean;
}

/** Collectors refuse large requests, and one long turn has thousands of spans. */
const SPANS_IN_REQUEST = 200;
const TIMEOUT_MS = 10_000;

/**
 * Throws if the collector does not accept a request. A retry then sends all the spans again, under the same
 * ids.
 */
export async function sendSpans(
  url: string,
  { headers }: TraceOptions,
  spans: OtlpSpan[],
): Promise<void> {
  for (let start = 0; start < spans.length; start += SPANS_IN_REQUEST) {
    const response = await fetch(url, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(traceOf(spans.slice(start, start + SPANS_IN_REQUEST))),
      // The headers may hold a key, which must not follow a redirect.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    // OTLP says that a request which was refused as malformed must not be sent again.
    if (!response.ok && response.status !== 400)
      throw new Fault(`The collector answered ${response.status}.`);
  }
}
