import { fingerprint } from "../protocol/fingerprint.ts";
import type { SessionData } from "./change.ts";
import type { TurnRecord } from "./records.ts";

/** Version 00 of W3C Trace Context. An id of zeros is not valid. */
const TRACEPARENT = /^00-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-[\da-f]{2}$/;

/** The value if it is a valid `traceparent`. The standard says to ignore any other. */
export function validTraceparent(value: unknown): string | undefined {
  return typeof value === "string" && TRACEPARENT.test(value) ? value : undefined;
}

/** A turn's ids follow from what is stored, so they are the same each time that its trace is built (X2). */
export function traceIdsOf({ head }: SessionData, { turn, traceparent = "" }: TurnRecord) {
  const hashOf = (...name: (string | number)[]): string =>
    fingerprint([head.log, turn.id, ...name]);
  const [, traceId = hashOf().slice(0, 32), parentSpanId] = TRACEPARENT.exec(traceparent) ?? [];
  return {
    traceId,
    parentSpanId,
    spanId: (...name: (string | number)[]): string => hashOf("span", ...name).slice(0, 16),
  };
}

/** What makes a child's spans part of the span of the call that delegated to it. */
export function traceparentOfCall(
  session: SessionData,
  record: TurnRecord,
  messageId: string,
  toolCallId: string,
): string {
  const { traceId, spanId } = traceIdsOf(session, record);
  return `00-${traceId}-${spanId(messageId, "call", toolCallId)}-01`;
}
