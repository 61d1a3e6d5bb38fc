import {
  APICallError,
  InvalidToolApprovalSignatureError,
  RetryError,
  StreamProviderError,
} from "ai";
import { StetError } from "../core/protocol/errors.ts";
import { redact } from "../core/protocol/redact.ts";
import { type Failure, INCOMPLETE } from "../core/protocol/reports.ts";
import { causeOf } from "../system/log.ts";
import { classifyError, readError, refusalOf, retryAfterMsOf } from "./provider-errors.ts";

/** Throw it to end a run with a given code. */
export class RunFailure extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

const CUT_SHORT = /stream ended without a finish/;

export function messageOf(error: unknown): string {
  return readError(error).message;
}

/** The AI SDK wraps the errors of a call that it has retried. */
export function lastErrorOf(error: unknown): unknown {
  return RetryError.isInstance(error) ? error.lastError : error;
}

/** What a provider really said, for each error that `withoutText` made. */
const originals = new WeakMap<object, unknown>();

/**
 * A provider's error holds the request and the response, and `streamText` prints it whole. This one holds
 * only what decides a retry (A7).
 */
export function withoutText(error: unknown, where: "call" | "stream"): Error {
  if (error instanceof RunFailure) return error;
  const { status: statusCode, isRetryable: isRetriedBySdk } = readError(error);
  const isRetryable = isRetriedBySdk || classifyError(error).kind === "temporary";
  const responseHeaders = APICallError.isInstance(error) ? (error.responseHeaders ?? {}) : {};
  const message = `The model call failed (${causeOf(error).split(" at ")[0]}). The turn's error has the provider's words.`;
  const waits = Object.entries<string>(responseHeaders).filter(([name]) =>
    /^retry-after/i.test(name),
  );
  const safe = { message, statusCode, isRetryable };
  const replacement =
    where === "stream"
      ? new StreamProviderError(safe)
      : new APICallError({
          ...safe,
          url: "",
          requestBodyValues: undefined,
          responseHeaders: Object.fromEntries(waits),
        });
  originals.set(replacement, error);
  return replacement;
}

/** Only `streamText` can sign an approval, and the session asks for some and parks others. */
const UNSIGNED_APPROVAL: Failure = {
  code: "runner_error",
  message:
    "The approved call did not run, because the reply sets experimental_toolApprovalSecret. " +
    "Remove it: the session holds each approval, so no client can forge one.",
};

/** Readers may know what a provider said (T6). */
export function providerFailure(error: unknown, secrets: string[]): Failure {
  if (error instanceof RunFailure) return runnerFailure(error, secrets);
  if (InvalidToolApprovalSignatureError.isInstance(error)) return UNSIGNED_APPROVAL;
  const lastError = originalOf(error);
  const message = redact(messageOf(lastError), secrets);
  const cause = causeOf(lastError);
  if (CUT_SHORT.test(message)) return { ...INCOMPLETE, cause };
  return { code: "provider_error", message, promptRefused: refusalOf(lastError) ?? false, cause };
}

function originalOf(error: unknown): unknown {
  const last = lastErrorOf(error);
  return originals.get(Object(last)) ?? last;
}

/**
 * Like `providerFailure`, for a model call that could be made again. A provider that runs tools itself
 * may have run one before it fell silent, so then only an answer with a status counts as temporary (R10).
 */
export function callFailure(error: unknown, secrets: string[], hasProviderTools: boolean): Failure {
  const failure = providerFailure(error, secrets);
  const original = originalOf(error);
  const mayPass = failure.code === INCOMPLETE.code || classifyError(original).kind === "temporary";
  if (!mayPass || (hasProviderTools && readError(original).status === undefined)) return failure;
  const retryAfterMs = retryAfterMsOf(
    APICallError.isInstance(original) ? original.responseHeaders : {},
  );
  return { ...failure, temporary: true, retryAfterMs };
}

/**
 * An error that came as plain text inside a stream. If it says that the prompt is too long, a smaller one is
 * tried (M2).
 */
export function reportedFailure(message: string): RunFailure {
  return new RunFailure({ code: "provider_error", message, promptRefused: refusalOf({ message }) });
}

/** An error from the application's own code could contain anything, so no reader gets its message (T6). */
export function runnerFailure(error: unknown, secrets: string[]): Failure {
  if (error instanceof RunFailure) {
    const { message, cause } = error.failure;
    return {
      ...error.failure,
      message: redact(message, secrets),
      cause: cause && redact(cause, secrets),
    };
  }
  if (error instanceof StetError && error.code === "too_large") return error.toJSON();
  if (error instanceof Error && error.name.startsWith("AI_"))
    return providerFailure(error, secrets);
  const message =
    error instanceof StetError ? error.message : "The reply failed. The server's log says where.";
  return { code: "runner_error", message, cause: causeOf(error) };
}

/** For a model call that the session no longer wants. The AI SDK takes it for an abort, and so does not print it. */
export function runEnded(): Error {
  return new DOMException("The run is over.", "AbortError");
}
