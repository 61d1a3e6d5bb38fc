import { APICallError, InvalidToolApprovalSignatureError, StreamProviderError } from "ai";
import { StetError } from "../core/protocol/errors.ts";
import { redact } from "../core/protocol/redact.ts";
import type { Failure, Refusal } from "../core/protocol/reports.ts";
import { INCOMPLETE } from "../core/protocol/reports.ts";
import { causeOf } from "./log.ts";

/** Throw it to end a run with a given code. */
export class RunFailure extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** HTTP statuses and AI SDK errors that blame the prompt, not the moment or the account. */
const REFUSING_STATUSES = [400, 413, 415, 422];
const REFUSING_ERRORS =
  /^AI_(Download|InvalidPrompt|InvalidDataContent|UnsupportedFunctionality|MessageConversion)Error$/;

/** Some providers answer 400 to an empty account or a bad key. */
const ABOUT_THE_ACCOUNT = /credit balance|billing|usage limit|api key/i;

/** Providers tell of these two only in words, and some with no HTTP status. */
const TOO_LONG = /context.(length|window|size)|(prompt|input) is too long|input token count/i;
const TOO_LARGE =
  /request (is )?too large|too many (input )?tokens|must be reduced|reduce the length/i;
const CUT_SHORT = /stream ended without a finish/;

/** What a refusal's words suggest trying first. */
const HINTS: [RegExp, Refusal][] = [
  [/content.(filter|policy|management)|moderation|flagged|usage polic/i, "filtered"],
  [/signature|thinking|reasoning_content|encrypted/i, "reasoning"],
  [/image|\bfiles?\b|\bpdf\b|document|download/i, "files"],
];

/** A step that a filter ended before it had any output. */
export const FILTERED = {
  statusCode: 400,
  name: "ContentFilter",
  message: "The provider's content filter blocked the request.",
};

/** M2. What a provider's error seems to be about, or undefined if it does not blame the prompt. */
export function refusalOf(error: unknown): Refusal | undefined {
  const { statusCode = 0, name = "" } = Object(error) as { statusCode?: number; name?: string };
  const message = messageOf(error);
  if (statusCode === 413 || (statusCode < 500 && TOO_LARGE.test(message) && statusCode !== 429)) {
    return "too-long";
  }
  if (statusCode === 429)
    return /too large|must be reduced/i.test(message) || TOO_LONG.test(message)
      ? "too-long"
      : undefined;
  if (TOO_LONG.test(message)) return "too-long";
  const isRefusal = REFUSING_STATUSES.includes(statusCode) || REFUSING_ERRORS.test(name);
  if (!isRefusal || ABOUT_THE_ACCOUNT.test(message)) return undefined;
  return HINTS.find(([words]) => words.test(message))?.[1] ?? "other";
}

/** A refusal that every smaller prompt has met too, so that the AI SDK does not retry it. */
export function asFinal(error: unknown): unknown {
  const { name, code, statusCode } = Object(error);
  return { name, code, statusCode, message: messageOf(error), isRetryable: false };
}

export function messageOf(error: unknown): string {
  const { message = Object(error).error?.message } = Object(error) as { message?: unknown };
  return typeof message === "string"
    ? message
    : typeof error === "string"
      ? error
      : "Unknown error";
}

/** What a provider really said, for each error that `withoutText` made. */
const originals = new WeakMap<object, unknown>();

/**
 * A7. A provider's error holds the request and the response, and `streamText` prints it whole. This
 * one holds only what decides a retry.
 */
export function withoutText(error: unknown, where: "call" | "stream"): Error {
  // workerd marks a dropped connection `retryable`, which the AI SDK knows only in Node's and Bun's words.
  const isDropped = where === "call" && Object(error).retryable === true;
  const { statusCode, isRetryable = isDropped, responseHeaders = {} } = Object(error);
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

/** T6. Readers may know what a provider said. */
export function providerFailure(error: unknown, secrets: string[]): Failure {
  if (error instanceof RunFailure) return runnerFailure(error, secrets);
  if (InvalidToolApprovalSignatureError.isInstance(error)) return UNSIGNED_APPROVAL;
  const { lastError: last = error } = Object(error) as { lastError?: unknown };
  const lastError = originals.get(Object(last)) ?? last;
  const message = redact(messageOf(lastError), secrets);
  const cause = causeOf(lastError);
  if (CUT_SHORT.test(message)) return { ...INCOMPLETE, cause };
  return { code: "provider_error", message, promptRefused: refusalOf(lastError) ?? false, cause };
}

/** An error that came as words alone, inside a stream. M2 holds if they say that the prompt is too long. */
export function reportedFailure(message: string): RunFailure {
  return new RunFailure({ code: "provider_error", message, promptRefused: refusalOf({ message }) });
}

/** T6. What the application's own code threw could hold anything, so nobody gets its words. */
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
